from django.db.models import QuerySet
from rest_framework import serializers

from api.serializing import Linked
from api.views import Collection
from infrastructure.models import Environment


class EnvironmentSerializer(Linked):
    name = serializers.CharField()
    description = serializers.CharField()


class Environments(Collection):
    queryset = Environment.objects.all()
    serializer_class = EnvironmentSerializer

    def get_queryset(self) -> QuerySet:
        return Environment.objects.visible_to(self.profile)

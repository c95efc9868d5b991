from django.db.models import QuerySet
from rest_framework import serializers

from accounts.models import Group
from api.serializing import Fixed, Linked
from api.views import Collection


class GroupSerializer(Linked):
    name = serializers.CharField()
    type = Fixed("Organization")
    rate = Fixed("0")
    auto_approval = Fixed(True)
    parent = Fixed({})  # type: ignore[assignment]


class Groups(Collection):
    queryset = Group.objects.all()
    serializer_class = GroupSerializer

    def get_queryset(self) -> QuerySet:
        return Group.objects.visible_to(self.profile)

from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from api.deploying import DeploySerializer, place_once
from api.links import link_under
from api.orders import OrderSerializer
from api.serializing import Linked, Shape
from api.views import Collection
from catalog.models import ServiceBlueprint


class ItemSummarySerializer(Shape):
    id = serializers.CharField(source="global_id")
    key = serializers.CharField()
    name = serializers.CharField()
    deploy_seq = serializers.IntegerField()
    tier_type = serializers.CharField()


class BlueprintSerializer(Linked):
    name = serializers.CharField()
    description = serializers.CharField()
    status = serializers.CharField()
    deployment_items = ItemSummarySerializer(many=True, source="serviceitem_set")

    def links(self, blueprint: ServiceBlueprint) -> dict[str, Any]:
        return {"deploy": link_under(blueprint, "deploy", f"Deploy {blueprint}")}


class Blueprints(Collection):
    queryset = ServiceBlueprint.objects.all()
    serializer_class = BlueprintSerializer

    def get_queryset(self) -> QuerySet:
        return ServiceBlueprint.objects.visible_to(self.profile).with_items()

    @action(detail=True, methods=["post"])
    def deploy(self, request: Request, id: str) -> Response:
        key = request.headers.get("Idempotency-Key", "")
        order = place_once(self.profile, self.get_object(), self.read(DeploySerializer), key)
        return Response(self.show(OrderSerializer, order), status.HTTP_200_OK)

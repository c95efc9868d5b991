from django.db.models import QuerySet
from rest_framework import serializers

from api.editing import Editable, Managed
from api.serializing import Secret
from infrastructure.models import Environment, ResourceHandler

_TYPE_NAMES = {"aws": "AWS resource handler", "azure": "Azure resource handler"}


class HandlerType(serializers.ChoiceField):
    """Read by CloudBolt's name for it, and written by that or by its slug."""

    def to_internal_value(self, data: str) -> str:
        name = super().to_internal_value(data)
        return next((slug for slug in _TYPE_NAMES if _TYPE_NAMES[slug] == name), name)

    def to_representation(self, value: str) -> str:
        return _TYPE_NAMES[value]


class ResourceHandlerSerializer(Editable):
    admin_fields = ("roleArn", "clientId", "azureTenantId", "endpointUrl")

    type = HandlerType([*_TYPE_NAMES, *_TYPE_NAMES.values()])
    serviceaccount = Secret()
    servicepasswd = Secret()
    secret = Secret()

    class Meta:
        model = ResourceHandler
        fields = ["name", "role_arn", "client_id", "azure_tenant_id", "endpoint_url"]


class ResourceHandlers(Managed):
    """The cloud accounts behind your environments. An admin sees and changes all."""

    queryset = ResourceHandler.objects.all()
    serializer_class = ResourceHandlerSerializer
    filter_fields = {**Managed.filter_fields, "type": "type"}

    def get_queryset(self) -> QuerySet:
        if self.profile.is_admin:
            return super().get_queryset()
        in_use = Environment.objects.visible_to(self.profile).values("resource_handler")
        return super().get_queryset().filter(pk__in=in_use)

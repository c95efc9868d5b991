from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers

from api.actions import Action, ActionRoutes, RunSerializer, StartedSerializer
from api.serializing import Reference, Shape
from orders.deleting import delete_resource, why_not_deletable
from resources.models import Resource

RESOURCE_ACTIONS = [Action("RSA-delete01", "Delete", why_not_deletable, delete_resource)]


class RunOnResourceSerializer(RunSerializer):
    noun = "resource"

    resource = Reference(Resource, name_field=None, required=False)
    resources = serializers.ListField(
        child=Reference(Resource, name_field=None), required=False, max_length=1
    )


class RanOnResourceSerializer(Shape):
    resource = serializers.CharField()
    results = StartedSerializer()


_RUN = extend_schema(request=RunOnResourceSerializer, responses=RanOnResourceSerializer)


@extend_schema_view(run=_RUN, run_ssp=_RUN, run_sync=_RUN)
class ResourceActions(ActionRoutes):
    """What can be done to a resource. Its `_links.actions` lists those that you can run on it now."""

    built_in = RESOURCE_ACTIONS
    run_serializer = RunOnResourceSerializer

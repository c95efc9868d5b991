"""The actions on a resource. They are built in, so their IDs are the same on every instance."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import UserProfile
from api.jobs import JobSerializer
from api.links import Link, href, link
from api.serializing import JsonObject, Linked, Reference, Shape
from api.views import Routes
from jobs.models import Job
from orders.deleting import delete_resource, why_not_deletable
from resources.models import Resource


@dataclass(frozen=True)
class ResourceAction:
    ID_PREFIX = "RSA"

    global_id: str
    name: str
    description: str
    why_not: Callable[[Resource], str]
    run: Callable[[Resource, UserProfile], Job]


ACTIONS = [
    ResourceAction(
        "RSA-delete01", "Delete", "Destroy what the resource built.", why_not_deletable, delete_resource
    ),
]


def offered_actions(resource: Resource, profile: UserProfile) -> list[Link]:
    if not profile.controls(resource):
        return []
    return [link(candidate) for candidate in ACTIONS if not candidate.why_not(resource)]


class ActionSerializer(Linked):
    name = serializers.CharField()
    description = serializers.CharField()


class RunResourceActionSerializer(Shape):
    resource = Reference(Resource, name_field=None, required=False)
    resources = serializers.ListField(
        child=Reference(Resource, name_field=None), required=False, max_length=1
    )
    parameters = JsonObject(required=False, allow_null=True)

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        named = {given.get("resource"), *given.get("resources", [])} - {None}
        if len(named) != 1:
            raise serializers.ValidationError({"resource": "Name one resource."})
        if given.get("parameters"):
            raise serializers.ValidationError(
                {"parameters": "Parameters not allowed: this action takes none."}
            )
        return {"resource": named.pop()}


class StartedSerializer(Shape):
    # No `status`: CloudBolt's Terraform provider would take any value there as final.
    job = JobSerializer()


class ResourceActionResultSerializer(Shape):
    resource = serializers.CharField()
    results = StartedSerializer()


class ResourceActions(Routes):
    """What can be done to a resource. Its `_links.actions` lists those that you can run on it now."""

    serializer_class = ActionSerializer
    filter_backends = []

    def list(self, request: Request) -> Response:
        return self.page_of(ActionSerializer, ACTIONS)

    def retrieve(self, request: Request, id: str) -> Response:
        return Response(self.show(ActionSerializer, self._named(id)))

    @extend_schema(request=RunResourceActionSerializer, responses=ResourceActionResultSerializer)
    @action(detail=True, methods=["post"], url_path="runAction")
    def run(self, request: Request, id: str) -> Response:
        """Start the action. Follow `results.job` to its end."""
        chosen, resource = self._named(id), self.read(RunResourceActionSerializer)["resource"]
        result = {"resource": href(resource), "results": {"job": chosen.run(resource, self.profile)}}
        return Response(self.show(ResourceActionResultSerializer, result))

    @extend_schema(request=RunResourceActionSerializer, responses=ResourceActionResultSerializer)
    @action(detail=True, methods=["post"], url_path="runActionSSP")
    def run_ssp(self, request: Request, id: str) -> Response:
        """The same as `runAction/`."""
        return self.run(request, id)

    @extend_schema(request=RunResourceActionSerializer, responses=ResourceActionResultSerializer)
    @action(detail=True, methods=["post"], url_path="runActionSync")
    def run_sync(self, request: Request, id: str) -> Response:
        """The same as `runAction/`. It does not wait, since Terraform can run for hours."""
        return self.run(request, id)

    def _named(self, id: str) -> ResourceAction:
        if not (found := next((candidate for candidate in ACTIONS if candidate.global_id == id), None)):
            raise NotFound("There is no such action. A resource's `_links.actions` lists its actions.")
        return found

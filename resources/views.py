import zlib
from http import HTTPStatus
from typing import Any

import django_filters
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache

from accounts.access import profile_of
from accounts.filters import group_filter
from common.listing import SearchFilterSet, listing
from resources.models import Lifecycle, Resource


class ResourceFilters(SearchFilterSet):
    search_fields = ("name", "global_id", "blueprint__name", "owner__user__username")

    lifecycle = django_filters.ChoiceFilter(
        choices=Lifecycle.choices, label="Status", empty_label="Not deleted"
    )
    has_drift = django_filters.TypedChoiceFilter(
        choices=[("", "Drifted or not"), ("1", "Drifted")], coerce=bool, label="Drift"
    )
    group = group_filter()


def visible_resource(request: HttpRequest, global_id: str) -> Resource:
    return get_object_or_404(Resource.objects.visible_to(profile_of(request)), global_id=global_id)


def resource_context(request: HttpRequest, resource: Resource) -> dict[str, Any]:
    """What resources/base.html needs."""
    return {"resource": resource, "is_in_control": profile_of(request).controls(resource)}


def resource_list(request: HttpRequest) -> HttpResponse:
    resources = Resource.objects.visible_to(profile_of(request)).filter(parent_resource=None)
    if not request.GET.get("lifecycle"):
        resources = resources.exclude(lifecycle=Lifecycle.HISTORICAL)
    resources = resources.select_related("blueprint", "group", "owner__user")
    return render(request, "resources/list.html", listing(request, resources, ResourceFilters))


class Following:
    """For a page that asks every few seconds whether its jobs have moved on; see `_following.html`."""

    def __init__(self, request: HttpRequest, progress: list[Any]) -> None:
        """`progress` is empty once there is nothing to wait for."""
        self.seen = request.GET.get("seen")
        self.fingerprint = str(zlib.crc32(repr(progress).encode())) if progress else ""

    @property
    def is_unchanged(self) -> bool:
        return bool(self.fingerprint) and self.seen == self.fingerprint

    @property
    def context(self) -> dict[str, Any]:
        # A poll would use up messages without showing them.
        return {"fingerprint": self.fingerprint} | ({"messages": ()} if self.seen else {})


def _unfinished_jobs(resource: Resource) -> list[Any]:
    top = resource.parent_resource_id or resource.pk
    family = Resource.objects.filter(Q(pk=top) | Q(parent_resource=top))
    unfinished = family.filter(jobs__isnull=False, jobs__ended=None)
    return sorted(unfinished.values_list("jobs__id", "jobs__status"))


@never_cache
def overview(request: HttpRequest, global_id: str) -> HttpResponse:
    resource = visible_resource(request, global_id)
    following = Following(request, _unfinished_jobs(resource))
    if following.is_unchanged:
        return HttpResponse(status=HTTPStatus.NO_CONTENT)
    resource.refresh_from_db()  # Its last job may have ended since it was read, and then no poll follows.
    top = resource.parent_resource or resource
    context = {
        **following.context,
        **resource_context(request, resource),
        "parts": [resource] if resource.parent_resource else resource.sub_resources.order_by("id"),
        "last_job": top.jobs.filter(parent=None, only_reads=False).first(),
    }
    return render(request, "resources/overview.html", context)

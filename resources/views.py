from typing import Any

import django_filters
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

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


def overview(request: HttpRequest, global_id: str) -> HttpResponse:
    resource = visible_resource(request, global_id)
    top = resource.parent_resource or resource
    context = {
        **resource_context(request, resource),
        "parts": [resource] if resource.parent_resource else resource.sub_resources.order_by("id"),
        "last_job": top.jobs.filter(parent=None, only_reads=False).first(),
    }
    return render(request, "resources/overview.html", context)

"""Pages for approval, quota and lifetimes."""

from collections.abc import Callable
from datetime import datetime
from decimal import Decimal

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Count, Q, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from accounts.access import profile_of
from accounts.filters import group_filter
from accounts.models import Group, UserProfile
from catalog.models import LONGEST_PERIOD, days
from common.errors import Refused
from common.listing import SearchFilterSet, listing
from jobs.forms import ReasonForm
from jobs.models import Job
from orders import quota
from orders.lifetimes import latest_expiry, set_expiry, set_protection
from orders.models import Order
from resources.models import Lifecycle, Resource
from resources.views import visible_resource


class WaitingFilters(SearchFilterSet):
    search_fields = ("name", "resource__name", "root__name", "owner__user__username")

    group = group_filter()


def waiting(request: HttpRequest) -> HttpResponse:
    jobs = Job.objects.waiting_for(profile_of(request)).order_by("updated", "id")
    jobs = jobs.select_related("order__blueprint", "root", "resource", "group", "owner__user")
    return render(request, "orders/waiting.html", listing(request, jobs, WaitingFilters))


@require_POST
def decide(
    request: HttpRequest, global_id: str, action: Callable[[Order, UserProfile, str], None]
) -> HttpResponse:
    profile = profile_of(request)
    order = get_object_or_404(Order.objects.visible_to(profile), global_id=global_id)
    try:
        action(order, profile, ReasonForm(request.POST).reason_given())
    except Refused as refusal:
        messages.warning(request, str(refusal))
    return redirect(order)


def group_list(request: HttpRequest) -> HttpResponse:
    counted = Q(resources__parent_resource=None) & ~Q(resources__lifecycle=Lifecycle.HISTORICAL)
    groups = Group.objects.visible_to(profile_of(request)).annotate(
        resource_count=Count("resources", filter=counted),
        rate=Sum("resources__rate", filter=counted, default=0),
    )
    return render(request, "orders/groups.html", listing(request, groups.order_by("name")))


def group_page(request: HttpRequest, global_id: str) -> HttpResponse:
    group = get_object_or_404(Group.objects.visible_to(profile_of(request)), global_id=global_id)
    resources, rate = quota.resources_and_rate(group)
    context = {
        "group": group,
        "allowances": {"Resources": resources, "Servers": quota.servers(group), "Monthly rate": rate},
        "blueprints": quota.use_by_blueprint(group),
        "approvers": group.approvers(other_than=None),
    }
    return render(request, "orders/group.html", context)


@require_POST
def change_expiry(request: HttpRequest, global_id: str) -> HttpResponse:
    profile, resource = profile_of(request), visible_resource(request, global_id)
    if not profile.controls(resource):
        raise PermissionDenied("Only its owner, or an admin of its group, can change a resource's lifetime.")
    try:
        set_expiry(resource, _asked_expiry(request, resource), profile)
    except ValidationError as error:
        messages.warning(request, f"The expiry was not changed. {' '.join(error.messages)}")
    except Refused as refusal:
        messages.warning(request, str(refusal))
    else:
        messages.success(request, "The expiry has been changed.")
    return redirect(resource)


def _asked_expiry(request: HttpRequest, resource: Resource) -> datetime | None:
    """In days from now, which needs no time zone."""
    match request.POST.get("until"):
        case "never":
            return None
        case "limit":
            return latest_expiry(resource) or resource.expires
    field = forms.DecimalField(min_value=Decimal(0), max_value=LONGEST_PERIOD)
    return timezone.now() + days(field.clean(request.POST.get("days")))


@require_POST
def protect(request: HttpRequest, global_id: str, is_protected: bool) -> HttpResponse:
    resource = visible_resource(request, global_id)
    try:
        set_protection(resource, is_protected, profile_of(request))
    except Refused as refusal:
        messages.warning(request, str(refusal))
    return redirect(resource)

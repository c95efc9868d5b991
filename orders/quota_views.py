"""What each group uses, against its quota."""

from django.db.models import Count, Q, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from accounts.access import profile_of
from accounts.models import Group
from common.listing import listing
from orders import quota
from resources.models import Lifecycle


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

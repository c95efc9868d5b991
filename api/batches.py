"""Links for a whole page at once, from plain rows. A model for each would take most of a list's time."""

from collections import defaultdict
from typing import Any

from django.db.models import Q

from api.links import Link, job_link, link_to
from jobs.models import Job, Phase
from orders.models import Order
from resources.models import Resource, Server

_LINKED = ("id", "global_id", "type")
_JOB_RELATIONS = (
    "id", "only_reads", "root", "root__resource", "parent", "parent__global_id", "parent__type", "resource",
    "resource__global_id", "resource__name", "owner__global_id", "owner__user__username", "group__global_id",
    "group__name",
)  # fmt: skip


def _servers(resource_ids: set[int]) -> dict[int, list[Link]]:
    """Each one's own live servers, and those of its sub-resources."""
    holders = Resource.objects.filter(Q(pk__in=resource_ids) | Q(parent_resource__in=resource_ids))
    rows = Server.objects.live().filter(resource__in=holders)
    found = defaultdict(list)
    for global_id, hostname, *holder_ids in rows.values_list(
        "global_id", "hostname", "resource", "resource__parent_resource"
    ):
        for holder_id in filter(None, holder_ids):
            found[holder_id].append(link_to(global_id, hostname))
    return found


def servers_of_resources(resources: list[Resource]) -> dict[int, list[Link]]:
    return _servers({resource.pk for resource in resources})


def jobs_of_orders(orders: list[Order]) -> dict[int, list[Link]]:
    by_resource = {order.resource_id: order for order in orders if order.has_jobs}
    roots = Job.objects.filter(resource__in=by_resource, parent=None)
    steps = defaultdict(list)
    for root_id, *step in Job.objects.filter(root__in=roots).order_by("id").values_list("root", *_LINKED):
        steps[root_id].append(job_link(*step))
    found: dict[int, list[Link]] = defaultdict(list)
    for root in roots.order_by("id").values_list("resource", "only_reads", *_LINKED, named=True):
        if (order := by_resource[root.resource]).is_carried_out_by(root.id, root.only_reads):
            found[order.pk] += [job_link(*root[2:]), *steps[root.id]]
    return found


def relations_of_jobs(jobs: list[Job]) -> dict[int, dict[str, Any]]:
    """Each one's `links`, its `phases`, and its `subjob_statuses`."""
    ids = [job.pk for job in jobs]
    rows = list(Job.objects.filter(pk__in=ids).values(*_JOB_RELATIONS))
    servers = _servers({row["resource"] for row in rows})
    tops = {row["root__resource"] or row["resource"] for row in rows}
    orders = Order.objects.filter(resource__in=tops).only("global_id", "name", "job", "resource")
    by_resource = {order.resource_id: order for order in orders}
    # A scheduled check may have been removed since the page was read.
    found: dict[int, Any] = {
        pk: {"links": {"subjobs": []}, "phases": [], "subjob_statuses": []} for pk in ids
    }
    for row in rows:
        found[row["id"]]["links"] = _job_links(row, servers, by_resource)
    subjobs = Job.objects.filter(parent__in=ids).order_by("id").values_list("parent", "status", *_LINKED)
    for parent_id, status, *subjob in subjobs:
        found[parent_id]["links"]["subjobs"].append(job_link(*subjob))
        found[parent_id]["subjob_statuses"].append(status)
    for phase in Phase.objects.filter(job__in=ids).values("job", "name", "status", "started", "ended"):
        found[phase["job"]]["phases"].append(phase)
    return found


def _job_links(
    row: dict[str, Any], servers: dict[int, list[Link]], orders: dict[Any, Order]
) -> dict[str, Any]:
    order = orders.get(row["root__resource"] or row["resource"])
    is_ours = order and order.is_carried_out_by(row["root"] or row["id"], row["only_reads"])
    return {
        "owner": link_to(row["owner__global_id"], row["owner__user__username"]),
        "group": link_to(row["group__global_id"], row["group__name"]),
        "parent": job_link(row["parent"], row["parent__global_id"], row["parent__type"])
        if row["parent"]
        else {},
        "subjobs": [],
        "prerequisite": {},
        "dependentJobs": [],
        "order": link_to(order.global_id, order.name) if order and is_ours else {},
        "resource": link_to(row["resource__global_id"], row["resource__name"]),
        "servers": servers.get(row["resource"], []),
    }

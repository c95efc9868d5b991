"""Links are bare paths that end in a slash: CloudBolt's Go client appends to them."""

from collections.abc import Iterable
from typing import Any

from accounts.models import UserProfile
from catalog.models import ServiceItem
from jobs.handlers import HANDLERS
from jobs.models import Job
from resources.models import Resource, Server

BASE = "/api/v3/cmp/"
_COLLECTIONS = {
    "BP": "blueprints",
    "CF": "parameters",
    "CON": "connections",
    "ENV": "environments",
    "GRP": "groups",
    "JOB": "jobs",
    "MAP": "variableMaps",
    "OPT": "optionSources",
    "ORD": "orders",
    "PRV": "providers",
    "RH": "resourceHandlers",
    "RSA": "resourceActions",
    "RSC": "resources",
    "RT": "resourceTypes",
    "SCR": "sourceCodeRepositories",
    "SVA": "serverActions",
    "SVR": "servers",
    "TOK": "apiTokens",
    "USR": "users",
    "NTF": "notifications",
    "ROM": "roleMappings",
    "WHK": "webhooks",
}

# No link to a job needs these, and reading them is much of the cost of a list.
_JOB_DETAILS = (
    "arguments", "output", "errors", "created", "updated", "started", "deadline", "due_at", "sent_at",
    "heartbeat_at", "claim", "worker_hostname",
)  # fmt: skip

Link = dict[str, str]


def href(target: Any) -> str:
    if isinstance(target, ServiceItem):
        return f"{href(target.blueprint)}tierItems/{target.global_id}/"
    return f"{BASE}{_COLLECTIONS[target.global_id.partition('-')[0]]}/{target.global_id}/"


def link(target: Any) -> Link:
    """An absent link is {}."""
    return {"href": href(target), "title": _title(target)} if target else {}


def links(targets: Iterable[Any]) -> list[Link]:
    return [link(target) for target in targets]


def link_under(target: Any, route: str, title: str) -> Link:
    return {"href": f"{href(target)}{route}/", "title": title}


def linked_jobs(*also_needed: str) -> Any:
    """For prefetching jobs that are only linked to, oldest first."""
    return Job.objects.order_by("id").defer(*(name for name in _JOB_DETAILS if name not in also_needed))


def job_details(*relations: str) -> list[str]:
    """What to defer of jobs that are joined only to be linked to."""
    return [f"{relation}__{name}" for relation in relations for name in _JOB_DETAILS]


def servers_of(resource: Resource | None) -> list[Server]:
    """Its own live servers and those of its sub-resources, from rows that a list can prefetch."""
    holders = (resource, *resource.sub_resources.all()) if resource else ()
    servers = (server for holder in holders for server in holder.server_set.all())
    return [server for server in servers if server.status != Server.Status.HISTORICAL]


def id_in(reference: str) -> str:
    """The last segment, so that a bare ID and an href under any prefix both do."""
    return reference.strip().rstrip("/").rpartition("/")[2]


def _title(target: Any) -> str:
    if isinstance(target, Job):
        return f"{HANDLERS[target.type].label} Job {target.pk}"
    return target.username if isinstance(target, UserProfile) else getattr(target, "name", str(target))

"""Links are bare paths that end in a slash: CloudBolt's Go client appends to them."""

from collections.abc import Iterable
from typing import Any

from accounts.models import UserProfile
from catalog.models import ServiceItem
from jobs.handlers import HANDLERS
from jobs.models import Job

BASE = "/api/v3/cmp/"
_COLLECTIONS = {
    "BP": "blueprints",
    "CF": "parameters",
    "CON": "connections",
    "ENV": "environments",
    "GRP": "groups",
    "JOB": "jobs",
    "MAP": "variableMaps",
    "ORD": "orders",
    "RH": "resourceHandlers",
    "RSA": "resourceActions",
    "RSC": "resources",
    "RT": "resourceTypes",
    "SCR": "sourceCodeRepositories",
    "SVR": "servers",
    "TOK": "apiTokens",
    "USR": "users",
}

Link = dict[str, str]


def href(target: Any) -> str:
    if isinstance(target, ServiceItem):
        return f"{href(target.blueprint)}tierItems/{target.global_id}/"
    return f"{BASE}{_COLLECTIONS[target.ID_PREFIX]}/{target.global_id}/"


def link(target: Any) -> Link:
    """An absent link is {}."""
    return {"href": href(target), "title": _title(target)} if target else {}


def links(targets: Iterable[Any]) -> list[Link]:
    return [link(target) for target in targets]


def link_under(target: Any, route: str, title: str) -> Link:
    return {"href": f"{href(target)}{route}/", "title": title}


def id_in(reference: str) -> str:
    """The last segment, so that a bare ID and an href under any prefix both do."""
    return reference.strip().rstrip("/").rpartition("/")[2]


def _title(target: Any) -> str:
    if isinstance(target, Job):
        return f"{HANDLERS[target.type].label} Job {target.pk}"
    return target.username if isinstance(target, UserProfile) else target.name

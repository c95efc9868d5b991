"""Fill an installation with copies of the rows that one real order left."""

import copy
from typing import Any

from django.contrib.auth.models import User
from django.db import connection, transaction

from accounts.models import Group, Membership, Role, UserProfile
from common.models import AuditEvent
from orders.models import Order
from resources.models import Server

GROUPS = 10
JOBS_EACH = 10
MEMBER = "member"


def copies(original: Any, count: int, **columns: list[Any]) -> list[Any]:
    """Each of `columns` has a value for each copy."""
    rows = [copy.copy(original) for _ in range(count)]
    for number, row in enumerate(rows):
        row.pk, row._state.adding = None, True
        if hasattr(row, "global_id"):
            row.global_id = row.new_global_id()
        for name, values in columns.items():
            setattr(row, name, values[number])
    return type(original).objects.bulk_create(rows, batch_size=500)


def seed(count: int) -> None:
    """Each resource has an order, a sub-resource, a server and ten jobs. MEMBER is in every group."""
    with transaction.atomic():
        groups = [Group.objects.create(name=f"Team {number}") for number in range(GROUPS)]
        member = UserProfile.of(User.objects.create_user(MEMBER))
        for group in groups:
            Membership.objects.create(profile=member, group=group, role=Role.REQUESTER)
        owners = {"group": [groups[number % GROUPS] for number in range(count)], "owner": [member] * count}
        copy_order(Order.objects.filter(status="SUCCESS").latest("pk"), count, owners)
    if connection.vendor == "postgresql":
        # As autovacuum would have, had the rows come over months.
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")


def copy_order(order: Order, count: int, owners: dict[str, list[Any]]) -> None:
    part = order.resource.sub_resources.get()
    names = [f"Service {number}" for number in range(count)]
    tops = copies(order.resource, count, name=names, **owners)
    parts = copies(part, count, parent_resource=tops, **owners)
    server = Server(hostname="web", environment=part.environment, cloud="aws", address="aws_instance.web")
    copies(server, count, resource=parts, **owners)

    root, apply, parse = order.job.tree()
    copies(root, count, resource=tops, **owners)
    for _ in range(JOBS_EACH // 3):
        roots = copies(root, count, resource=tops, **owners)
        applies = copies(apply, count, resource=parts, parent=roots, root=roots, **owners)
        copies(parse, count, resource=parts, parent=applies, root=roots, **owners)
    orders = copies(order, count, resource=tops, job=roots, **owners)
    items = copies(order.items.get(), count, order=orders)
    copies(part.deployment, count, order_item=items, parent=tops, resource=parts, group=owners["group"])
    copies(AuditEvent.objects.latest("pk"), count, subject_id=[row.global_id for row in orders])

"""What every admin workflow does: check who asks, and record what changed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction

from accounts.changes import recording
from accounts.models import UserProfile
from common.models import GlobalIdModel


def require_admin(by: UserProfile) -> None:
    if not by.is_admin:
        raise PermissionDenied("Only an admin can do this.")


@contextmanager
def admin_change(by: UserProfile, action: str, subject: GlobalIdModel) -> Iterator[None]:
    """The block and its audit event happen together or not at all."""
    require_admin(by)
    with transaction.atomic(), recording(by.user, action, subject):
        yield


def save_object(instance: GlobalIdModel, by: UserProfile, **relations: Iterable[Any]) -> None:
    """Check and save. `relations` are many-to-many fields to set, such as `groups`."""
    with admin_change(by, "changed" if instance.pk else "created", instance):
        instance.full_clean()
        instance.save()
        for name, members in relations.items():
            getattr(instance, name).set(members)

"""Add, change and remove people."""

from collections.abc import Iterable

from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.administering import require_admin
from accounts.models import Group, Membership, UserProfile
from common.errors import Refused
from common.models import AuditEvent, SiteSettings


def save_user(
    user: User, by: UserProfile, *, password: str = "", roles: Iterable[tuple[Group, str]] | None = None
) -> UserProfile:
    """A blank password keeps the stored one. `roles`, if given, replace all that the person has."""
    require_admin(by)
    action = "changed" if user.pk else "created"
    _set_password(user, password)
    user.full_clean()
    with transaction.atomic():
        if not (user.is_superuser and user.is_active):
            check_another_admin_remains(user)
        user.save()
        profile = UserProfile.of(user)
        if roles is not None:
            profile.memberships.all().delete()
            Membership.objects.bulk_create(
                Membership(profile=profile, group=group, role=role) for group, role in set(roles)
            )
        AuditEvent.record(by.user, action, profile)
    return profile


def check_another_admin_remains(user: User) -> None:
    """Call it in the transaction that takes away this person's admin rights."""
    SiteSettings.lock()  # Or two admins could remove one another at once.
    admins = User.objects.filter(is_superuser=True, is_active=True)
    if list(admins.values_list("pk", flat=True)[:2]) == [user.pk]:
        raise Refused(f"{user} is the last admin. Make someone else an admin first.")


def _set_password(user: User, password: str) -> None:
    if password:
        try:
            validate_password(password, user)
        except ValidationError as error:
            raise ValidationError({"password": error.messages}) from error
        user.set_password(password)
    elif not user.password:
        user.set_unusable_password()

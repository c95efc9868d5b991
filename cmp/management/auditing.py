"""Audit events for what is done on the server, where nobody is signed in."""

from typing import Any

from common.models import AuditEvent

COMMAND_LINE = "(command line)"


def record_command(
    action: str, subject: Any, before: dict[str, Any] | None = None, after: dict[str, Any] | None = None
) -> None:
    """`before` and `after` must hold no secret."""
    AuditEvent.objects.create(
        username=COMMAND_LINE,
        action=action,
        subject_id=getattr(subject, "global_id", ""),
        subject_name=str(subject),
        before=before,
        after=after,
    )

"""What people are told about. Other packages call `notify`."""

from typing import Any

from django.db import models


class Event(models.TextChoices):
    APPROVAL_NEEDED = "approval_needed", "Approval needed"
    PLAN_WAITING = "plan_waiting", "Plan waiting"
    FINISHED = "finished", "Finished"
    FAILED = "failed", "Failed"
    DRIFT = "drift", "Drift"
    EXPIRY_NEAR = "expiry_near", "Expiry near"


def notify(event: Event, subject: Any) -> None:
    """Queue the messages about an order, job or resource. Safe in a transaction, and never raises."""

"""What the admin of a new instance has to do before anyone can order."""

from dataclasses import dataclass

from django.urls import reverse

from accounts.models import Group, Membership
from catalog.models import ServiceBlueprint
from infrastructure.models import Environment


@dataclass(frozen=True)
class Step:
    title: str
    why: str
    url: str
    is_done: bool


def first_steps() -> list[Step]:
    """Empty once there is a group, an environment and a blueprint, since an admin can then order."""
    needed = [
        Step(
            "Add a group",
            "Each order is placed for a group, such as a team.",
            reverse("admin-new", args=["groups"]),
            Group.objects.exists(),
        ),
        Step(
            "Add an environment",
            "A place to deploy to, such as dev. It needs no cloud account.",
            reverse("admin-new", args=["environments"]),
            Environment.objects.exists(),
        ),
        Step(
            "Publish a blueprint",
            "Point it at Terraform code in a git repository or a zip file, and tick what people are asked.",
            reverse("new-from-source"),
            ServiceBlueprint.objects.exists(),
        ),
    ]
    if all(step.is_done for step in needed):
        return []
    people = Step(
        "Add the people who order",
        "Give each one the requester role in a group.",
        reverse("admin-new", args=["users"]),
        Membership.objects.exists(),
    )
    return [*needed, people]

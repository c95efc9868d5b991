from django.core.exceptions import ValidationError
from django.db import models

from accounts.models import Group, Role, UserProfile
from common.models import GlobalIdModel


class RoleMapping(GlobalIdModel):
    """Whoever signs on with this value in their groups claim gets this role."""

    ID_PREFIX = "ROM"

    name = models.CharField(
        "value in the claim",
        max_length=500,
        help_text="A group at your identity provider, exactly as it is sent, such as platform-devs.",
    )
    group = models.ForeignKey(Group, null=True, blank=True, on_delete=models.PROTECT, related_name="mappings")
    role = models.CharField(max_length=20, choices=Role.choices, default=Role.REQUESTER)
    # Not implied by an absent group, so that forgetting the group cannot make everyone an admin.
    is_instance_admin = models.BooleanField(
        "make them admins of this instance", default=False, help_text="In place of a role in a group."
    )

    class Meta:
        ordering = ["name", "id"]

    def __str__(self) -> str:
        return self.name

    @property
    def gives(self) -> str:
        return (
            "Admin of this instance" if self.is_instance_admin else f"{Role(self.role).label} in {self.group}"
        )

    def clean(self) -> None:
        if self.is_instance_admin == (self.group is not None):
            raise ValidationError({"group": "Give either a group and a role, or admin of this instance."})
        if self.is_instance_admin:
            self.role = Role.ADMIN
        twins = RoleMapping.objects.filter(name=self.name, group=self.group, role=self.role)
        if twins.exclude(pk=self.pk).exists():
            raise ValidationError({"name": "This value already gives that role."})


class Grant(models.Model):
    """A role that sign-on gave, and so may take away. With no group, it is admin of the instance."""

    profile = models.ForeignKey(UserProfile, on_delete=models.CASCADE, related_name="grants")
    group = models.ForeignKey(Group, null=True, on_delete=models.CASCADE, related_name="+")
    role = models.CharField(max_length=20, choices=Role.choices)

    def __str__(self) -> str:
        return f"{self.role} in {self.group or 'the instance'}"

from django.db import models

from common.fields import EncryptedJSONField, EncryptedTextField
from common.models import DeferringManager
from resources.models import Resource
from terraform_ops.models.deployments import StateVersion


class Output(models.Model):
    """What Parse Terraform State read from a sub-resource's state. Sensitive values are masked."""

    LARGE_FIELDS = ("masked_state",)

    resource = models.OneToOneField(Resource, on_delete=models.CASCADE, related_name="output")
    name = models.CharField(max_length=500)
    state_version = models.ForeignKey(StateVersion, null=True, on_delete=models.SET_NULL, related_name="+")
    values = EncryptedJSONField(default=dict)
    masked_names = models.JSONField(default=list)  # The outputs of which something is hidden.
    masked_state = EncryptedTextField()
    updated = models.DateTimeField(auto_now=True)

    objects = DeferringManager()

    class Meta:
        base_manager_name = "objects"

    def __str__(self) -> str:
        return self.name


class InventoryItem(models.Model):
    """One managed instance in a sub-resource's state."""

    resource = models.ForeignKey(Resource, on_delete=models.CASCADE, related_name="inventory")
    address = models.TextField()
    type = models.TextField()
    provider = models.TextField()
    identifier = models.TextField(blank=True)
    is_tainted = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.address

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from django.db import models, transaction

from accounts.models import Group, UserProfile
from common.fields import EncryptedBytesField, EncryptedJSONField
from common.models import DeferringManager, GlobalIdModel
from infrastructure.models import Environment, ResourceHandler
from jobs.models import Job, OnTimeout
from orders.models import OrderItem
from resources.models import Resource
from terraform_ops.models.items import TerraformOperationBlueprintItem
from terraform_ops.models.sources import PreparedSource


class Deployment(GlobalIdModel):
    """One build item of one order, with everything pinned that later runs need."""

    ID_PREFIX = "DEP"
    # A run may plan with other values for these. They are stored only once its apply starts.
    PINNED = (
        "prepared_id", "commit", "revision", "engine", "is_engine_settled", "variable_map", "upstream",
        "inputs", "context", "variable_values", "secret_names", "inherited_names",
    )  # fmt: skip

    item = models.ForeignKey(
        TerraformOperationBlueprintItem, on_delete=models.PROTECT, related_name="deployments"
    )
    order_item = models.OneToOneField(
        OrderItem, null=True, on_delete=models.PROTECT, related_name="deployment"
    )
    parent = models.ForeignKey(Resource, on_delete=models.PROTECT, related_name="deployments")
    # The sub-resource, made when the item's turn comes.
    resource = models.OneToOneField(Resource, null=True, on_delete=models.PROTECT, related_name="deployment")
    name = models.CharField(max_length=500)  # "State for <item> from <blueprint>"
    group = models.ForeignKey(Group, on_delete=models.PROTECT, related_name="deployments")
    environment = models.ForeignKey(Environment, on_delete=models.PROTECT, related_name="deployments")
    # Pinned, so that pointing the environment at another account cannot send a destroy there.
    resource_handler = models.ForeignKey(
        ResourceHandler, null=True, on_delete=models.PROTECT, related_name="deployments"
    )

    prepared = models.ForeignKey(PreparedSource, on_delete=models.PROTECT, related_name="deployments")
    commit = models.CharField(max_length=64, blank=True)
    # The digest of the snapshot that was published. `prepared` may have been fitted to the state since.
    revision = models.CharField(max_length=64, blank=True)
    engine = models.CharField(max_length=200)
    # Until then, the source is prepared for whichever version goes by the engine's name.
    is_engine_settled = models.BooleanField(default=False)
    variable_map = EncryptedJSONField(default=dict)
    context = EncryptedJSONField(default=dict)
    # For each slug whose outputs the map reads, that item's ID. Items can be renamed.
    upstream = models.JSONField(default=dict)
    inputs = models.JSONField(default=list)
    # Answers for the source's own variables. One that was left unset is absent.
    variable_values = EncryptedJSONField(default=dict)
    secret_names = models.JSONField(default=list)
    # Parameters whose value came from the group or environment. The secret ones are read afresh.
    inherited_names = models.JSONField(default=list)

    confirm_plan = models.BooleanField(default=False)
    needs_approver = models.BooleanField(default=False)
    timeout = models.DurationField()
    on_timeout = models.CharField(max_length=10, choices=OnTimeout.choices)

    # Every secret that a run was given, and what plans marked sensitive: both mask the state.
    known_secrets = EncryptedJSONField(default=list)
    sensitive_marks = models.JSONField(default=dict)
    was_applied = models.BooleanField(default=False)
    possible_orphans = models.JSONField(default=list)

    def __str__(self) -> str:
        return self.name

    @property
    def has_state_set_aside(self) -> bool:
        return self.state_versions.filter(is_set_aside=True).exists()

    def latest_state(self) -> "StateVersion | None":
        return self.state_versions.filter(is_set_aside=False).first()

    def pins(self) -> dict[str, Any]:
        return {name: deepcopy(getattr(self, name)) for name in self.PINNED}

    def take(self, pins: dict[str, Any]) -> None:
        """In memory only."""
        for name, value in pins.items():
            setattr(self, name, deepcopy(value))

    def learn(self, secrets: Iterable[str] = (), marks: dict[str, Any] | None = None) -> None:
        """Add to what is masked. A check may do so beside a run, so neither overwrites the other."""
        secrets, marks = set(secrets), marks or {}
        if secrets.issubset(self.known_secrets) and self.sensitive_marks | marks == self.sensitive_marks:
            return
        with transaction.atomic():
            row = Deployment.objects.select_for_update(no_key=True).filter(pk=self.pk)
            known_secrets, known_marks = row.values_list("known_secrets", "sensitive_marks").get()
            self.known_secrets = sorted(secrets.union(known_secrets, self.known_secrets))
            self.sensitive_marks = known_marks | marks
            self.save(update_fields=["known_secrets", "sensitive_marks"])


class Run(models.Model):
    """One Terraform job's progress, from which any worker can carry on."""

    LARGE_FIELDS = ("stored_workspace", "plan")

    class Kind(models.TextChoices):
        DEPLOY = "deploy"  # As it was ordered.
        CHANGE = "change"  # Any later apply.
        DESTROY = "destroy"
        # These only plan, so they are never active, and hold nothing up.
        PREVIEW = "preview"
        DRIFT = "drift"

    class Stage(models.TextChoices):
        NEW = "new"
        PLANNED = "planned"  # Paused, with its working directory stored.
        APPLYING = "applying"  # The engine may be changing things. Never started twice.
        APPLIED = "applied"  # The state is stored, and the result is known.

    STARTED = (Stage.APPLYING, Stage.APPLIED)

    deployment = models.ForeignKey(Deployment, on_delete=models.PROTECT, related_name="runs")
    job = models.OneToOneField(Job, on_delete=models.PROTECT, related_name="run")
    kind = models.CharField(max_length=10, choices=Kind.choices, default=Kind.DEPLOY)
    is_active = models.BooleanField(default=True)
    stage = models.CharField(max_length=10, choices=Stage.choices, default=Stage.NEW)
    hostname = models.CharField(max_length=255, blank=True)
    output_offset = models.BigIntegerField(default=0)

    pins = EncryptedJSONField(default=dict)  # Where it differs from its deployment, until it applies or ends.
    planned_from = models.BigIntegerField(null=True)  # The state version's ID.
    plan = EncryptedJSONField(null=True)  # Masked.
    # Kept only while paused: the plan must be applied with the very same variables.
    variables = EncryptedJSONField(null=True)
    stored_workspace = EncryptedBytesField(null=True)

    result = models.CharField(max_length=10, blank=True)
    summary = models.TextField(blank=True)
    errors = models.TextField(blank=True)

    objects = DeferringManager()

    class Meta:
        base_manager_name = "objects"
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["deployment"], condition=models.Q(is_active=True), name="one_active_run"
            )
        ]

    def __str__(self) -> str:
        return f"Run {self.pk} of {self.deployment}"

    @property
    def is_destroy(self) -> bool:
        return self.kind == self.Kind.DESTROY


class StateVersion(models.Model):
    LARGE_FIELDS = ("data",)

    deployment = models.ForeignKey(Deployment, on_delete=models.PROTECT, related_name="state_versions")
    run = models.ForeignKey(Run, null=True, on_delete=models.PROTECT, related_name="state_versions")
    lineage = models.CharField(max_length=100, db_index=True)
    serial = models.BigIntegerField()
    data = EncryptedBytesField()
    # A copy taken while the engine ran. The next copy, or the final state, replaces it.
    is_provisional = models.BooleanField(default=False)
    # Found on a lost host after other runs had moved on. Kept, but current only if someone says so.
    is_set_aside = models.BooleanField(default=False)
    author = models.ForeignKey(UserProfile, null=True, on_delete=models.PROTECT, related_name="+")
    reason = models.TextField(blank=True)
    created = models.DateTimeField(auto_now_add=True)

    objects = DeferringManager()

    class Meta:
        base_manager_name = "objects"
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"Serial {self.serial} of {self.deployment}"


class JournalEntry(models.Model):
    """The engine began or ended work on an address. If its host is lost, this is all that knows."""

    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="journal")
    address = models.TextField()
    action = models.CharField(max_length=20)
    stage = models.CharField(max_length=10)
    identifier = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.address}: {self.action} {self.stage}"

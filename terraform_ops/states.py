"""Store states, and let out the raw ones only with a right and a record."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction

from accounts.models import Role, UserProfile
from common.errors import Refused
from common.models import AuditEvent
from jobs.log import read_log
from resources.models import Resource
from terraform_ops.models import Deployment, Run, StateVersion
from tfengine.errors import StateError
from tfengine.plans import creates_in_text
from tfengine.states import State


def store_state(
    deployment: Deployment,
    run: Run | None,
    data: bytes,
    *,
    is_provisional: bool,
    reason: str = "",
    author: UserProfile | None = None,
) -> bool:
    """False where the file is empty, torn, or a mid-run copy older than what we hold."""
    try:
        state = State.parse(data)
    except StateError:
        return False
    with transaction.atomic(savepoint=False):
        latest = deployment.latest_state()
        if is_provisional and latest and (state.lineage != latest.lineage or state.serial < latest.serial):
            return False
        deployment.state_versions.create(
            run=run,
            lineage=state.lineage,
            serial=state.serial,
            data=data,
            is_provisional=is_provisional,
            reason=reason or (run.job.name if run else "Onboarded"),
            author_id=author.pk if author else run.job.owner_id if run else None,
        )
        if latest and latest.is_provisional:
            latest.delete()
    return True


def settle_state(run: Run) -> None:
    """At the end of an apply. If the engine left no final state, the last mid-run copy is the version."""
    deployment = run.deployment
    deployment.state_versions.filter(is_provisional=True).update(is_provisional=False)
    if not run.is_destroy and run.plan is None and (latest := deployment.latest_state()):
        # Only the plan knew what the providers call sensitive, and it was never read.
        instances = State.parse(latest.data).instances()
        deployment.learn(
            marks={one.address: {key: key != "id" for key in one.attributes} for one in instances}
        )


# The stage of an address that was in the plan, and of which the journal saw nothing.
PLANNED = "planned"
JOURNALLED = ("started", "completed", "failed")


def record_orphans(run: Run, stages: tuple[str, ...]) -> str:
    """Note each address to be created that got to one of these stages, and that the stored state lacks.

    Returns a sentence on them.
    """
    deployment, latest = run.deployment, run.deployment.latest_state()
    planned = _planned_creates(run) if PLANNED in stages else []
    found = {address: {"address": address, "id": "", "stage": PLANNED} for address in planned}
    for entry in run.journal.filter(action="create"):
        found[entry.address] = {"address": entry.address, "id": entry.identifier, "stage": entry.stage}
    orphans = [row for row in found.values() if row["stage"] in stages]
    if latest and orphans:
        known = {instance.address for instance in State.parse(latest.data).instances()}
        orphans = [row for row in orphans if row["address"] not in known]
    deployment.possible_orphans += orphans
    deployment.save(update_fields=["possible_orphans"])
    return orphan_warning(orphans)


def _planned_creates(run: Run) -> list[str]:
    if run.plan is None:
        return [address for text in read_log(run.job) for address in creates_in_text(text)]
    return [change["address"] for change in run.plan["changes"] if change["action"] in ("create", "replace")]


def orphan_warning(orphans: list[dict[str, str]]) -> str:
    seen = [orphan["address"] for orphan in orphans if orphan["stage"] != PLANNED]
    sentences = [f"These may exist without being in the state: {', '.join(seen[:20])}."] if seen else []
    if unseen := len(orphans) - len(seen):
        sentences.append(f"Planned, and possibly begun unseen: {unseen}, listed on the resource's page.")
    return " ".join(sentences)


def drop_found_orphans(deployment: Deployment, state: State) -> None:
    if deployment.possible_orphans:
        known = {instance.address for instance in state.instances()}
        deployment.possible_orphans = [
            row for row in deployment.possible_orphans if row["address"] not in known
        ]
        deployment.save(update_fields=["possible_orphans"])


def can_read_raw_state(profile: UserProfile, resource: Resource) -> bool:
    return profile.has_role(resource.group_id, Role.ADMIN)


def read_raw_state(resource: Resource, by: UserProfile, version: StateVersion | None = None) -> bytes:
    if not can_read_raw_state(by, resource):
        raise PermissionDenied("A raw state holds secrets, so only an admin of its group can read it.")
    data = (version or _latest(resource)).data
    AuditEvent.record(by.user, "state downloaded", resource)
    return data


def reveal_output(resource: Resource, name: str, by: UserProfile) -> Any:
    if not by.controls(resource):
        raise PermissionDenied("Only its owner, or an admin of its group, can reveal a sensitive output.")
    outputs = State.parse(_latest(resource).data).outputs()
    if name not in outputs:
        raise Refused(f"The state has no output called {name}.")
    AuditEvent.record(by.user, f"output revealed: {name}", resource)
    return outputs[name]["value"]


def _latest(resource: Resource) -> StateVersion:
    latest = StateVersion.objects.filter(deployment__resource=resource, is_set_aside=False).first()
    if latest is None:
        raise Refused(f"{resource} has no state.")
    return latest

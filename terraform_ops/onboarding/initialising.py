"""An onboarded state may name providers that the source does not. Then it needs its own `init`."""

import hashlib
from collections.abc import Callable
from dataclasses import replace

from django.conf import settings
from django.db import transaction

from terraform_ops.models import Deployment, Onboarding, PreparedSource, Snapshot
from terraform_ops.states import store_state
from tfengine.adopt import Adopted, adopt, is_covered
from tfengine.engines import Engine
from tfengine.states import State
from tfengine.workspace import Workspace


def initialise_if_onboarded(
    deployment: Deployment, engine: Engine, workspace: Workspace, log: Callable[[str], None]
) -> None:
    if not Onboarding.objects.filter(deployment=deployment).exists():
        return
    version = deployment.latest_state()
    # After the state is read: the two are stored together.
    deployment.refresh_from_db(fields=["prepared"])
    source = deployment.prepared
    if version is None or is_covered(State.parse(version.data), source.packages):
        return
    scratch = replace(workspace, root=workspace.root.with_name(f"init-{workspace.root.name}"))
    adopted = adopt(version.data, source.tree, source.packages, engine, scratch, offline=settings.OFFLINE)
    log(adopted.log)
    with transaction.atomic():
        # A Delete need not wait for the plan, so both may get here. The first one counts.
        if Deployment.objects.select_for_update().get(pk=deployment.pk).latest_state() == version:
            Deployment.objects.filter(pk=deployment.pk).update(prepared=_fitted(source, adopted))
            if adopted.state != version.data:
                store_state(deployment, None, adopted.state, is_provisional=False, reason="Providers renamed")
    deployment.refresh_from_db(fields=["prepared"])


def _fitted(source: PreparedSource, adopted: Adopted) -> PreparedSource:
    """A tree with another lock file is other content, so orders of the blueprint never get it."""
    if adopted.packages == source.packages:
        return source
    digest = hashlib.sha256(adopted.tree).hexdigest()
    snapshot, _ = Snapshot.objects.get_or_create(digest=digest, defaults={"archive": adopted.tree})
    return snapshot.prepared.get_or_create(
        subdirectory=source.subdirectory,
        engine=source.engine,
        engine_version=source.engine_version,
        defaults={"tree": adopted.tree, "packages": adopted.packages, "declarations": source.declarations},
    )[0]

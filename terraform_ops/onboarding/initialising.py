"""Before an onboarded state's first run, whichever that is, give it its own `init`."""

import hashlib
from collections.abc import Callable
from dataclasses import replace

from django.conf import settings
from django.db import transaction

from terraform_ops.models import Deployment, Onboarding, PreparedSource, Snapshot
from terraform_ops.states import store_state
from tfengine.adopt import Adopted, adopt
from tfengine.engines import Engine
from tfengine.workspace import Workspace


def initialise_if_onboarded(
    deployment: Deployment, engine: Engine, workspace: Workspace, log: Callable[[str], None]
) -> None:
    onboarding = Onboarding.objects.filter(deployment=deployment)
    if not onboarding.exists():
        return
    waiting, version = onboarding.filter(is_initialised=False), deployment.latest_state()
    if version and waiting.exists():
        source = deployment.prepared
        scratch = replace(workspace, root=workspace.root.with_name(f"init-{workspace.root.name}"))
        adopted = adopt(version.data, source.tree, source.packages, engine, scratch, offline=settings.OFFLINE)
        log(adopted.log)
        with transaction.atomic():
            # A Delete need not wait for the plan, so both may get here. The first one counts.
            if waiting.update(is_initialised=True):
                Deployment.objects.filter(pk=deployment.pk).update(prepared=_fitted(source, adopted))
                if adopted.state != version.data:
                    store_state(deployment, None, adopted.state, is_provisional=False)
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

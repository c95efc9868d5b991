"""Take one run from wherever it stands: prepare, plan, pause, apply."""

from functools import cached_property

from django.conf import settings

from jobs.claims import Claim, ClaimLost, MustGoOn
from jobs.handlers import Finish, Outcome, Pause
from jobs.log import append_log, start_phase
from jobs.models import Status
from terraform_ops.deployments import render_inputs
from terraform_ops.engines import engine_named, workspace_named
from terraform_ops.following import Follower
from terraform_ops.leftovers import clear_leftovers
from terraform_ops.models import Run
from terraform_ops.onboarding.initialising import initialise_if_onboarded
from terraform_ops.publishing import ensure_prepared, fetch_and_prepare, record_published
from terraform_ops.states import store_state
from tfengine.diagnostics import errors_in
from tfengine.engines import Engine
from tfengine.errors import EngineError, StateError, TerraformError
from tfengine.inputs import encode_inputs
from tfengine.masking import Redactor
from tfengine.plans import read_plan
from tfengine.states import State, empty_state
from tfengine.workspace import Workspace
from variable_maps.rendering import RenderError


class Cancelled(Exception):
    """Before anything was changed."""


class Runner:
    def __init__(self, run: Run, claim: Claim) -> None:
        self.run, self.claim = run, claim
        self.job, self.deployment = run.job, run.deployment

    @property
    def workspace(self) -> Workspace:
        # The same path for every run of a deployment: abspath() in a plan depends on it.
        return workspace_named(self.deployment.global_id, self.deployment.prepared.subdirectory)

    @cached_property
    def engine(self) -> Engine:
        engine, pinned = engine_named(self.deployment.engine), self.deployment.prepared.engine_version
        if engine.version != pinned:
            raise EngineError(
                f"The engine {engine.name} was version {pinned} when this was deployed, and is now "
                f"{engine.version}. Put the old binary back under that name."
            )
        return engine

    def advance(self) -> Outcome | None:
        """None once the apply has ended and its state and result are stored."""
        if self.run.stage != Run.Stage.APPLYING:
            try:
                self._take_over_workspace()
            except TerraformError as error:
                return Finish(Status.FAILURE, errors=str(error))
            if outcome := self._reach_apply():
                # If the job has gone to another worker, so has the directory.
                with self.claim.writing():
                    self.workspace.remove()
                return outcome
        try:
            self._follower().follow_apply()
        except ClaimLost:
            raise
        except Exception as error:
            raise MustGoOn(f"Lost sight of the engine of {self.job.global_id}") from error
        # Only now, with the final state in the database.
        self.workspace.remove()
        return None

    def _reach_apply(self) -> Outcome | None:
        try:
            self._stop_if_cancelled()
            if self.run.is_destroy and (nothing := self._nothing_to_destroy()):
                return nothing
            if self.run.stage == Run.Stage.PLANNED:
                # A worker lost between storing the plan and pausing must not count as a confirmation.
                if not self.job.was_resumed:
                    return Pause(self.deployment.timeout, self.deployment.on_timeout)
                variables = self._restore()
            else:
                variables = self._set_up()
                if not self.run.is_destroy:
                    self._plan(variables)
                    if self.deployment.confirm_plan:
                        return self._pause(variables)
            self._start_apply(variables)
            return None
        except Cancelled:
            return Finish(Status.CANCELED, "Nothing was changed.")
        except (TerraformError, RenderError) as error:
            return Finish(Status.FAILURE, errors=Redactor(self.deployment.known_secrets).text(str(error)))

    def _take_over_workspace(self) -> None:
        if not clear_leftovers(self.deployment, self.workspace):
            raise EngineError("An earlier run is still changing this resource. Try again when it has ended.")
        if self.workspace.is_short_of_space():
            raise EngineError(
                "The worker's disk is full, so nothing was started. Ask an admin to free space."
            )

    def _nothing_to_destroy(self) -> Finish | None:
        latest = self.deployment.latest_state()
        if latest is None and self.deployment.was_applied:
            raise StateError("The state is missing, so nothing can be destroyed. Restore it from a backup.")
        if latest is None:
            return Finish(Status.SUCCESS, "Nothing was ever applied, so there is nothing to destroy.")
        # Skipping the engine lets a resource go whose credentials never worked.
        state = State.parse(latest.data)
        if not state.outputs() and next(state.instances(), None) is None:
            return Finish(Status.SUCCESS, "The state holds nothing to destroy.")
        return None

    def _set_up(self) -> dict[str, str]:
        start_phase(self.job, "Prepare")
        if not self.deployment.was_applied:
            self._pin_source()
        initialise_if_onboarded(self.deployment, self.engine, self.workspace, self._log)
        deployment, prepared = self.deployment, self.deployment.prepared
        values, secrets = render_inputs(deployment)
        deployment.known_secrets = sorted(secrets.union(deployment.known_secrets))
        deployment.save(update_fields=["known_secrets"])
        inputs = encode_inputs(values, prepared.module)

        revision = f"commit {deployment.commit[:12]}" if deployment.commit else f"content {prepared.snapshot}"
        self._log(f"Using {self.engine.name} on {revision}.")
        if values:
            self._log(f"Setting {', '.join(values)}.")
        if blank := [key for key in deployment.variable_map if key not in values]:
            self._log(f"Leaving out, for lack of a value: {', '.join(blank)}.")
        self._stop_if_cancelled()
        self.workspace.create(prepared.tree, prepared.packages)
        self.workspace.write_tfvars(inputs)
        self._write_state()
        return inputs.environment

    def _pin_source(self) -> None:
        deployment, item, pinned = self.deployment, self.deployment.item, self.deployment.prepared
        if item.refresh_on_order:
            published = fetch_and_prepare(item.source(), item.subdirectory, deployment.engine, self._log)
            record_published(item, published)
            deployment.prepared, deployment.commit = published.prepared, published.commit
        else:
            # The global version may have changed since the item was published.
            deployment.prepared = ensure_prepared(
                pinned.snapshot, pinned.subdirectory, deployment.engine, self._log
            )
        if deployment.prepared != pinned or item.refresh_on_order:
            deployment.save(update_fields=["prepared", "commit"])

    def _write_state(self) -> None:
        """Also over a restored directory, so that a plan made from an older state is refused as stale."""
        state_file = self.workspace.state_file
        if latest := self.deployment.latest_state():
            state_file.write_bytes(latest.data)
        elif not state_file.exists():
            state_file.write_bytes(empty_state(self.engine.version))

    def _plan(self, variables: dict[str, str]) -> None:
        start_phase(self.job, "Plan")
        self._log(f"\x1b[1m$ {self.engine.name} plan\x1b[0m")
        self._complete("plan", variables, is_logged=True)
        plan = read_plan(self._complete("show", variables, is_logged=False), self.deployment.known_secrets)
        self.run.plan = plan.summary
        self.deployment.sensitive_marks |= plan.sensitive_marks
        with self.claim.writing():
            self.run.save(update_fields=["plan"])
            self.deployment.save(update_fields=["sensitive_marks"])

    def _complete(self, command: str, variables: dict[str, str], *, is_logged: bool) -> str:
        process = self.workspace.start(self.engine, command, variables)
        follower = self._follower()
        follower.follow_plain(process, is_logged=is_logged)
        self._stop_if_cancelled()
        if follower.is_overdue:
            raise EngineError(follower.explain_limit())
        if process.exit_code != 0:
            raise EngineError(errors_in(process.output()) or f"`{command}` ended without saying why.")
        return process.output()

    def _pause(self, variables: dict[str, str]) -> Pause:
        run = self.run
        run.stage, run.variables, run.stored_workspace = Run.Stage.PLANNED, variables, self.workspace.store()
        with self.claim.writing():
            run.save(update_fields=["stage", "variables", "stored_workspace"])
        return Pause(self.deployment.timeout, self.deployment.on_timeout)

    def _restore(self) -> dict[str, str]:
        self.workspace.restore(self.run.stored_workspace, self.deployment.prepared.packages)
        self._write_state()
        return self.run.variables

    def _start_apply(self, variables: dict[str, str]) -> None:
        run, deployment, engine = self.run, self.deployment, self.engine
        command = "destroy" if run.is_destroy else "apply"
        self.workspace.owner_file.write_text(str(run.pk))
        # The last moment for a clean cancel. From here on, no worker starts this command again.
        with self.claim.writing():
            self._stop_if_cancelled()
            run.stage, run.hostname = Run.Stage.APPLYING, settings.HOSTNAME
            run.variables = run.stored_workspace = None
            run.save(update_fields=["stage", "hostname", "variables", "stored_workspace"])
            if not deployment.was_applied:
                store_state(deployment, run, self.workspace.state_file.read_bytes(), is_provisional=True)
                deployment.was_applied = True
                deployment.save(update_fields=["was_applied"])
            start_phase(self.job, command.capitalize())
            self._log(f"\x1b[1m$ {engine.name} {command}\x1b[0m")
        self.workspace.start(engine, command, variables)

    def _follower(self) -> Follower:
        return Follower(self.run, self.claim, self.workspace)

    def _stop_if_cancelled(self) -> None:
        if self.claim.is_cancelled():
            raise Cancelled

    def _log(self, text: str) -> None:
        append_log(self.job, text)

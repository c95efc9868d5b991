"""Run `init` on a snapshot once, so that orders can skip it."""

import json
from dataclasses import dataclass

from tfengine.diagnostics import errors_in, strip_colour
from tfengine.engines import Engine
from tfengine.errors import SourceError
from tfengine.generated import last_sorting_path, render
from tfengine.module import Module, read_module
from tfengine.process import Process
from tfengine.sources import pack
from tfengine.workspace import Workspace

INIT_SECONDS = 20 * 60


@dataclass(frozen=True)
class Prepared:
    tree: bytes  # The source with its modules, lock file and backend override, but no providers.
    packages: list[str]  # The locked providers, as paths inside the provider store.
    module: Module
    log: str


def prepare(snapshot: bytes, engine: Engine, workspace: Workspace, *, offline: bool) -> Prepared:
    try:
        workspace.create(snapshot, [])
        module = read_module(workspace.module_directory)
        state_path = workspace.relative(workspace.state_file)
        override = last_sorting_path(workspace.module_directory, "_override.tf")
        override.write_text(render("override.tf.j2", state_path=state_path))
        log = initialise(workspace, engine, offline=offline)
        _verify_backend(workspace, state_path)
        packages = workspace.providers.absorb(workspace.installed_providers)
        tree = pack(workspace.source, skip=lambda path: path.name == ".git")
        return Prepared(tree, packages, module, log)
    finally:
        workspace.remove()


def initialise(workspace: Workspace, engine: Engine, *, offline: bool) -> str:
    process = wait_for_end(workspace.start(engine, "init", {}))
    if process.exit_code != 0 and not offline and _is_about_providers(process.output()):
        config = workspace.providers.registry_config(errors_in(process.output()))
        process = wait_for_end(workspace.start(engine, "init", {}, cli_config=config))
    if process.exit_code != 0:
        raise SourceError(_explain(errors_in(process.output()), engine, offline=offline))
    return process.output()


def wait_for_end(process: Process) -> Process:
    if not process.wait(INIT_SECONDS):
        process.kill()
        process.wait(10)
        raise SourceError(f"`init` did not finish in {INIT_SECONDS // 60} minutes. Check the network.")
    return process


def _is_about_providers(output: str) -> bool:
    text = strip_colour(output)
    signs = ("available provider packages", "Failed to install provider", "resolve provider packages")
    return any(sign in text for sign in signs)


def _explain(error: str, engine: Engine, *, offline: bool) -> str:
    advice = "Mend the source, then save it again."
    if "required_version" in error:
        advice = f"{engine.name} does not meet the source's required_version. Choose a version that does."
    elif "checksum" in error:
        advice = (
            "The source's .terraform.lock.hcl has no checksum for this build of the provider. Add one with "
            "`terraform providers lock`, or take the lock file out of the source."
        )
    elif _is_about_providers(error):
        where = "Terrashelf is offline, so only the mirror was searched. " if offline else ""
        advice = f"{where}Add the missing provider with `terrashelf providers install NAME VERSION`."
    return f"`init` failed. {advice}\n\n{error}"


def _verify_backend(workspace: Workspace, state_path: str) -> None:
    record = workspace.module_directory / ".terraform" / "terraform.tfstate"
    backend = json.loads(record.read_bytes()).get("backend", {}) if record.exists() else {}
    if backend.get("type") != "local" or backend.get("config", {}).get("path") != state_path:
        raise SourceError(
            "The source's own backend could not be replaced, so its state would not be kept here. "
            "Remove the backend block from its override files."
        )

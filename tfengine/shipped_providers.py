"""Providers that a source carries under terraform.d/plugins."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tfengine.errors import EngineError, SourceError
from tfengine.provider_packages import PLATFORM, PREFIX, Release, make_runnable, unpack_package
from tfengine.workspace import Workspace

PLUGINS = "terraform.d/plugins"


def take_shipped(workspace: Workspace) -> list[str]:
    """Move them to the store, so that no order copies them. Returns their packages."""
    packages = []
    for plugins in _plugin_directories(workspace):
        for found, release in list(_releases_in(plugins)):
            try:
                packages += [_store(workspace, found, release, path) for path in release.paths]
            except EngineError as error:
                raise SourceError(f"{found.relative_to(workspace.source)}: {error}") from error
    return packages


def drop_shipped(workspace: Workspace) -> None:
    for plugins in _plugin_directories(workspace):
        shutil.rmtree(plugins, ignore_errors=True)


def misplaced(workspace: Workspace, address: str) -> list[str]:
    """The source's files that look like this provider, and are not where Terraform looks."""
    directories = _plugin_directories(workspace)
    usable = {
        found for plugins in directories for found, one in _releases_in(plugins) if one.address == address
    }
    return [
        str(path.relative_to(workspace.source))
        for path in sorted(workspace.source.rglob(f"{PREFIX}{address.rpartition('/')[2]}*"))
        if path.is_file() and not usable.intersection([path, path.parent])
    ]


def _plugin_directories(workspace: Workspace) -> list[Path]:
    return list(dict.fromkeys([workspace.module_directory / PLUGINS, workspace.source / PLUGINS]))


def _releases_in(plugins: Path) -> Iterator[tuple[Path, Release]]:
    unpacked = ((path, path.parent.name) for path in plugins.glob(f"*/*/*/*/{PLATFORM}/"))
    packed = ((path, path.name.split("_")[1]) for path in plugins.glob(f"*/*/*/{PREFIX}*_*_{PLATFORM}.zip"))
    for path, version in sorted([*unpacked, *packed]):
        with suppress(EngineError):
            yield path, Release.parse("/".join(path.relative_to(plugins).parts[:3]), version)


def _store(workspace: Workspace, found: Path, release: Release, path: str) -> str:
    with workspace.providers.staging() as staged:
        if found.is_dir():
            shutil.copytree(found, staged)
            # A zip made on Windows, or a git checkout from there, has lost the executable bit.
            make_runnable(staged, release)
        else:
            with found.open("rb") as file:
                unpack_package(file, release, staged)
        return workspace.providers.add_shipped(staged, path)

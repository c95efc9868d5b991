"""This instance's engines and providers."""

from collections.abc import Callable
from pathlib import Path

from django.conf import settings

from common.models import SiteSettings
from tfengine.engines import (
    Engine,
    adopt_engine_from_path,
    find_engine,
    installed_engines,
    point_default_link,
)
from tfengine.errors import EngineError
from tfengine.install import install_engine, install_provider
from tfengine.providers import ProviderStore
from tfengine.sandbox import Sandbox
from tfengine.workspace import Workspace

FIRST_ENGINE = ("opentofu", "1.11.5")


def provider_store() -> ProviderStore:
    return ProviderStore(settings.PROVIDER_DIRECTORY)


def sandbox() -> Sandbox:
    database = settings.DATABASES["default"]
    files = [database["NAME"]] if "sqlite" in str(database["ENGINE"]) else []
    private = [
        settings.HOME,
        settings.WORK_DIRECTORY,
        *(Path(f"{name}{end}") for name in files for end in ("", "-wal")),
    ]
    return Sandbox(tuple(settings.READABLE_PATHS), tuple(settings.WRITABLE_PATHS), tuple(private))


def workspace_named(name: str, subdirectory: str) -> Workspace:
    return Workspace(settings.WORK_DIRECTORY / name, subdirectory, provider_store(), sandbox())


def ensure_provider(name: str, version: str, report: Callable[[str], None]) -> None:
    if not provider_store().holds(name, version):
        report(f"Installing the {name} provider {version} ...")
        install_provider(provider_store(), name, version)


def engine_names() -> list[str]:
    return installed_engines(settings.ENGINE_DIRECTORY)


def engine_named(name: str) -> Engine:
    if not name:
        raise EngineError("No global Terraform version is set. Choose one in Miscellaneous Settings.")
    return find_engine(settings.ENGINE_DIRECTORY, name)


def set_default_engine(name: str) -> None:
    engine_named(name)
    SiteSettings.objects.filter(pk=SiteSettings.load().pk).update(default_engine=name)
    point_default_link(settings.ENGINE_DIRECTORY, name)


def ensure_default_engine(report: Callable[[str], None]) -> str:
    """A new instance takes an engine from its directory, else from PATH, else installs OpenTofu."""
    if name := SiteSettings.load().default_engine:
        return name
    directory = settings.ENGINE_DIRECTORY
    name = next(filter(_is_usable, engine_names()), "") or adopt_engine_from_path(directory) or ""
    if not name:
        report(f"No Terraform or OpenTofu was found. Installing OpenTofu {FIRST_ENGINE[1]} ...")
        try:
            name = install_engine(directory, *FIRST_ENGINE)
        except EngineError as error:
            raise EngineError(
                f"{error}\nTo supply an engine yourself, put `terraform` or `tofu` on PATH, or copy one into "
                f"{directory} under a name such as terraform_1.9.8. Then run this again."
            ) from error
    set_default_engine(name)
    return name


def _is_usable(name: str) -> bool:
    try:
        engine_named(name)
    except EngineError:
        return False
    return True

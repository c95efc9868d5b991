"""The provider store. Each provider lives here once; working directories only link to it."""

import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tfengine.generated import render

# Terraform and OpenTofu resolve `hashicorp/random` under different hosts.
PUBLIC_HOSTS = ("registry.terraform.io", "registry.opentofu.org")
_PACKAGE = "*/*/*/*/*"  # host/namespace/type/version/platform


@dataclass(frozen=True)
class ProviderStore:
    root: Path

    @property
    def mirror(self) -> Path:
        """What admins installed."""
        return self.root / "mirror"

    @property
    def downloads(self) -> Path:
        """What `init` fetched from registries. Kept apart: the same version may have other bytes."""
        return self.root / "downloads"

    def mirrored(self) -> list[tuple[str, str]]:
        """Each (address, version) in the mirror."""
        packages = (path.relative_to(self.mirror).parts for path in self.mirror.glob(_PACKAGE))
        return sorted({("/".join(parts[:3]), parts[3]) for parts in packages})

    def holds(self, name: str, version: str) -> bool:
        return any(address.endswith(f"/{name}") and held == version for address, held in self.mirrored())

    def add_public(self, package: Path, relative: Path) -> None:
        """Put a package in the mirror under both public hosts, stored once."""
        first, second = (self.mirror.joinpath(host, *relative.parts[1:]) for host in PUBLIC_HOSTS)
        self._place(package, first, link=False)
        self._place(first, second, link=True)

    def mirror_only_config(self) -> str:
        return self._config([self.mirror, self.downloads], allow_registries=False)

    def registry_config(self, init_error: str) -> str:
        """Let registries supply what the mirror lacks, and the public providers that failed from it."""
        held = sorted({address for address, _ in self.mirrored()})
        named = {"/".join(path.split("/")[-2:]) for path in re.findall(r"[\w.-]+(?:/[\w-]+)+", init_error)}
        failed = [
            address
            for address in held
            if address.startswith(PUBLIC_HOSTS) and address.split("/", 1)[1] in named
        ]
        kept = [address for address in held if address not in failed]
        return self._config([self.mirror], allow_registries=True, from_registry=failed, from_mirror=kept)

    def absorb(self, installed: Path) -> list[str]:
        """Take over what `init` put in `.terraform/providers`. Returns paths inside the store."""
        stored = []
        for package in sorted(installed.glob(_PACKAGE)):
            if not package.is_dir():
                continue  # OpenTofu leaves a lock file beside each package.
            if package.is_symlink():
                target = package.readlink()
            else:
                target = self.downloads / package.relative_to(installed)
                self._place(package, target, link=False)
            stored.append(target.relative_to(self.root.resolve() if package.is_symlink() else self.root))
        shutil.rmtree(installed, ignore_errors=True)
        return [path.as_posix() for path in stored]

    def missing(self, packages: list[str]) -> list[str]:
        return [package for package in packages if not (self.root / package).is_dir()]

    def link(self, packages: list[str], installed: Path) -> None:
        for package in packages:
            link = installed / package.split("/", 1)[1]
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(self.root / package)

    def _config(
        self,
        mirrors: list[Path],
        *,
        allow_registries: bool,
        from_registry: list[str] | None = None,
        from_mirror: list[str] | None = None,
    ) -> str:
        for mirror in mirrors:
            mirror.mkdir(parents=True, exist_ok=True)
        return render(
            "cli.tfrc.j2",
            mirrors=[str(mirror.resolve()) for mirror in mirrors],
            allow_registries=allow_registries,
            from_registry=from_registry or [],
            from_mirror=from_mirror or [],
        )

    def _place(self, package: Path, target: Path, *, link: bool) -> None:
        """A package appears whole or not at all, and one that runs may be reading is never replaced."""
        if target.exists():
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.root, prefix=".new-") as staging:
            staged = Path(staging) / "package"
            shutil.copytree(package, staged, copy_function=os.link if link else shutil.copy)
            try:
                staged.rename(target)
            except OSError:
                if not target.exists():
                    raise

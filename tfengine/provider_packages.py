"""A provider's address, and the package that Terraform expects to find there."""

import hashlib
import platform
import re
import shutil
import sys
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from tfengine.errors import EngineError

# Terraform and OpenTofu resolve `hashicorp/random` under different hosts.
PUBLIC_HOSTS = ("registry.terraform.io", "registry.opentofu.org")
_MACHINE = platform.machine().lower()
PLATFORM = f"{sys.platform}_{ {'x86_64': 'amd64', 'aarch64': 'arm64'}.get(_MACHINE, _MACHINE) }"
PREFIX = "terraform-provider-"
LARGEST_PACKAGE = 2_000_000_000
MOST_FILES = 10_000

_NAME = r"[a-z0-9]+(?:-[a-z0-9]+)*"
_LABEL = r"[a-z0-9]+(?:-+[a-z0-9]+)*"
_ADDRESS = re.compile(rf"(?:({_LABEL}(?:\.{_LABEL})*(?::\d{{1,5}})?)/)?({_NAME})/({_NAME})")
_NUMBER = r"(?:0|[1-9][0-9]{0,8})"
_VERSION = re.compile(rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-[0-9A-Za-z][0-9A-Za-z.-]{{0,30}})?")
_ELF_MACHINES = {3: "386", 21: "ppc64le", 22: "s390x", 40: "arm", 62: "amd64", 183: "arm64", 243: "riscv64"}


@dataclass(frozen=True, order=True)
class Release:
    """One version of one provider. A public one is named under Terraform's host."""

    address: str
    version: str

    @classmethod
    def parse(cls, address: str, version: str) -> "Release":
        found = _ADDRESS.fullmatch(address.strip().lower()) if len(address) <= 200 else None
        if not found:
            raise EngineError(
                f"{address[:200]!r} is not a provider's address. Give HOST/NAMESPACE/TYPE as in "
                "required_providers, such as local.providers/local/name, in letters, digits and dashes."
            )
        host, namespace, kind = found.groups()
        if kind.startswith("terraform-"):
            raise EngineError(f"Terraform refuses the type {kind}. Leave {PREFIX} out of the address.")
        version = version.strip().removeprefix("v")
        if not _VERSION.fullmatch(version):
            raise EngineError(f"{version[:50]!r} is not a provider's version. Give one such as 1.0.0.")
        return cls(
            f"{PUBLIC_HOSTS[0] if host in (None, *PUBLIC_HOSTS) else host}/{namespace}/{kind}", version
        )

    def __str__(self) -> str:
        return f"{self.short_address} {self.version}"

    @property
    def short_address(self) -> str:
        return self.address.removeprefix(f"{PUBLIC_HOSTS[0]}/")

    @property
    def is_public(self) -> bool:
        return self.address != self.short_address

    @property
    def type(self) -> str:
        return self.address.rpartition("/")[2]

    @property
    def addresses(self) -> list[str]:
        return [f"{host}/{self.short_address}" for host in PUBLIC_HOSTS] if self.is_public else [self.address]

    @property
    def paths(self) -> list[str]:
        """Where its package belongs in a mirror."""
        return [f"{address}/{self.version}/{PLATFORM}" for address in self.addresses]

    @property
    def program_name(self) -> str:
        return f"{PREFIX}{self.type}_v{self.version}"


def unpack_package(file: IO[bytes], release: Release, package: Path) -> None:
    """Make the directory `package` from a binary or a release zip."""
    _check_size(file.seek(0, 2), 1)
    file.seek(0)
    is_zip = file.read(2) == b"PK"
    file.seek(0)
    package.mkdir()
    if is_zip:
        _unzip(file, package)
    else:
        with (package / release.program_name).open("wb") as program:
            shutil.copyfileobj(file, program)
    make_runnable(package, release)


def make_runnable(package: Path, release: Release) -> None:
    """Names are kept where Terraform accepts them, since a lock file's checksum covers them."""
    program = program_in(package)
    _check_platform(program)
    program.chmod(0o755)
    if not re.fullmatch(rf"{PREFIX}{release.type}([_.].*)?", program.name):
        program.rename(package / release.program_name)


def program_in(package: Path) -> Path:
    programs = sorted(path for path in package.glob(f"{PREFIX}*") if path.is_file())
    if not programs:
        raise EngineError(f"There is no file named {PREFIX}NAME in it. Give the provider's binary itself.")
    return programs[0]


def digest_of(package: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for path in package.rglob("*") if path.is_file()):
        with path.open("rb") as file:
            digest.update(bytes(path.relative_to(package)) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _unzip(file: IO[bytes], package: Path) -> None:
    try:
        with zipfile.ZipFile(file) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()), len(archive.infolist()))
            members = {PurePosixPath(one.filename): one for one in archive.infolist() if not one.is_dir()}
            folders = {path.parent for path in members if path.name.startswith(PREFIX)}
            if len(folders) > 1:
                raise EngineError(f"The zip holds several builds. Give only the one for {PLATFORM}.")
            # Zipping a folder puts the files one level down.
            folder = next(iter(folders), PurePosixPath())
            for path, member in members.items():
                if path.is_relative_to(folder) and not {"__MACOSX", ".DS_Store"}.intersection(path.parts):
                    member.filename = str(path.relative_to(folder))
                    archive.extract(member, package)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise EngineError("The zip is damaged, cut short or encrypted. Download it again.") from error


def _check_size(size: int, files: int) -> None:
    if size > LARGEST_PACKAGE or files > MOST_FILES:
        raise EngineError(
            f"A provider can be at most {LARGEST_PACKAGE // 10**9} GB, in {MOST_FILES:,} files."
        )


def _check_platform(program: Path) -> None:
    with program.open("rb") as file:
        header = file.read(20)
    if header.startswith(b"#!"):
        return
    if header.startswith(b"\x7fELF"):
        machine = int.from_bytes(header[18:20], "big" if header[5:6] == b"\x02" else "little")
        system = "freebsd" if header[7:8] == b"\x09" else "linux"
        built_for = f"{system}_{_ELF_MACHINES.get(machine, 'unknown')}"
    elif header.startswith(b"\xcf\xfa\xed\xfe"):
        built_for = "darwin_arm64" if header[4:5] == b"\x0c" else "darwin_amd64"
    elif header.startswith(b"MZ"):
        built_for = "Windows"
    else:
        raise EngineError("This file is not a program. Give the provider's binary, or its release zip.")
    if built_for != PLATFORM:
        system, _, architecture = PLATFORM.partition("_")
        raise EngineError(
            f"This provider was built for {built_for}, and this machine is {PLATFORM}. "
            f"Give that release, or build it with GOOS={system} GOARCH={architecture}."
        )

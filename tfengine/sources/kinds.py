"""The places that Terraform code comes from, and what fetching one gives."""

from dataclasses import dataclass, field
from pathlib import Path

from tfengine.sources.credentials import Credentials


@dataclass(frozen=True)
class DirectorySource:
    path: Path


@dataclass(frozen=True)
class ZipSource:
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class ZipUrlSource:
    url: str
    credentials: Credentials | None = None


@dataclass(frozen=True)
class GitSource:
    url: str
    ref: str = ""  # A branch, tag or commit; blank for the remote's default branch.
    credentials: Credentials | None = None


Source = DirectorySource | ZipSource | ZipUrlSource | GitSource


@dataclass(frozen=True)
class Fetched:
    archive: bytes = field(repr=False)  # A gzipped tar of the whole tree.
    digest: str  # SHA-256 of the content, whichever kind of source it came from.
    commit: str = ""
    warnings: tuple[str, ...] = ()  # For whoever publishes it.

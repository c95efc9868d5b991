"""The backup's format. Later releases must go on reading every format that was ever written."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

from pydantic import BaseModel, field_validator

from common.errors import Refused

FORMAT = 1
MANIFEST = "terrashelf-backup.json"
TOOL_DIRECTORIES = {"engines": "bin", "providers": "providers"}
MARKERS = ("demo-loaded",)


class Table(BaseModel):
    model: str
    columns: list[str]
    rows: int

    @property
    def member(self) -> str:
        return self.member_of(self.model)

    @staticmethod
    def member_of(model: str) -> str:
        return f"tables/{model}.jsonl"


class StoredFile(BaseModel):
    """One content, and every path in the home that has it."""

    paths: list[str]
    is_executable: bool

    @property
    def member(self) -> str:
        return f"files/{self.paths[0]}"

    @field_validator("paths")
    @classmethod
    def stay_inside_the_home(cls, paths: list[str]) -> list[str]:
        for parts in (PurePosixPath(path).parts for path in paths or [""]):
            if not parts or parts[0] not in (*TOOL_DIRECTORIES.values(), *MARKERS) or ".." in parts:
                raise ValueError("not a path that a backup holds")
        return paths


class Keys(BaseModel):
    encryption: list[str]
    signing: str


class Manifest(BaseModel):
    format: int
    release: str
    created: datetime
    migrations: list[tuple[str, str]]
    tables: list[Table]
    files: list[StoredFile]
    keys: Keys | None


def is_backup(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return MANIFEST in archive.namelist()
    except BadZipFile:
        return False


def newer_release(path: Path) -> Refused:
    return Refused(f"{path} was made by a newer release of Terrashelf. Upgrade, then restore it.")


@contextmanager
def open_backup(path: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """Yields only after the whole file has been read and found sound."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}.") from error
    with file:
        foreign = Refused(f"{path} is not a Terrashelf backup. Give a file that `terrashelf backup` made.")
        if file.read(2) != b"PK":
            raise foreign
        try:
            archive = ZipFile(file)
            if MANIFEST not in archive.namelist():
                raise foreign
            fields = json.loads(archive.read(MANIFEST))
            if fields["format"] > FORMAT:
                raise newer_release(path)
            manifest = Manifest.model_validate(fields)
            members = {table.member for table in manifest.tables} | {each.member for each in manifest.files}
            if members.difference(archive.namelist()) or archive.testzip():
                raise BadZipFile
        # zipfile reports a damaged header in many ways.
        except (
            BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            RuntimeError,
            ValueError,
            KeyError,
            TypeError,
        ) as error:
            raise Refused(f"{path} is damaged or cut short. Copy it again, or use another backup.") from error
        yield archive, manifest

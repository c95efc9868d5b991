"""The folder of a source in which Terraform runs."""

import posixpath
from collections.abc import Iterable
from pathlib import Path

from tfengine.errors import SourceError
from tfengine.sources.tree import Entry, climbs_out, real_path

TERRAFORM_SUFFIXES = (".tf", ".tf.json", ".tofu", ".tofu.json")
MAX_SUGGESTIONS = 10


def normalize_subdirectory(text: str) -> str:
    """Return a relative path with forward slashes, or "" for the root."""
    parts = [part.strip() for part in text.replace("\\", "/").split("/")]
    path = posixpath.normpath("/".join(part for part in parts if part))
    if climbs_out(path):
        raise SourceError(
            f"The subdirectory '{text.strip()}' leaves the source's tree. "
            "Give a folder inside the source, such as envs/prod."
        )
    if "\0" in path:
        raise SourceError("The subdirectory has a null character in it. Type it again.")
    return "" if path == "." else path


def is_terraform_file(path: Path) -> bool:
    # Terraform passes over hidden files, such as the ._main.tf that macOS leaves behind.
    return path.name.endswith(TERRAFORM_SUFFIXES) and not path.name.startswith(".") and path.is_file()


def has_terraform_files(folder: Path) -> bool:
    return folder.is_dir() and any(is_terraform_file(path) for path in folder.iterdir())


def check_subdirectory(root: Path, subdirectory: str, entries: list[Entry]) -> None:
    """Refuse unless the entries give Terraform something to run in the subdirectory."""
    folder = real_path(root / subdirectory)
    terraform_files = [entry for entry in entries if is_terraform_file(entry.location)]
    if any(entry.location.parent == folder for entry in terraform_files):
        return
    kinds = ", ".join(TERRAFORM_SUFFIXES)
    if not subdirectory:
        cause = f"There is no Terraform file ({kinds}) at the root of the source."
    elif any(entry.is_directory and entry.location == folder for entry in entries):
        cause = f"There is no Terraform file ({kinds}) in the subdirectory '{subdirectory}'."
    else:
        cause = f"The source has no subdirectory '{subdirectory}'."
    raise SourceError(f"{cause} {_advice(terraform_files)}")


def _advice(terraform_files: Iterable[Entry]) -> str:
    folders = sorted({entry.path.parent for entry in terraform_files}, key=lambda p: (len(p.parts), p))
    if not folders:
        return "No other folder has a Terraform file either. Check that this is the right source."
    names = [str(folder) if folder.parts else "the root (leave it blank)" for folder in folders]
    return f"Set the subdirectory to a folder that has Terraform files: {abridged(names)}."


def abridged(names: list[str]) -> str:
    shown = ", ".join(names[:MAX_SUGGESTIONS])
    hidden = len(names) - MAX_SUGGESTIONS
    return f"{shown} and {hidden} more" if hidden > 0 else shown

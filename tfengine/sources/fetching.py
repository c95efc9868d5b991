"""The one entry point for every kind of source."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import assert_never

from tfengine.errors import SourceError
from tfengine.sources.kinds import DirectorySource, Fetched, GitSource, Source, ZipSource, ZipUrlSource
from tfengine.sources.limits import Budget, Limits
from tfengine.sources.snapshot import take_snapshot
from tfengine.sources.subdirectory import normalize_subdirectory
from tfengine.sources.urls import check_url
from tfengine.sources.zips import extract_zip

DEFAULT_LIMITS = Limits()


def fetch(source: Source, subdirectory: str = "", *, limits: Limits = DEFAULT_LIMITS) -> Fetched:
    """Snapshot the whole tree, having checked that Terraform has something to run in the subdirectory."""
    subdirectory = normalize_subdirectory(subdirectory)
    try:
        with TemporaryDirectory(prefix="terrashelf-source-") as scratch:
            return _fetch(source, subdirectory, Path(scratch).resolve(), Budget(limits))
    except OSError as error:
        raise SourceError(
            f"The source could not be copied: {error}. Check the file's name and permissions, "
            "and that the server's disk has room."
        ) from error


def _fetch(source: Source, subdirectory: str, scratch: Path, budget: Budget) -> Fetched:
    # httpx and GitPython are slow to import, so only the sources that need them pay for it.
    commit = ""
    match source:
        case DirectorySource():
            root = _existing_directory(source.path)
        case ZipSource():
            root = extract_zip(source.data, scratch, subdirectory, budget)
        case ZipUrlSource():
            from tfengine.sources.downloads import download

            data = download(check_url(source.url), source.credentials, budget)
            root = extract_zip(data, scratch, subdirectory, budget)
        case GitSource():
            from tfengine.sources.checkouts import check_out

            root, commit = check_out(source, scratch, budget)
        case _:
            assert_never(source)
    return take_snapshot(root, subdirectory, budget, commit)


def _existing_directory(path: Path) -> Path:
    if not path.is_dir():
        problem = "is not a directory" if path.exists() else "does not exist"
        raise SourceError(f"'{path}' {problem} on the server. Give a directory that every worker can read.")
    return path

"""Turn a directory, a zip or a git repository into an immutable snapshot, named by its content."""

from tfengine.sources.credentials import Credentials
from tfengine.sources.fetching import fetch
from tfengine.sources.kinds import DirectorySource, Fetched, GitSource, Source, ZipSource, ZipUrlSource
from tfengine.sources.limits import Limits
from tfengine.sources.subdirectory import normalize_subdirectory
from tfengine.sources.tarballs import pack, unpack
from tfengine.sources.urls import check_url

__all__ = [
    "Credentials",
    "DirectorySource",
    "Fetched",
    "GitSource",
    "Limits",
    "Source",
    "ZipSource",
    "ZipUrlSource",
    "check_url",
    "fetch",
    "normalize_subdirectory",
    "pack",
    "unpack",
]

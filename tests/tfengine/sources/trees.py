"""Building zips, and reading back what was fetched."""

import io
import stat
import tarfile
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import pytest

from tests.servers import Executable, Files, Link
from tfengine.errors import SourceError
from tfengine.sources import Fetched, Limits, Source, fetch

TOKEN = "ab/c@d:e"
AUTH = ("deploy", TOKEN)
MAIN = {"main.tf": "# main"}


def make_zip(files: Files, *, windows: bool = False, compression: int = ZIP_DEFLATED) -> bytes:
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            mode, data = stat.S_IFREG | 0o644, content
            if isinstance(content, Executable):
                mode, data = stat.S_IFREG | 0o755, content.content
            elif isinstance(content, Link):
                mode, data = stat.S_IFLNK | 0o777, content.target
            member = ZipInfo(name)
            member.create_system, member.external_attr = (0, 0x20) if windows else (3, mode << 16)
            archive.writestr(member, data, compression)
    return buffer.getvalue()


def files_in(fetched: Fetched) -> Files:
    files = {}
    with tarfile.open(fileobj=io.BytesIO(fetched.archive)) as tar:
        for member in tar:
            if member.issym():
                files[member.name] = Link(member.linkname)
            elif member.isfile():
                text = tar.extractfile(member).read().decode()
                files[member.name] = Executable(text) if member.mode & stat.S_IXUSR else text
    return files


def refusal(source: Source, subdirectory: str = "", **limits: float) -> str:
    with pytest.raises(SourceError) as caught:
        fetch(source, subdirectory, limits=Limits(**limits))
    return str(caught.value)

"""Extracting zips as GitHub, macOS and Windows make them."""

import io
import re
import shutil
import stat
import tarfile
import zlib
from contextlib import suppress
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from tfengine.errors import SourceError
from tfengine.sources.limits import Budget, Tally
from tfengine.sources.subdirectory import has_terraform_files
from tfengine.sources.tree import checked_path, is_excluded, leaves_the_tree, real_path

ENCRYPTED_FLAG = 0x1
UTF8_FLAG = 0x800
SYSTEMS_WITH_MODES = {3, 19}  # Unix and macOS, as the zip format numbers them.
MAX_LINK_BYTES = 4096
# What zipfile raises for bad offsets, checksums and streams, and the file system for clashing names.
DAMAGE = (
    BadZipFile,
    EOFError,
    FileExistsError,
    IsADirectoryError,
    NotADirectoryError,
    NotImplementedError,
    OverflowError,
    ValueError,
    zlib.error,
)
OTHER_FORMATS = {
    rb"\x1f\x8b": "a gzip file, such as a .tar.gz",
    rb"(?s).{257}ustar": "a tar file",
    rb"7z\xbc\xaf": "a 7z file",
    rb"Rar!": "a RAR file",
    rb"\Z": "empty",
}
WEB_PAGE = re.compile(rb"<!doctype html|<html", re.IGNORECASE)


def extract_zip(data: bytes, destination: Path, subdirectory: str, budget: Budget) -> Path:
    """Extract into an empty directory, and return the root to which the subdirectory is relative."""
    budget.check_download(len(data))
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            for path, member in _checked_members(archive, budget):
                budget.check_time()
                _extract_member(archive, member, destination / path)
    except DAMAGE as error:
        raise SourceError(_why_unreadable(data)) from error
    return _root(destination, subdirectory)


def zip_snapshot(snapshot: bytes) -> bytes:
    """A zip that gives the same snapshot again."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=io.BytesIO(snapshot)) as tar, ZipFile(buffer, "w") as archive:
        for entry in tar:
            # In a wrapping folder, so that a tree with one folder of its own keeps it.
            member = ZipInfo(f"source/{entry.name}{'/' if entry.isdir() else ''}")
            member.external_attr = (entry.mode | (stat.S_IFLNK if entry.issym() else 0)) << 16
            file = tar.extractfile(entry) if entry.isfile() else None
            archive.writestr(member, file.read() if file else entry.linkname, ZIP_DEFLATED)
    return buffer.getvalue()


def _why_unreadable(data: bytes) -> str:
    if data.startswith(b"PK"):
        return "The zip is damaged or incomplete. Create or download it again."
    for signature, name in OTHER_FORMATS.items():
        if re.match(signature, data):
            return f"The file is not a zip: it is {name}. Put the Terraform code in a .zip file."
    if WEB_PAGE.search(data[:2048]):
        return (
            "The file is not a zip: it is an HTML page, perhaps a sign-in page. "
            "Use the direct link to the zip, with a Connection Info if it is private."
        )
    return "The file is not a zip. Put the Terraform code in a .zip file."


def _checked_members(archive: ZipFile, budget: Budget) -> list[tuple[PurePosixPath, ZipInfo]]:
    """Check every member before writing any. zipfile never yields more than a member's stated size."""
    tally = Tally(budget)
    members = []
    for member in archive.infolist():
        path = _path(member)
        if path.parts and not is_excluded(path):
            _check_readable(member)
            tally.add(path, member.file_size)
            members.append((path, member))
    return members


def _path(member: ZipInfo) -> PurePosixPath:
    name = member.filename
    if not member.flag_bits & UTF8_FLAG:
        # The format then says code page 437, as Windows writes. macOS and Linux write UTF-8 all the same.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    name = name.replace("\\", "/")
    if re.match(r"[A-Za-z]:/", name):
        raise leaves_the_tree(name)
    # Dropbox and some Java tools list the root itself.
    return PurePosixPath() if name == "/" else checked_path(name)


def _check_readable(member: ZipInfo) -> None:
    if member.flag_bits & ENCRYPTED_FLAG:
        raise SourceError("The zip is encrypted. Create it again without a password.")
    # zipfile also reads bzip2 and LZMA, but with no bound on the memory that one read takes.
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise SourceError(
            f"'{member.filename}' uses an unsupported compression method. "
            "Create the zip again with the standard method, Deflate."
        )


def _extract_member(archive: ZipFile, member: ZipInfo, target: Path) -> None:
    if real_path(target) != target:
        raise SourceError(
            f"The entry '{member.filename}' would be written through a link, and so could leave the "
            "source's tree. Create the zip again without that link."
        )
    mode = member.external_attr >> 16 if member.create_system in SYSTEMS_WITH_MODES else 0
    target.parent.mkdir(parents=True, exist_ok=True)
    if member.filename.endswith(("/", "\\")) or stat.S_ISDIR(mode):
        target.mkdir(exist_ok=True)
        return
    with archive.open(member) as content:
        if stat.S_ISLNK(mode):
            target.symlink_to(content.read(MAX_LINK_BYTES).decode())
            return
        with target.open("wb") as file:
            shutil.copyfileobj(content, file)
    is_executable = mode & stat.S_IXUSR if stat.S_IMODE(mode) else _is_script(target)
    target.chmod(0o755 if is_executable else 0o644)


def _is_script(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"#!"


def _root(extracted: Path, subdirectory: str) -> Path:
    """Drop a single wrapping folder, unless the subdirectory is spelt with it."""
    children = list(extracted.iterdir())
    if len(children) != 1 or children[0].is_symlink() or not children[0].is_dir():
        return extracted
    wrapper = children[0]
    names_wrapper = subdirectory.partition("/")[0] == wrapper.name
    return extracted if names_wrapper and not has_terraform_files(wrapper / subdirectory) else wrapper

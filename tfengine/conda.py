"""Unpack a conda-forge package, in a process of its own.

Rattler's threads go on using the interpreter for a moment after a call has returned. If Python is
shutting down by then, it aborts or segfaults. So no process but this one loads rattler, and this one
leaves without shutting Python down.
"""

import asyncio
import os
import subprocess
import sys
import tempfile
from pathlib import Path


class UnpackError(Exception):
    pass


def unpack(spec: str, prefix: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="terrashelf-download-") as cache:
        command = [sys.executable, "-P", __file__, spec, str(prefix), cache]
        done = subprocess.run(command, stderr=subprocess.PIPE, text=True, errors="replace", check=False)
    if done.returncode:
        raise UnpackError(done.stderr.strip() or f"the download ended with status {done.returncode}")


async def _install(spec: str, prefix: Path, cache: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    records = await solve(
        ["conda-forge"],
        [spec],
        gateway=Gateway(cache_dir=cache / "index"),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, prefix, cache_dir=cache / "packages", show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(_install(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])))
    except Exception as error:  # rattler's errors share no base class.
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)

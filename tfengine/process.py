"""The worker's side of a supervised command."""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tfengine import supervisor
from tfengine.sandbox import Sandbox

_READ_SIZE = 1 << 20


@dataclass(frozen=True)
class Process:
    directory: Path

    def start(self, command: list[str], *, cwd: Path, environment: dict[str, str], sandbox: Sandbox) -> None:
        shutil.rmtree(self.directory, ignore_errors=True)
        self.directory.mkdir(parents=True)
        (self.directory / supervisor.OUTPUT).touch()
        # Not in the working directory: providers put sockets here, whose paths must be short.
        scratch = tempfile.mkdtemp(prefix="ts-")
        sandbox = sandbox.allowing(readable=[Path(command[0])], writable=[Path(scratch)])
        with (self.directory / supervisor.LOCK).open("w") as lock, sandbox.ruleset() as ruleset:
            # The supervisor and the engine inherit the lock, so it is held exactly while either lives.
            fcntl.flock(lock, fcntl.LOCK_EX)
            descriptors = [lock.fileno(), supervisor.NO_RULESET if ruleset is None else ruleset]
            launcher = [sys.executable, "-I", "-S", supervisor.__file__]
            child = subprocess.Popen(
                [*launcher, str(self.directory), *map(str, descriptors), scratch, *command],
                cwd=cwd,
                env={**environment, "TMPDIR": scratch},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[descriptor for descriptor in descriptors if descriptor >= 0],
                start_new_session=True,
                umask=0o077,
            )
        threading.Thread(target=child.wait, daemon=True).start()  # Leaves no zombie.

    @property
    def exit_code(self) -> int | None:
        """None while it runs, and for ever if its supervisor was killed."""
        try:
            return int((self.directory / supervisor.EXIT_CODE).readlink().name)
        except FileNotFoundError:
            return None

    @property
    def is_running(self) -> bool:
        return self.exit_code is None and _is_locked(self.directory / supervisor.LOCK)

    def wait(self, timeout: float) -> bool:
        """True once the command has ended."""
        deadline = time.monotonic() + timeout
        while self.is_running:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.01)
        return True

    def stop(self) -> None:
        """Ask for one SIGTERM, however often this is called."""
        (self.directory / supervisor.STOP).touch()
        if engine_id := self._unsupervised_engine():
            supervisor.terminate_once(self.directory, engine_id)

    def kill(self) -> None:
        self.stop()
        (self.directory / supervisor.KILL).touch()
        if engine_id := self._unsupervised_engine():
            with suppress(ProcessLookupError):
                os.killpg(engine_id, signal.SIGKILL)

    def _unsupervised_engine(self) -> int | None:
        link = self.directory / supervisor.ENGINE_ID
        if (
            link.is_symlink()
            and not _is_locked(self.directory / supervisor.SUPERVISOR_LOCK)
            and self.is_running
        ):
            return int(link.readlink().name)
        return None

    def read(self, offset: int, *, to_end: bool) -> bytes:
        """About a megabyte of whole lines from `offset`; with `to_end`, an unfinished last line too."""
        try:
            with (self.directory / supervisor.OUTPUT).open("rb") as output:
                output.seek(offset)
                data = output.read(_READ_SIZE) + output.readline()
        except FileNotFoundError:
            return b""
        return data if to_end else data[: data.rfind(b"\n") + 1]

    def output(self) -> str:
        return (self.directory / supervisor.OUTPUT).read_text(encoding="utf-8", errors="replace")


def _is_locked(path: Path) -> bool:
    try:
        with path.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False

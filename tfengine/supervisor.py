"""Owns one engine command, so that the command outlives the worker that asked for it.

Run as a script: supervisor.py DIRECTORY LOCK_FD RULESET_FD SCRATCH PROGRAM [ARGUMENT ...]. It starts for
every command, so it imports only the standard library. Requests and results are files in DIRECTORY,
which any later worker on this host can use.
"""

import ctypes
import fcntl
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

OUTPUT, EXIT_CODE, LOCK, STOP, KILL = "output", "exit-code", "lock", "stop", "kill"
ENGINE_ID, SUPERVISOR_LOCK, SIGNALLED = "engine-id", "supervisor-lock", "signalled"
NO_RULESET = -1
_SET_NO_NEW_PRIVILEGES, _LANDLOCK_RESTRICT_SELF = 38, 446


def confine(ruleset: int | None) -> Callable[[], None] | None:
    """A `preexec_fn` that puts the child under a ruleset from `Sandbox.ruleset`."""
    if ruleset is None or ruleset == NO_RULESET:
        return None
    libc, zero = ctypes.CDLL(None, use_errno=True), ctypes.c_long(0)
    prctl, syscall = libc.prctl, libc.syscall

    def restrict() -> None:
        if prctl(_SET_NO_NEW_PRIVILEGES, ctypes.c_long(1), zero, zero, zero) or syscall(
            ctypes.c_long(_LANDLOCK_RESTRICT_SELF), ctypes.c_long(ruleset), zero
        ):
            raise OSError(ctypes.get_errno(), "Landlock")

    return restrict


def terminate_once(directory: Path, engine_id: int) -> None:
    """A second SIGTERM would make the engine quit without saving its state."""
    with suppress(FileExistsError, ProcessLookupError):
        (directory / SIGNALLED).touch(exist_ok=False)
        os.kill(engine_id, signal.SIGTERM)


def _obey_requests(directory: Path, engine: subprocess.Popen[bytes], signalled: threading.Event) -> None:
    while not (directory / STOP).exists() and not signalled.wait(0.1):
        pass
    terminate_once(directory, engine.pid)
    while not (directory / KILL).exists():
        time.sleep(0.1)
    with suppress(ProcessLookupError):
        os.killpg(engine.pid, signal.SIGKILL)


def _supervise(directory: Path, lock: int, ruleset: int, command: list[str]) -> int:
    signalled = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: signalled.set())
    # A file, not a pipe: an engine dies at its next write to a pipe that nobody reads.
    with (directory / OUTPUT).open("ab") as output:
        try:
            engine = subprocess.Popen(
                command,
                stdout=output,
                stderr=output,
                pass_fds=[lock],
                process_group=0,
                preexec_fn=confine(ruleset),
            )
        except (OSError, subprocess.SubprocessError) as error:
            output.write(f"Could not start {command[0]}: {error}\n".encode())
            return 127
    # Held until we die, which tells a worker to signal the engine itself.
    fcntl.flock(os.open(directory / SUPERVISOR_LOCK, os.O_CREAT | os.O_WRONLY), fcntl.LOCK_EX)
    (directory / ENGINE_ID).symlink_to(str(engine.pid))
    threading.Thread(target=_obey_requests, args=(directory, engine, signalled), daemon=True).start()
    exit_code = engine.wait()
    if exit_code < 0:
        # Providers and scripts outlive a killed engine, and would go on building unrecorded.
        with suppress(ProcessLookupError):
            os.killpg(engine.pid, signal.SIGKILL)
    return exit_code


def main() -> None:
    directory, lock, ruleset, scratch, *command = sys.argv[1:]
    try:
        exit_code = _supervise(Path(directory), int(lock), int(ruleset), command)
        # A link's target needs no disk block, so this works on a full disk too.
        Path(directory, EXIT_CODE).symlink_to(str(exit_code))
    finally:
        import shutil  # Only now, off the path of a waiting worker.

        shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    main()

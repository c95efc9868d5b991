"""Run `terrashelf` commands in forks of this process, which share its memory and need no imports.

The process must have no other thread, and no connection to the database.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path

from django.core.management import execute_from_command_line

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run_to_end(*arguments: str) -> int:
    """Returns the exit code. Whatever threads the command leaves behind end with it."""
    process = multiprocessing.get_context("fork").Process(target=_run, args=arguments)
    process.start()
    process.join()
    return process.exitcode or 0


class Service:
    """In a session of its own, so that Ctrl-C reaches only us. It stops if we are killed."""

    def __init__(self, name: str, arguments: list[str]) -> None:
        self.exit_code: int | None = None
        reader, self._lifeline = os.pipe()
        # The collector writes to every object that it visits, which would copy the shared pages.
        gc.freeze()
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            self.pid = os.fork()
            if not self.pid:
                _serve(name, arguments, reader)
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
            os.close(reader)

    def has_ended(self) -> bool:
        return self._reap(os.WNOHANG)

    def terminate(self) -> None:
        if not self.has_ended():
            os.kill(self.pid, signal.SIGTERM)

    def end_group(self) -> None:
        """A dead web server's children would keep its port. Engines are in other groups, and live on."""
        if not self.has_ended():
            os.kill(self.pid, signal.SIGKILL)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        self._reap(0)
        os.close(self._lifeline)

    def _reap(self, options: int) -> bool:
        if self.exit_code is None:
            pid, status = os.waitpid(self.pid, options)
            self.exit_code = os.waitstatus_to_exitcode(status) if pid else None
        return self.exit_code is not None


def _run(*arguments: str) -> None:
    execute_from_command_line(["terrashelf", *arguments])


def _serve(name: str, arguments: list[str], lifeline: int) -> None:
    """Never returns: the frames above are the parent's, and would let go of its locks."""
    exit_code = 1
    try:
        _leave_parent(name, lifeline)
        _run(name, *arguments)
        exit_code = 0
    except SystemExit as request:
        exit_code = request.code if isinstance(request.code, int) else int(request.code is not None)
    except Exception:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(exit_code)


def _leave_parent(name: str, lifeline: int) -> None:
    os.setsid()
    os.dup2(lifeline, 0)
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    with suppress(OSError):
        Path("/proc/self/comm").write_text(f"ts-{name}")  # For ps and top.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    threading.Thread(target=_stop_when_orphaned, daemon=True).start()


def _stop_when_orphaned() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)

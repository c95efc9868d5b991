"""Keep the processes of the embedded stack running, and stop them cleanly."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPConnection, HTTPException

from common.errors import Refused

# A process that keeps dying is restarted no more often than this.
_RESTART_SECONDS = 2
_STARTUP_SECONDS = 120
_QUIET_STOP_SECONDS = 5


class Stack:
    def __init__(self, commands: dict[str, list[str]], report: Callable[[str], None]) -> None:
        self.commands, self.report = commands, report
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.stop_requests = 0

    def run(self, port: int, on_ready: Callable[[], None]) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._note_stop_request)
        try:
            for name in self.commands:
                self._start(name)
            if self._wait_until_healthy(port):
                on_ready()
                self._keep_alive()
        finally:
            self._stop()

    def _note_stop_request(self, *_: object) -> None:
        self.stop_requests += 1

    def _start(self, name: str) -> None:
        # In a session of its own, so that Ctrl-C reaches only us. The pipe closes if we are killed.
        self.processes[name] = subprocess.Popen(
            [sys.executable, "-P", "-m", "cmp.embedded", name, *self.commands[name]],
            stdin=subprocess.PIPE,
            start_new_session=True,
        )

    def _wait_until_healthy(self, port: int) -> bool:
        deadline = time.monotonic() + _STARTUP_SECONDS
        while not self.stop_requests:
            for name, process in self.processes.items():
                if process.poll() is not None:
                    raise Refused(f"The {name} process could not start. Its message is above.")
            if _is_healthy(port):
                return True
            if time.monotonic() > deadline:
                raise Refused(f"The service did not become healthy. See what /healthz on port {port} says.")
            time.sleep(0.05)
        return False

    def _keep_alive(self) -> None:
        last_restart = 0.0
        while not self.stop_requests:
            time.sleep(0.2)
            for name, process in self.processes.items():
                if process.poll() is not None and time.monotonic() - last_restart > _RESTART_SECONDS:
                    self.report(
                        f"The {name} process ended with code {process.returncode}. Starting it again."
                    )
                    _end_group(process)
                    last_restart = time.monotonic()
                    self._start(name)

    def _stop(self) -> None:
        for process in self.processes.values():
            process.terminate()
        hint_at = time.monotonic() + _QUIET_STOP_SECONDS
        while self.stop_requests < 2 and any(process.poll() is None for process in self.processes.values()):
            time.sleep(0.05)
            if time.monotonic() > hint_at:
                hint_at = float("inf")
                self.report(
                    "Waiting for running jobs. Press Ctrl-C again to leave now: an apply then goes on by "
                    "itself, and is picked up at the next start."
                )
        for process in self.processes.values():
            _end_group(process)


def _end_group(process: subprocess.Popen[bytes]) -> None:
    """A dead web server's children would keep its port. Engines are in other groups, and live on."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _is_healthy(port: int) -> bool:
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", "/healthz")
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()


def _stop_when_orphaned() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    from cmp.cli import main

    threading.Thread(target=_stop_when_orphaned, daemon=True).start()
    main()

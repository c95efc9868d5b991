"""Owns one engine command, so that the command outlives the worker that asked for it.

Run as a script: supervisor.py DIRECTORY LOCK_FD PROGRAM [ARGUMENT ...]. It starts for every command, so
it imports only the standard library. Requests and results are files in DIRECTORY, which any later
worker on this host can use without knowing a process ID.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

OUTPUT, EXIT_CODE, LOCK, STOP, KILL = "output", "exit-code", "lock", "stop", "kill"


def _obey_requests(directory: Path, engine: subprocess.Popen[bytes]) -> None:
    # A second SIGTERM would make the engine quit without saving its state.
    while not (directory / STOP).exists():
        time.sleep(0.1)
    engine.terminate()
    while not (directory / KILL).exists():
        time.sleep(0.1)
    with suppress(ProcessLookupError):
        os.killpg(engine.pid, signal.SIGKILL)


def _supervise(directory: Path, lock: int, command: list[str]) -> int:
    # A file, not a pipe: an engine dies at its next write to a pipe that nobody reads.
    with (directory / OUTPUT).open("ab") as output:
        try:
            engine = subprocess.Popen(command, stdout=output, stderr=output, pass_fds=[lock], process_group=0)
        except OSError as error:
            output.write(f"Could not start {command[0]}: {error.strerror}\n".encode())
            return 127
    threading.Thread(target=_obey_requests, args=(directory, engine), daemon=True).start()
    return engine.wait()


def main() -> None:
    directory = Path(sys.argv[1])
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: (directory / STOP).touch())
    exit_code = _supervise(directory, int(sys.argv[2]), sys.argv[3:])
    staged = directory / f"{EXIT_CODE}.new"
    staged.write_text(str(exit_code))
    staged.rename(directory / EXIT_CODE)


if __name__ == "__main__":
    main()

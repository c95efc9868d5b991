"""How long a killed worker and a lost host take to be noticed: python -m benchmarks.recovery [KIND]."""

import contextlib
import io
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.chaos import lose_host
from tests.faults.test_processes import GATE_MAP, Midway
from tests.helpers import wait_for
from tests.installations import installed, kill_and_wait
from tests.sources import GATED


def measure(kind: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as name, installed(kind, root := Path(name)) as site:
        site.publish({"gated": (GATED, {"local_variable_map": GATE_MAP})})

        run = Midway(site, Path(tempfile.mkdtemp(dir=root)))
        started = time.monotonic()
        kill_and_wait(run.worker)
        site.revive()
        wait_for(lambda: time.sleep(0.5) or site.get(run.job)["workerPid"] != run.worker, 180)
        picked_up = time.monotonic() - started
        run.open_gate()
        site.ended(run.order)

        run = Midway(site, Path(tempfile.mkdtemp(dir=root)))
        started = time.monotonic()
        lose_host(site, run.worker)
        wait_for(lambda: time.sleep(0.5) or site.get(run.job)["status"] == "FAILURE", 180)
        return picked_up, time.monotonic() - started


if __name__ == "__main__":
    with contextlib.redirect_stdout(io.StringIO()):
        times = measure(sys.argv[1] if sys.argv[1:] else "embedded")
    print("Picked up after {:.0f} s. Failed, after a lost host, in {:.0f} s.".format(*times))

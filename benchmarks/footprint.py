"""What the embedded stack takes when idle, and how soon it is back after a stop."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchmarks.bench import Bench, Result, time_order

IDLE_SECONDS = 15
MOST_PERCENT, MOST_MEGABYTES, MOST_START_SECONDS = 2, 300, 5


def family_of(pid: int) -> list[int]:
    found = [pid]
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(FileNotFoundError, ProcessLookupError):  # A thread that has just ended.
            found += [member for child in children.read_text().split() for member in family_of(int(child))]
    return found


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def megabytes(pid: int, measure: str) -> float:
    """`measure` is Rss, or Pss, which splits each shared page between the processes that share it."""
    (kibibytes,) = re.findall(rf"^{measure}: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)
    return int(kibibytes) * 1024 / 1e6


def idle(bench: Bench) -> Iterator[Result]:
    if "embedded" not in bench.kinds:
        return
    site = bench.sites["embedded"]
    time_order(site, "data")
    family = family_of(site.stack.process.pid)
    before = sum(map(cpu_seconds, family))
    time.sleep(IDLE_SECONDS)
    percent = 100 * (sum(map(cpu_seconds, family)) - before) / IDLE_SECONDS
    pss, rss = (sum(megabytes(pid, measure) for pid in family) for measure in ("Pss", "Rss"))
    yield Result(
        "The idle stack",
        "embedded",
        "",
        f"{percent:.1f}% of a core, {pss:.0f} MB PSS ({rss:.0f} MB RSS) in {len(family)} processes",
        f"under {MOST_PERCENT}% and {MOST_MEGABYTES} MB",
        percent < MOST_PERCENT and pss < MOST_MEGABYTES,
    )


def second_start(bench: Bench) -> Iterator[Result]:
    if "embedded" not in bench.kinds:
        return
    site = bench.sites["embedded"]

    def restart() -> float:
        site.stop()
        started = time.perf_counter()
        site.start()
        return time.perf_counter() - started

    (seconds,) = bench.medians({"embedded": restart}, 3, warm_up=0).values()
    yield Result(
        "`terrashelf up` to healthy, second start",
        "embedded",
        "",
        f"{seconds:.1f} s",
        f"under {MOST_START_SECONDS} s",
        seconds < MOST_START_SECONDS,
    )

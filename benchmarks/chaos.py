"""Place orders while killing workers and hosts, then account for all that was built.

python -m benchmarks.chaos [--kind production] [--orders 100] [--seed 1]

Each resource appends its address to a ledger outside Terrashelf when it is built. The seed fixes the
order and kind of the faults; what each one hits depends on timing. Exits 1 if anything is unaccounted for.
"""

import argparse
import contextlib
import io
import os
import random
import shutil
import signal
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.bench import Bench, Result
from tests.helpers import wait_for
from tests.installations import installed, kill_and_wait

SOURCE = "".join(
    f"""
resource "terraform_data" "step_{step}" {{
  depends_on = [{f"terraform_data.step_{step - 1}" if step else ""}]
  provisioner "local-exec" {{
    command = "echo terraform_data.step_{step} >> $LEDGER; sleep 0.4"
  }}
}}
"""
    for step in range(3)
)


def processes_working_in(directory: Path) -> list[int]:
    """The supervisors, engines and scripts of one of this run's own workers."""
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with contextlib.suppress(OSError):
            if link.readlink().is_relative_to(directory):
                found.append(int(link.parent.name))
    return found


def lose_host(site: Any, worker: int) -> None:
    environment = Path(f"/proc/{worker}/environ").read_text().split("\0")
    (home,) = [home for home in site.homes() if f"TERRASHELF_HOME={home}" in environment]
    kill_and_wait(worker)
    while doomed := processes_working_in(home / "work"):
        for pid in doomed:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    for directory in (home / "work").iterdir():
        shutil.rmtree(directory)


def cause_fault(site: Any, chance: random.Random) -> str:
    is_host, choice = chance.random() < 0.3, chance.random()
    workers = wait_for(site.worker_ids)
    worker = workers[int(choice * len(workers))]
    if is_host:
        lose_host(site, worker)
    else:
        kill_and_wait(worker)
    site.revive()
    return "hosts lost" if is_host else "workers killed"


def account(site: Any, order: str, ledger: Path) -> Counter[str]:
    built = ledger.read_text().split() if ledger.exists() else []
    part = site.part(order)
    stored = set()
    if site.get(f"{part}stateVersions/")["total"]:
        stored = {
            f"{row['type']}.{row['name']}"
            for row in site.get(f"{part}state/")["resources"]
            if row["instances"]
        }
    orphans = {row["address"]: row["stage"] for row in site.get(f"{part}orphans/")["orphans"]}
    tally = Counter({f"orders {site.get(order)['status']}": 1, "built twice": len(built) - len(set(built))})
    for address in set(built):
        if address in stored:
            tally["built and in a state"] += 1
        elif address in orphans:
            tally[f"built and listed as an orphan ({orphans[address]})"] += 1
        else:
            tally["built and unaccounted for"] += 1
    return tally


def run(kind: str, count: int, seed: int) -> Counter[str]:
    with tempfile.TemporaryDirectory() as name, installed(kind, root := Path(name)) as site:
        site.publish({"chain": (SOURCE, {"local_variable_map": {"LEDGER": "{{ ledger }}"}})})
        ledgers = [root / f"ledger-{number}" for number in range(count)]
        chance, orders = random.Random(seed), []
        tally: Counter[str] = Counter()
        for ledger in ledgers:
            orders.append(site.order("chain", ledger=str(ledger)))
            time.sleep(0.7)
            if chance.random() < 0.12:
                tally[cause_fault(site, chance)] += 1
        while site.get("orders/?filter=status:ACTIVE&page_size=1")["total"]:
            time.sleep(1)
        for order, ledger in zip(orders, ledgers, strict=True):
            tally.update(account(site, order, ledger))
    return tally


def is_sound(tally: Counter[str]) -> bool:
    return not tally["built and unaccounted for"] and not tally["built twice"]


def measure(bench: Bench) -> Iterator[Result]:
    for kind in bench.kinds:
        tally = run(kind, count=100, seed=1)
        figure = "; ".join(f"{name}: {number}" for name, number in sorted(tally.items()))
        target = "nothing unaccounted for, or built twice"
        yield Result("100 orders under faults", kind, "", figure, target, is_sound(tally))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kind", choices=["embedded", "production"], default="embedded")
    parser.add_argument("--orders", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with contextlib.redirect_stdout(io.StringIO()):
        tally = run(options.kind, options.orders, options.seed)
    tally.update({"built and unaccounted for": 0})
    for name, number in sorted(tally.items()):
        print(f"{number:5}  {name}")
    raise SystemExit(0 if is_sound(tally) else 1)


if __name__ == "__main__":
    main()

"""An order against `init && plan -out && apply` by hand, side by side: python -m benchmarks.order_time."""

import argparse
import contextlib
import io
import shutil
import statistics
import subprocess
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tests.installations import installed
from tests.tools import ENGINE, TOOLS
from tfengine.environment import engine_environment
from tfengine.providers import ProviderStore

SOURCES = {
    "terraform_data": 'resource "terraform_data" "it" {}',
    "random_and_tls": """
        resource "random_pet" "it" {}
        resource "tls_private_key" "it" { algorithm = "ECDSA" }
    """,
}


def by_hand(source: Path) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        (home / "cli.tfrc").write_text(ProviderStore(TOOLS / "providers").mirror_only_config())
        environment = engine_environment({}, home=home, cli_config=home / "cli.tfrc")
        copy = shutil.copytree(source, home / "source")
        started = time.perf_counter()
        for arguments in (["init"], ["plan", "-out=plan"], ["apply", "plan"]):
            command = [TOOLS / "bin" / ENGINE, *arguments]
            subprocess.run(command, cwd=copy, env=environment, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started


def by_order(site: Any, name: str) -> float:
    """From the request to the job's own end time, so that polling can be rare and steal no CPU."""
    request = site.deploy_request(name)
    started = time.time()
    link = site.call("POST", *request).json()["_links"]["jobs"][0]["href"]
    while not (job := site.get(link))["endDate"]:
        time.sleep(0.5)
    if job["status"] != "SUCCESS":
        raise SystemExit(job["errors"])
    return datetime.fromisoformat(job["endDate"]).replace(tzinfo=UTC).timestamp() - started


def measure(kind: str, rounds: int) -> list[str]:
    rows = []
    with tempfile.TemporaryDirectory() as root, installed(kind, Path(root)) as site:
        site.publish({name: (text, {}) for name, text in SOURCES.items()})
        for name in SOURCES:
            pairs = [(by_hand(Path(root, name)), by_order(site, name)) for _ in range(rounds + 1)][1:]
            hand, order = (statistics.median(times) for times in zip(*pairs, strict=True))
            rows.append(f"| {kind} | {name} | {hand:.2f} s | {order:.2f} s | {order / hand:.2f} |")
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--kind", nargs="+", choices=["embedded", "production"], default=["embedded"])
    options = parser.parse_args()
    print(f"Medians of {options.rounds} alternating rounds on {ENGINE}, after one to warm up.")
    print("| Installation | Source | By hand | Order | Ratio |\n|---|---|---|---|---|")
    for kind in options.kind:
        with contextlib.redirect_stdout(io.StringIO()):
            rows = measure(kind, options.rounds)
        print("\n".join(rows))


if __name__ == "__main__":
    main()

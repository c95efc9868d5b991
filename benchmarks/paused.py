"""A new order beside 200 paused plans, against one in an installation that has none."""

from collections.abc import Iterator
from functools import partial

from benchmarks.bench import ONE_DATA, Bench, Result, inside, time_order, wait_for_none
from benchmarks.burst import place_at_once
from jobs.models import Job, Status

PLANS = 200
# Medians of the same order differ by about this much.
AS_QUICK = 1.1


def count_paused_and_claimed() -> list[int]:
    paused = Job.objects.filter(status=Status.PAUSED)
    return [paused.count(), Job.objects.exclude(claim="").count()]


def measure(bench: Bench) -> Iterator[Result]:
    for kind, site in bench.sites.items():
        site.publish({"paused": (ONE_DATA, {"confirm_plan": True})})
        place_at_once(site, "paused", PLANS)
        wait_for_none(site, "jobs/?filter=status:QUEUED")
        wait_for_none(site, "jobs/?filter=status:RUNNING;type:terraform_operation")
        turns = {
            "none": partial(time_order, bench.controls[kind], "data"),
            "many": partial(time_order, site, "data"),
        }
        none, many = bench.medians(turns, 7, warm_up=2).values()
        paused, claimed = inside(site, count_paused_and_claimed)
        directories = sum(len(list(home.glob("work/*"))) for home in site.homes())
        yield Result(
            f"An order beside {PLANS} paused plans",
            kind,
            f"{none:.2f} s with none",
            f"{many:.2f} s, {many / none:.2f} times; {claimed} workers and {directories} directories held",
            f"no worker held; as quick (at most {AS_QUICK} times)",
            paused >= PLANS and not claimed and many <= AS_QUICK * none,
        )

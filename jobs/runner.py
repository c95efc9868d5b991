"""What a worker does with a message."""

import logging
from typing import assert_never

from django.db import InterfaceError, OperationalError

from jobs.claims import Claim, ClaimLost
from jobs.handlers import HANDLERS, Finish, Outcome, Pause, WaitFor
from jobs.lifecycle import cancel_tree, finish, pause, tree_locked
from jobs.models import Job, Status

logger = logging.getLogger(__name__)


def run_job(job_id: int) -> None:
    """Run a job, then each job that it hands over to, which saves a trip through the queue for each."""
    next_id: int | None = job_id
    while next_id is not None:
        next_id = run_step(next_id)


def run_step(job_id: int) -> int | None:
    claim = Claim(job_id)
    if not claim.take():
        return None
    job = Job.objects.get(pk=job_id)
    try:
        with claim.heartbeat():
            try:
                return _settle(job, claim, HANDLERS[job.type].run(job, claim))
            except (ClaimLost, OperationalError, InterfaceError):
                # With the database away, the sweeper hands the job on once it is back.
                raise
            except Exception as error:
                logger.exception("Job %s failed unexpectedly", job.global_id)
                return _settle(job, claim, Finish(Status.FAILURE, errors=_explain(error)))
    except ClaimLost:
        logger.warning("Job %s now belongs to another worker", job.global_id)
        return None


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"The worker could not use its disk: {error.strerror}. Tell an admin."
    return (
        f"Terrashelf itself failed ({type(error).__name__}). An admin can find the cause in the worker's log."
    )


def _settle(job: Job, claim: Claim, outcome: Outcome) -> int | None:
    with tree_locked(job), claim.writing():
        is_cancelled = job.status == Status.TO_CANCEL
        match outcome:
            case Finish(status=Status.CANCELED):
                reason = " ".join(filter(None, [job.output, outcome.output]))
                return finish(job, Finish(Status.CANCELED, reason, outcome.errors))
            case Finish():
                return finish(job, outcome)
            case Pause() if is_cancelled:
                return finish(job, Finish(Status.CANCELED, job.output))
            case Pause():
                pause(job, outcome)
                return None
            case WaitFor():
                Job.objects.filter(pk=job.pk).update(claim="")
                subjob = outcome.create_subjob()
                return job.pk if is_cancelled and cancel_tree(subjob, job.output) else subjob.pk
            case _:
                assert_never(outcome)

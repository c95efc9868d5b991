"""Make way for a new job on a resource."""

from collections.abc import Iterator
from contextlib import contextmanager

from jobs.lifecycle import cancel_tree, lock_tree, tree_locked
from jobs.models import Job
from resources.models import Resource


@contextmanager
def superseding(resource: Resource, cancel_reason: str) -> Iterator[None]:
    """In a transaction: lock the resource and its jobs, then cancel those jobs unless the block raises."""
    unfinished = Job.objects.filter(resource=resource, parent=None, ended=None)
    # Jobs before their resource, which is the order in which a worker locks them.
    for job in unfinished.all():
        lock_tree(job)
    resource.lock()
    yield
    for job in unfinished.all():
        with tree_locked(job):
            if not job.is_finished:
                cancel_tree(job, cancel_reason)

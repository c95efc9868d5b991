"""A worker's hold on a job, kept alive by a heartbeat."""

import logging
import os
import socket
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import DatabaseError, connection, transaction
from django.db.models import Case, F, Value, When
from django.db.models.functions import Coalesce
from django.utils import timezone

from jobs.models import Job, Status

HEARTBEAT_SECONDS = 5
logger = logging.getLogger(__name__)


class ClaimLost(Exception):
    """The job was given to another worker, so this one must write nothing more."""


class Claim:
    def __init__(self, job_id: int) -> None:
        self.job_id = job_id
        self.token = uuid.uuid4().hex

    def take(self) -> bool:
        """Of all the workers that get a message for one job, exactly one changes the row."""
        now = timezone.now()
        taken = Job.objects.filter(pk=self.job_id, due_at__isnull=False).update(
            status=Case(When(status=Status.QUEUED, then=Value(Status.RUNNING)), default=F("status")),
            due_at=None,
            claim=self.token,
            heartbeat_at=now,
            updated=now,
            started=Coalesce("started", Value(now)),
            worker_hostname=socket.gethostname(),
            worker_pid=os.getpid(),
        )
        return taken == 1

    def is_cancelled(self) -> bool:
        status = self._row().values_list("status", flat=True).first()
        if status is None:
            raise ClaimLost
        return status == Status.TO_CANCEL

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction that happens only if the job is still ours, and keeps it ours until it ends."""
        with transaction.atomic():
            if not self._beat():
                raise ClaimLost
            yield

    @contextmanager
    def heartbeat(self) -> Iterator[None]:
        done = threading.Event()
        threading.Thread(target=self._keep_beating, args=[done], daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _keep_beating(self, done: threading.Event) -> None:
        while not done.wait(HEARTBEAT_SECONDS):
            try:
                self._beat()
            except DatabaseError as error:
                logger.warning("Job %s missed a heartbeat: %s", self.job_id, error)
            finally:
                connection.close()

    def _beat(self) -> bool:
        return self._row().update(heartbeat_at=timezone.now()) == 1

    def _row(self) -> Any:
        return Job.objects.filter(pk=self.job_id, claim=self.token)

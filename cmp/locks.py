"""Locks between Terrashelf's processes."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import connection
from filelock import FileLock

from common.errors import Refused

_MIGRATION_LOCK_ID = int.from_bytes(b"tshelf")


@contextmanager
def home_in_use(*, alone: bool) -> Iterator[None]:
    """Every command holds this while it runs, so that one which changes the keys can be sure to be alone."""
    with (settings.HOME / "in-use.lock").open("a+") as file:
        try:
            fcntl.flock(file, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refused(
                f"Terrashelf is running on {settings.HOME}. Stop it, then run this again."
                if alone
                else f"`rotate-key` or `restore` is at work on {settings.HOME}. Try again when it has ended."
            ) from None
        yield


@contextmanager
def migration_lock() -> Iterator[None]:
    """PostgreSQL holds the lock itself, because its clients may be on several hosts."""
    if connection.vendor != "postgresql":
        with FileLock(settings.HOME / "migrate.lock"):
            yield
        return
    # On a connection of its own, whose end lets go of the lock whatever became of the other.
    holder = connection.copy()
    try:
        with holder.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK_ID])
        yield
    finally:
        holder.close()

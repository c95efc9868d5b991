"""What our management commands share."""

from argparse import ArgumentTypeError
from typing import Any

from django.core.management import BaseCommand, CommandError, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from cmp.locks import home_in_use, migration_lock
from common.errors import Refused
from common.models import SiteSettings
from tfengine.errors import TerraformError


class TerrashelfCommand(BaseCommand):
    """Ends with one clear message where something is refused."""

    requires_system_checks = []
    must_run_alone = False

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            with home_in_use(alone=self.must_run_alone):
                return super().execute(*args, **options)
        except (Refused, TerraformError) as error:
            raise CommandError(str(error)) from error
        except OperationalError as error:
            raise CommandError(f"The database cannot be used: {error}") from error

    def say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()


def open_database() -> None:
    """Bring the database up to date, and check that our key is the one it was encrypted with."""
    with migration_lock():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        SiteSettings.load()


def positive_number(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"give a whole number above 0, not {text!r}")
    return int(text)

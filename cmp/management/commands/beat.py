from typing import Any

from cmp.celery import app
from cmp.commands import TerrashelfCommand, open_database
from jobs.presence import present


class Command(TerrashelfCommand):
    help = "Act on deadlines, lost workers and lost messages."

    def handle(self, *args: Any, **options: Any) -> None:
        open_database()
        with present("beat"):
            app.start(["--quiet", "beat", "--loglevel=ERROR"])

from typing import Any

from cmp.celery import app
from cmp.commands import TerrashelfCommand, open_database


class Command(TerrashelfCommand):
    help = "Act on deadlines, lost workers and lost messages."

    def handle(self, *args: Any, **options: Any) -> None:
        open_database()
        app.start(["--quiet", "beat", "--loglevel=ERROR"])

from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from cmp.commands import TerrashelfCommand
from common.errors import Refused
from jobs.models import Worker


class Command(TerrashelfCommand):
    help = "Succeed if this host's worker or beat is alive. For the web server, ask /healthz."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kind", choices=["worker", "beat"])

    def handle(self, *args: Any, kind: str, **options: Any) -> None:
        hostname = settings.HOSTNAME
        if not Worker.alive().filter(kind=kind, hostname=hostname).exists():
            raise Refused(
                f"No {kind} on {hostname} has reported in the last {Worker.SILENCE.seconds} seconds."
            )
        self.say("ok")

from argparse import ArgumentParser
from typing import Any

from cmp.commands import TerrashelfCommand
from terraform_ops.engines import ensure_provider, provider_store


class Command(TerrashelfCommand):
    help = "Install and list providers in the mirror."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        actions.add_parser("list")
        install = actions.add_parser("install", help="Install a public provider, such as: random 3.9.0")
        install.add_argument("name", metavar="NAME")
        install.add_argument("release", metavar="VERSION")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        if action == "install":
            name, version = options["name"].removeprefix("hashicorp/"), options["release"].removeprefix("v")
            ensure_provider(name, version, self.say)
            self.say(f"The mirror holds {name} {version}.")
            return
        lines = [f"{address} {version}" for address, version in provider_store().mirrored()]
        self.say("\n".join(lines) or "The mirror is empty. Try `terrashelf providers install random 3.9.0`.")

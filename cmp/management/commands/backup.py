from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.template.defaultfilters import filesizeformat

from cmp.backups import write_backup
from cmp.backups.archive import TOOL_DIRECTORIES
from cmp.commands import TerrashelfCommand


class Command(TerrashelfCommand):
    help = "Write the database, keys, engines and providers to one file. Terrashelf may be running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        for part in ("keys", *TOOL_DIRECTORIES):
            parser.add_argument(
                f"--no-{part}", dest=part, action="store_false", help=f"Leave the {part} out."
            )

    def handle(self, *args: Any, file: Path, keys: bool, **options: Any) -> None:
        directories = [name for part, name in TOOL_DIRECTORIES.items() if options[part]]
        manifest = write_backup(file, with_keys=keys, directories=directories)
        rows = sum(table.rows for table in manifest.tables)
        self.say(f"Wrote {file}: {rows} rows, {filesizeformat(file.stat().st_size)}.")
        if keys:
            self.say("It holds the keys: whoever can read it can read every secret and state. Guard it.")
        else:
            self.say(
                "It holds no keys, and cannot be restored without today's encryption key. Keep that too."
            )

from typing import Any

from cmp.commands import TerrashelfCommand, open_database
from cmp.management.auditing import record_command
from cmp.rotation import rotate_key


class Command(TerrashelfCommand):
    help = "Encrypt the stored secrets, states and sources with a new key. Stop Terrashelf first."
    must_run_alone = True

    def handle(self, *args: Any, **options: Any) -> None:
        open_database()
        rotate_key(self.say)
        record_command("rotated", "Encryption key")

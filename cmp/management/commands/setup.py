from typing import Any

from cmp.commands import TerrashelfCommand, open_database
from cmp.first_start import ensure_admin
from cmp.locks import migration_lock
from terraform_ops.engines import ensure_default_engine


class Command(TerrashelfCommand):
    help = (
        "Migrate the database, and make sure of a default engine and the admin. Safe to run at every start."
    )

    def handle(self, *args: Any, **options: Any) -> None:
        open_database()
        with migration_lock():
            engine = ensure_default_engine(self.say)
            if sign_in := ensure_admin():
                self.say(sign_in)
        self.say(f"Terrashelf is set up. The default engine is {engine}.")

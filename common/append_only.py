"""A constraint by which the database itself refuses to change or delete a table's rows."""

from typing import Any

from django.db.backends.ddl_references import Statement, Table
from django.db.models import BaseConstraint

_REFUSAL = "Rows can only be added to this table."
_TRIGGERS = {
    "sqlite": [
        f"CREATE TRIGGER %(name)s_{verb} BEFORE {verb} ON %(table)s "
        f"BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END"
        for verb in ("update", "delete")
    ],
    "postgresql": [
        "CREATE OR REPLACE FUNCTION %(name)s() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{_REFUSAL}'; END $$; "
        "CREATE TRIGGER %(name)s BEFORE UPDATE OR DELETE ON %(table)s "
        "FOR EACH ROW EXECUTE FUNCTION %(name)s()"
    ],
}


class AppendOnly(BaseConstraint):
    """Not a RunSQL, whose triggers SQLite would lose each time that a migration remakes the table."""

    def constraint_sql(self, model: Any, schema_editor: Any) -> Any:
        """A trigger cannot be part of CREATE TABLE, so it follows."""
        schema_editor.deferred_sql += self._triggers(model, schema_editor)

    def create_sql(self, model: Any, schema_editor: Any) -> Any:
        # Only PostgreSQL asks for this and for `remove_sql`. SQLite remakes the table.
        return self._triggers(model, schema_editor)[0]

    def remove_sql(self, model: Any, schema_editor: Any) -> Any:
        return f"DROP FUNCTION {self.name}() CASCADE"

    def validate(self, *args: Any, **kwargs: Any) -> None:
        """Any new row is valid."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AppendOnly) and other.name == self.name

    def _triggers(self, model: Any, schema_editor: Any) -> list[Statement]:
        return [
            Statement(sql, name=self.name, table=Table(model._meta.db_table, schema_editor.quote_name))
            for sql in _TRIGGERS[schema_editor.connection.vendor]
        ]

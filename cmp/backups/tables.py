"""A table as lines of JSON that any database can take. Encrypted columns are never stored in the clear."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import IO, Any

from cryptography.fernet import MultiFernet
from django.db import connection, models
from django.utils.duration import duration_string

from cmp.backups.archive import Table
from cmp.ciphertext import ciphertext_of, encrypted_fields
from common.fields import EncryptedBytesField

Model = type[models.Model]
_ROWS_AT_ONCE = 200
_BYTES_AT_ONCE = 1_000_000


def write_rows(model: Model, file: IO[bytes]) -> Table:
    fields = [field for field in model._meta.local_concrete_fields if not field.generated]
    encrypted = encrypted_fields(model)
    columns = [ciphertext_of(field) if field in encrypted else field.attname for field in fields]
    rows: Any = models.QuerySet(model).order_by().values_list(*columns)
    count = 0
    # One encrypted value may be a whole state or source tree.
    for row in rows.iterator(chunk_size=1 if encrypted else _ROWS_AT_ONCE):
        file.write(json.dumps(row, default=_as_text).encode() + b"\n")
        count += 1
    return Table(model=model._meta.label, columns=[field.name for field in fields], rows=count)


def _as_text(value: Any) -> str:
    """Not Django's encoder, which drops microseconds."""
    if isinstance(value, bytes | memoryview):
        return b64encode(value).decode()
    return duration_string(value) if isinstance(value, timedelta) else str(value)


def load_rows(model: Model, table: Table, lines: Iterable[bytes], cipher: MultiFernet) -> None:
    """In SQL, because the ORM would set `auto_now` columns and cannot bulk-create a child model."""
    fields: list[Any] = [model._meta.get_field(name) for name in table.columns]
    quote = connection.ops.quote_name
    insert = (
        f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(quote(field.column) for field in fields)}) "
        f"VALUES ({', '.join(['%s'] * len(fields))})"
    )
    with connection.cursor() as cursor:
        for batch in _batches(lines):
            rows = (zip(fields, json.loads(line), strict=True) for line in batch)
            cursor.executemany(insert, [[_stored(*cell, cipher) for cell in row] for row in rows])


def _stored(field: Any, value: Any, cipher: MultiFernet) -> Any:
    if value is None and field.null:
        return None
    if isinstance(field, EncryptedBytesField):
        return cipher.rotate(b64decode(value))
    return field.get_db_prep_value(field.to_python(value), connection)


def _batches(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch, size = [], 0
    for line in lines:
        batch.append(line)
        size += len(line)
        if size > _BYTES_AT_ONCE:
            yield batch
            batch, size = [], 0
    yield batch

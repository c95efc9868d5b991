"""TERRASHELF_HOME, and the keys that are made in it on first start."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured
from platformdirs import user_data_path


def open_home() -> Path:
    home = Path(os.environ.get("TERRASHELF_HOME") or user_data_path("terrashelf")).expanduser().resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in ("bin", "keys", "providers", "queue", "work"):
            (home / name).mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot keep data in {home}: {error.strerror}. Set TERRASHELF_HOME to a directory of yours."
        ) from error
    return home


def read_key(path: Path) -> str:
    if not path.exists():
        # Linking publishes a whole file, and fails if another process got there first.
        with tempfile.NamedTemporaryFile(dir=path.parent) as new, suppress(FileExistsError):
            new.write(Fernet.generate_key())
            new.flush()
            os.fsync(new.fileno())
            path.hardlink_to(new.name)
    return path.read_text().strip()

"""kombu's filesystem transport, with messages that appear whole and are taken once."""

import time
import uuid
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps, loads


class Channel(filesystem.Channel):
    def _put(self, queue: str, payload: Any, **kwargs: Any) -> None:  # type: ignore[override]
        # kombu writes in place, and a worker that reads the still empty file dies.
        staged = Path(self.data_folder_out) / f"{time.time_ns()}_{uuid.uuid4().hex}.new"
        staged.write_text(dumps(payload))
        staged.rename(staged.with_suffix(f".{queue}.msg"))

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for path in sorted(Path(self.data_folder_in).glob(f"*.{queue}.msg")):
            try:
                text = path.read_text()
                path.unlink()
                return loads(text)
            except (FileNotFoundError, ValueError):
                continue  # Another worker took it, or a power cut emptied it.
        raise Empty


class Transport(filesystem.Transport):
    Channel = Channel

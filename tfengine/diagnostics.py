"""Terraform's errors and warnings, from its human output and from its JSON."""

import re
from typing import Any

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_BOX = re.compile(r"^╷\n(.*?)^╵", re.DOTALL | re.MULTILINE)
_TAIL_LINES = 20


def strip_colour(text: str) -> str:
    return _COLOUR.sub("", text)


def errors_in(output: str) -> str:
    """The error boxes of a command's human output or, where it drew none, its last lines."""
    text = strip_colour(output)
    boxes = [re.sub(r"^│ ?", "", box, flags=re.MULTILINE).strip() for box in _BOX.findall(text)]
    errors = [box for box in boxes if box.startswith("Error")]
    return "\n\n".join(errors) or "\n".join(text.strip().splitlines()[-_TAIL_LINES:])


def format_diagnostic(diagnostic: dict[str, Any]) -> str:
    """A JSON diagnostic, laid out as Terraform prints it."""
    place = []
    if address := diagnostic.get("address"):
        place.append(f"  with {address},")
    if source := diagnostic.get("range"):
        snippet = diagnostic.get("snippet") or {}
        context = f", in {snippet['context']}" if snippet.get("context") else ""
        place.append(f"  on {source['filename']} line {source['start']['line']}{context}:")
        for number, line in enumerate(snippet.get("code", "").splitlines(), snippet.get("start_line", 1)):
            place.append(f"{number:4}: {line}")
    heading = f"{diagnostic['severity'].capitalize()}: {diagnostic['summary']}"
    return "\n\n".join(filter(None, [heading, "\n".join(place), diagnostic.get("detail", "").strip()]))

"""Keep sensitive values out of what people are shown."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

SENSITIVE = "(sensitive)"
# Hiding every "1" or "on" in a log would garble it, and point at the secret.
_SHORTEST_SECRET = 4
# A line of a multi-line secret, such as a key, is hidden on its own if it is this long.
_SHORTEST_LINE = 12
_SHORTEST_PIECE = 5
_SHORTEST_LEAF = 8
# One pattern tries every secret at every place, so with more than this an index is quicker.
_MOST_IN_ONE_PATTERN = 100
# Diagnostics are wrapped at spaces, inside a coloured box.
_WRAPPED_SPACE = r"(?: |\n(?:\x1b\[[0-9;]*m|[│ ])*)"
_JSONENCODE_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&"}


class Redactor:
    """Replaces known secrets, which Terraform prints when they pass through an unmarked attribute."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._spellings = {spelling for secret in secrets for spelling in _spellings(secret)}
        self._index = _Index(self._spellings) if len(self._spellings) > _MOST_IN_ONE_PATTERN else None
        self._pattern = None if self._index else _pattern_for(self._spellings)

    def text(self, text: str) -> str:
        pattern = _pattern_for(self._index.suspects_in(text)) if self._index else self._pattern
        return pattern.sub(SENSITIVE, text) if pattern else text

    def piece(self, text: str) -> str:
        """For a script's output, which the engine cuts wherever a read ended, even inside a secret."""
        text = self.text(text)
        for secret in self._spellings:
            if len(text) >= _SHORTEST_PIECE and text in secret:
                return SENSITIVE
            if length := _overlap(secret, text):
                text = SENSITIVE + text[length:]
            if length := _overlap(text, secret):
                text = text[:-length] + SENSITIVE
        return text

    def value(self, value: Any) -> Any:
        return self._value(value, self.text) if self._spellings else value

    def values(self, values: Iterable[Any]) -> list[Any]:
        """Quicker than `value` for each, where they repeat their keys and texts."""
        redact = cache(self.text)
        return [self._value(value, redact) if self._spellings else value for value in values]

    def _value(self, value: Any, redact: Callable[[str], str]) -> Any:
        if isinstance(value, str):
            return redact(value)
        if isinstance(value, dict):
            return {redact(key): self._value(item, redact) for key, item in value.items()}
        if isinstance(value, list):
            return [self._value(item, redact) for item in value]
        return SENSITIVE if _is_number(value) and str(value) in self._spellings else value


class _Index:
    """Finds which of many secrets a text may hold, in a time that does not grow with their number."""

    def __init__(self, spellings: set[str]) -> None:
        self._by_word: dict[str, list[str]] = {}
        self._lengths: dict[str, set[int]] = {}
        self._of_short_words: list[str] = []
        for spelling in spellings:
            # Wrapping changes only the spaces, so each word is there as it is.
            word = max(spelling.split(" "), key=len)
            if len(word) < _SHORTEST_SECRET:
                self._of_short_words.append(spelling)
            else:
                self._by_word.setdefault(word, []).append(spelling)
                self._lengths.setdefault(word[:_SHORTEST_SECRET], set()).add(len(word))

    def suspects_in(self, text: str) -> set[str]:
        suspects = set(self._of_short_words)
        for start in range(len(text)):
            for length in self._lengths.get(text[start : start + _SHORTEST_SECRET], ()):
                suspects.update(self._by_word.get(text[start : start + length], ()))
        return suspects


def _pattern_for(spellings: set[str]) -> re.Pattern[str] | None:
    if not spellings:
        return None
    longest_first = sorted(spellings, key=len, reverse=True)
    return re.compile(
        "|".join(_WRAPPED_SPACE.join(map(re.escape, text.split(" "))) for text in longest_first)
    )


def _spellings(secret: str) -> Iterator[str]:
    """The ways in which the engine prints a text: as it is, quoted, line by line, and as parsed JSON."""
    if len(secret.strip()) < _SHORTEST_SECRET:
        return
    quoted = json.dumps(secret.strip(), ensure_ascii=False)[1:-1]
    yield from (secret.strip(), quoted, quoted.translate(_JSONENCODE_ESCAPES))
    lines = (line.strip() for line in secret.splitlines())
    yield from (line for line in lines if len(line) >= _SHORTEST_LINE and "-----" not in line)
    if secret.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            for leaf in strings_in(json.loads(secret)):
                yield from _spellings(leaf) if len(leaf) >= _SHORTEST_LEAF else ()


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _overlap(first: str, second: str) -> int:
    """The length of the longest end of `first` that starts `second`, if that is long enough to matter."""
    start = second[:_SHORTEST_PIECE]
    position = first.find(start, max(0, len(first) - len(second))) if len(start) == _SHORTEST_PIECE else -1
    while position >= 0 and not second.startswith(first[position:]):
        position = first.find(start, position + 1)
    return len(first) - position if position >= 0 else 0


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def mask(value: Any, marks: Any, hidden: set[str]) -> Any:
    """`marks` has the shape of `value`, with True at what is sensitive. Collects what it hid."""
    if marks is True and value is not None:
        hidden.update([str(value)] if _is_number(value) else strings_in(value))
        return SENSITIVE
    if marks and isinstance(value, dict):
        return {key: mask(item, mark_at(marks, key), hidden) for key, item in value.items()}
    if marks and isinstance(value, list):
        return [mask(item, mark_at(marks, index), hidden) for index, item in enumerate(value)]
    return value


def mark_at(marks: Any, key: str | int) -> Any:
    if isinstance(marks, dict):
        return marks.get(str(key), False)
    if isinstance(marks, list):
        return marks[key] if isinstance(key, int) and key < len(marks) else False
    return marks is True


def has_marks(marks: Any) -> bool:
    if isinstance(marks, dict | list):
        return any(map(has_marks, marks.values() if isinstance(marks, dict) else marks))
    return marks is True

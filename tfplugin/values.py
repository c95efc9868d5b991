"""Python values to and from the msgpack that providers speak.

A type is as Terraform writes it in JSON: "string", ["list", "number"], ["object", {"a": "bool"}]. Lists,
sets and tuples are all `list`; maps and objects are `dict`.
"""

import json
from collections.abc import Mapping
from decimal import Decimal
from enum import Enum
from typing import Any, Final

import msgpack

from tfplugin.errors import AttributePath, refusal

Type = str | list[Any]
DYNAMIC = "dynamic"
_SEQUENCES = (list, tuple, set, frozenset)
_EXPECTED: dict[str, tuple[Any, str]] = {
    "string": (str, "text"),
    "bool": (bool, "true or false"),
    "number": ((int, float, Decimal), "a number"),
    **dict.fromkeys(("list", "set", "tuple"), (_SEQUENCES, "a list")),
    **dict.fromkeys(("map", "object"), (Mapping, "a mapping")),
}


class Unknown(Enum):
    UNKNOWN = "known after apply"


UNKNOWN: Final = Unknown.UNKNOWN


def encode(value: Any, kind: Type) -> bytes:
    return msgpack.packb(_to_wire(value, kind, ()))


def decode(data: bytes, kind: Type) -> Any:
    # Every extension is an unknown value. Some carry what is known of it, which is dropped.
    return _from_wire(msgpack.unpackb(data, ext_hook=lambda code, _: UNKNOWN), kind) if data else None


def _to_wire(value: Any, kind: Type, path: AttributePath) -> Any:
    if value is None:
        return None
    if value is UNKNOWN:
        return msgpack.ExtType(0, b"\0")
    if kind == DYNAMIC:
        actual = _type_of(value)
        return [json.dumps(actual).encode(), _to_wire(value, actual, path)]
    name = kind if isinstance(kind, str) else kind[0]
    expected, noun = _EXPECTED[name]
    if not isinstance(value, expected) or (name == "number" and isinstance(value, bool)):
        raise refusal(path, f"Give {noun}, not {type(value).__name__}.")
    match kind:
        case "number":
            return _number_to_wire(value, path)
        case ["list" | "set", element]:
            return [_to_wire(item, element, (*path, index)) for index, item in enumerate(value)]
        case ["tuple", elements]:
            if len(value) != len(elements):
                raise refusal(path, f"Give exactly {len(elements)} items.")
            return [_to_wire(item, elements[index], (*path, index)) for index, item in enumerate(value)]
        case ["map", element]:
            return {str(key): _to_wire(item, element, (*path, key)) for key, item in value.items()}
        case ["object", dict() as attributes, *_]:
            if extra := [key for key in value if key not in attributes]:
                raise refusal((*path, extra[0]), "There is no such attribute.")
            return {key: _to_wire(value.get(key), inner, (*path, key)) for key, inner in attributes.items()}
    return value


def _from_wire(value: Any, kind: Type) -> Any:
    if value is None or value is UNKNOWN:
        return value
    match kind:
        case "dynamic":
            return _from_wire(value[1], json.loads(value[0]))
        case "number" if isinstance(value, str):
            return _number_from_text(value)
        case ["list" | "set", element]:
            return [_from_wire(item, element) for item in value]
        case ["tuple", elements]:
            return [_from_wire(item, element) for item, element in zip(value, elements, strict=True)]
        case ["map", element]:
            return {key: _from_wire(item, element) for key, item in value.items()}
        case ["object", dict() as attributes, *_]:
            return {key: _from_wire(value.get(key), inner) for key, inner in attributes.items()}
    return value


def _number_to_wire(number: int | float | Decimal, path: AttributePath) -> int | float | str:
    """As Terraform does it: text for what msgpack cannot hold exactly, such as 0.1."""
    written = Decimal(repr(number) if isinstance(number, float) else number)
    if written.is_nan():
        raise refusal(path, "Give a number, not NaN.")
    if isinstance(number, int) and -(2**63) <= number < 2**63:
        return number
    return float(written) if Decimal(float(written)) == written else str(written)


def _number_from_text(text: str) -> int | float | Decimal:
    number = Decimal(text)
    if text.lstrip("-").isdecimal():
        return int(number)
    return float(number) if Decimal(repr(float(number))) == number else number


def _type_of(value: Any) -> Type:
    if value is None or value is UNKNOWN:
        return DYNAMIC
    if isinstance(value, Mapping):
        return ["object", {key: _type_of(item) for key, item in value.items()}]
    if isinstance(value, _SEQUENCES):
        return ["tuple", [_type_of(item) for item in value]]
    if isinstance(value, bool):
        return "bool"
    return "number" if isinstance(value, int | float | Decimal) else "string"

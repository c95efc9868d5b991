"""What a template may use, for the editor to list. It comes from the context itself, so it cannot drift."""

from collections.abc import Iterator
from typing import Any

from infrastructure.models import Parameter
from variable_maps.context import context_shape
from variable_maps.library import FILTERS, TAGS

# These repeat their parent's attributes, for maps written for CloudBolt.
_ALIASES = ("awshandler", "azurearmhandler", "user")


def vocabulary() -> dict[str, Any]:
    shape = context_shape()
    handler = shape["environment"].pop("resource_handler")
    shape["outputs"] = {"item_name": {"output_name": None}}
    objects = {"environment.resource_handler": handler, **shape}
    return {
        "objects": [(name, list(_paths(name, objects[name]))) for name in sorted(objects, key=_bia_last)],
        "parameters": Parameter.objects.values_list("name", flat=True),
        "tags": TAGS,
        "filters": sorted([*FILTERS, "json"]),
    }


def _bia_last(name: str) -> tuple[bool, str]:
    return name == "bia", name


def _paths(prefix: str, fields: dict[str, Any]) -> Iterator[str]:
    for name, value in fields.items():
        if not isinstance(value, dict):
            yield f"{prefix}.{name}"
        elif name not in _ALIASES:
            yield from _paths(f"{prefix}.{name}", value)

"""Read what Terraform 0.11 and earlier wrote, in the shape of a version 4 state."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any


def from_version_3(document: dict[str, Any]) -> dict[str, Any]:
    """For reading and editing. An untouched state goes to the engine as it came."""
    modules = document.get("modules") or []
    root: Any = next((module for module in modules if module["path"] == ["root"]), {})
    outputs = root.get("outputs") or {}
    return {
        **{key: value for key, value in document.items() if key not in ("modules", "backend", "remote")},
        "version": 4,
        "outputs": {name: {**one, "type": _type_of(one["value"])} for name, one in outputs.items()},
        "resources": [resource for module in modules for resource in _resources(module)],
    }


def _type_of(value: Any) -> Any:
    if isinstance(value, dict):
        return ["object", {key: _type_of(item) for key, item in value.items()}]
    return ["tuple", [_type_of(item) for item in value]] if isinstance(value, list) else "string"


def _resources(module: dict[str, Any]) -> Iterator[dict[str, Any]]:
    path = ".".join(f"module.{name}" for name in module["path"][1:])
    for key, resource in (module.get("resources") or {}).items():
        kind, name, *index = key.removeprefix("data.").split(".")
        objects: list[Any] = [(resource.get("primary"), {})]
        objects += [(old, {"deposed": f"{n:08}"}) for n, old in enumerate(resource.get("deposed") or [], 1)]
        yield {
            **({"module": path} if path else {}),
            "mode": "data" if key.startswith("data.") else "managed",
            "type": kind,
            "name": name,
            "provider": resource.get("provider") or f"provider.{kind.partition('_')[0]}",
            "instances": [
                {
                    **extra,
                    **({"index_key": int(index[0])} if index else {}),
                    **({"status": "tainted"} if found.get("tainted") else {}),
                    "schema_version": int((found.get("meta") or {}).get("schema_version", 0)),
                    "attributes_flat": {"id": found.get("id", ""), **(found.get("attributes") or {})},
                }
                for found, extra in objects
                if found
            ],
        }


def unflatten(flat: dict[str, str]) -> dict[str, Any]:
    """`tags.%` marks a map, whose keys may hold dots, and `disks.#` a list or a set."""
    values: dict[str, Any] = {}
    nested: dict[str, dict[str, str]] = defaultdict(dict)
    for key, value in flat.items():
        head, _, rest = key.partition(".")
        if rest:
            nested[head][rest] = value
        else:
            values[head] = value
    for head, inner in nested.items():
        if inner.pop("%", None) is not None:
            values[head] = inner
        elif inner.pop("#", None) is not None:
            items = unflatten(inner)
            values[head] = [items[index] for index in sorted(items, key=lambda index: (len(index), index))]
        else:
            values[head] = unflatten(inner)
    return values

"""What a provider's settings, resources and data sources look like."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from tfplugin.errors import AttributePath, refusal
from tfplugin.values import DYNAMIC, UNKNOWN, Type

_NESTINGS = {1: "single", 2: "list", 3: "set", 4: "map", 5: "group"}


@dataclass(frozen=True)
class Attribute:
    """An attribute or a nested block. Those with attributes of their own have `nested` and `nesting`."""

    type: Type
    description: str = ""
    required: bool = False
    optional: bool = False
    computed: bool = False
    sensitive: bool = False
    nested: "Schema | None" = None
    nesting: str = ""
    is_block: bool = False

    @property
    def is_settable(self) -> bool:
        return self.required or self.optional


@dataclass(frozen=True)
class Schema:
    attributes: dict[str, Attribute]
    description: str = ""
    version: int = 0

    @cached_property
    def type(self) -> Type:
        return ["object", {name: attribute.type for name, attribute in self.attributes.items()}]

    def complete(self, config: Any, path: AttributePath = ()) -> dict[str, Any]:
        """Check a configuration and fill in what it leaves out. Providers rely on Terraform for both."""
        if not isinstance(config, Mapping):
            raise refusal(path, f"Give a mapping, not {type(config).__name__}.")
        for name in config:
            if name not in self.attributes:
                raise refusal((*path, name), f"There is no such argument.{_hint(name, self.attributes)}")
        return {
            name: _completed(one, config.get(name), (*path, name)) for name, one in self.attributes.items()
        }

    def propose(self, prior: Any, config: Mapping[str, Any]) -> dict[str, Any]:
        """The configuration, with the prior value of whatever it leaves to the provider."""
        prior = prior if isinstance(prior, Mapping) else {}
        return {name: _proposed(one, prior.get(name), config[name]) for name, one in self.attributes.items()}


class Schemas(Mapping[str, Schema]):
    """By type name. Each is read when it is first asked for: a large provider has thousands."""

    def __init__(self, messages: Any, noun: str) -> None:
        self._messages, self._noun = messages, noun
        self._read: dict[str, Schema] = {}

    def __getitem__(self, name: str) -> Schema:
        if name not in self._messages:
            raise KeyError(name)
        if name not in self._read:
            self._read[name] = read_schema(self._messages[name])
        return self._read[name]

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._messages))

    def __len__(self) -> int:
        return len(self._messages)

    def named(self, name: str) -> Schema:
        if name not in self:
            raise refusal((), f"The provider has no {self._noun} {name}.{_hint(name, self)}")
        return self[name]


def read_schema(message: Any) -> Schema:
    return _block(message.block, message.version)


def _block(message: Any, version: int = 0) -> Schema:
    attributes = {one.name: _attribute(one) for one in message.attributes}
    attributes |= {one.type_name: _nested_block(one) for one in message.block_types}
    return Schema(dict(sorted(attributes.items())), message.description, version)


def _attribute(message: Any) -> Attribute:
    facts = (message.description, message.required, message.optional, message.computed, message.sensitive)
    if message.type:
        return Attribute(json.loads(message.type), *facts)
    nested = Schema({one.name: _attribute(one) for one in message.nested_type.attributes})
    nesting = _NESTINGS[message.nested_type.nesting]
    return Attribute(_collection(nesting, nested.type), *facts, nested=nested, nesting=nesting)


def _nested_block(message: Any) -> Attribute:
    nested, nesting = _block(message.block), _NESTINGS[message.nesting]
    # Such blocks may differ in type, so Terraform sends them as a tuple or an object.
    is_mixed = nesting in ("list", "map") and _has_dynamic(nested.type)
    return Attribute(
        DYNAMIC if is_mixed else _collection(nesting, nested.type),
        nested.description,
        required=message.min_items > 0,
        optional=message.min_items == 0,
        nested=nested,
        nesting=nesting,
        is_block=True,
    )


def _collection(nesting: str, element: Type) -> Type:
    return element if nesting in ("single", "group") else [nesting, element]


def _has_dynamic(kind: Any) -> bool:
    inner = kind.values() if isinstance(kind, dict) else kind
    return kind == DYNAMIC if isinstance(kind, str) else any(map(_has_dynamic, inner))


def _hint(name: Any, known: Mapping[str, Any]) -> str:
    return "".join(f" Did you mean {close}?" for close in get_close_matches(str(name), list(known), n=1))


def _completed(attribute: Attribute, value: Any, path: AttributePath) -> Any:
    if attribute.required and (value is None or (attribute.is_block and value == [])):
        raise refusal(path, "This argument is required.")
    if value is not None and not attribute.is_settable:
        raise refusal(path, "The provider computes this, so it cannot be set.")
    if value is None and attribute.is_block and attribute.nesting != "single":
        value = [] if attribute.nesting in ("list", "set") else {}
    if (nested := attribute.nested) is None or value is None or value is UNKNOWN:
        return value
    if attribute.nesting in ("list", "set") and not isinstance(value, list | tuple):
        value = [value]  # One block, as HCL writes it.
    if attribute.nesting == "map" and not isinstance(value, Mapping):
        raise refusal(path, f"Give a mapping, not {type(value).__name__}.")
    return _each(attribute, value, lambda item, steps: nested.complete(item, (*path, *steps)))


def _proposed(attribute: Attribute, prior: Any, config: Any) -> Any:
    if config is None:
        return prior if attribute.computed else None
    if (nested := attribute.nested) is None or config is UNKNOWN:
        return config

    def merged(item: Any, steps: AttributePath) -> Any:
        if attribute.nesting == "set":
            # A set's element has no place, so it is the one that this configuration would leave as it is.
            return next((old for old in prior or [] if nested.propose(old, item) == old), item)
        return nested.propose(value_at(prior, steps), item)

    return _each(attribute, config, merged)


def _each(attribute: Attribute, value: Any, change: Callable[[Any, AttributePath], Any]) -> Any:
    def changed(item: Any, *steps: str | int) -> Any:
        return item if item is UNKNOWN else change(item, steps)

    if attribute.nesting == "map":
        return {key: changed(item, key) for key, item in value.items()}
    if attribute.nesting in ("list", "set"):
        return [changed(item, index) for index, item in enumerate(value)]
    return changed(value)


def value_at(value: Any, path: AttributePath) -> Any:
    """None where the path leads nowhere."""
    for step in path:
        if isinstance(value, Mapping):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int):
            value = value[step] if step < len(value) else None
    return value

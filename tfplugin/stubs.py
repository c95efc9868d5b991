"""TypedDicts for a provider's configurations and states."""

from collections.abc import Collection
from typing import Any

from tfplugin.client import Provider
from tfplugin.errors import refusal
from tfplugin.generated import render
from tfplugin.schema import Attribute, Schema
from tfplugin.values import Type

_PRIMITIVES = {"string": "str", "number": "float", "bool": "bool", "dynamic": "Any"}


def codegen(provider: Provider, type_names: Collection[str] = ()) -> str:
    """The source of a module. For a large provider, name the resources and data sources that you need."""
    schema, writer = provider.schema, _Writer()
    if unknown := set(type_names).difference(schema.resources, schema.data_sources):
        raise refusal((), f"The provider has no resource or data source {', '.join(sorted(unknown))}.")
    writer.of_schema("ProviderConfig", schema.settings, is_config=True)
    for schemas, kind in ((schema.resources, ""), (schema.data_sources, "Data")):
        for name in schemas:
            if name in type_names or not type_names:
                writer.of_schema(f"{_camel(name)}{kind}Config", schemas[name], is_config=True)
                writer.of_schema(f"{_camel(name)}{kind}State", schemas[name], is_config=False)
    return render("stubs.py.j2", classes=writer.classes)


class _Writer:
    def __init__(self) -> None:
        # Each class's annotations. A class comes after those that it uses.
        self.classes: dict[str, dict[str, str]] = {}

    def of_schema(self, name: str, schema: Schema, *, is_config: bool) -> str:
        fields = {
            key: self._field(name + _camel(key), attribute, is_config)
            for key, attribute in schema.attributes.items()
            if attribute.is_settable or not is_config
        }
        return self._add(name, fields)

    def _field(self, name: str, attribute: Attribute, is_config: bool) -> str:
        if attribute.nested:
            inner = self.of_schema(name, attribute.nested, is_config=is_config)
            holders = {"list": "list[{}]", "set": "list[{}]", "map": "dict[str, {}]"}
            annotation = holders.get(attribute.nesting, "{}").format(inner)
        else:
            annotation = self._of_type(name, attribute.type, is_config)
        return annotation if attribute.required else _optional(annotation, is_config)

    def _of_type(self, name: str, kind: Type, is_config: bool) -> str:
        match kind:
            case str():
                return _PRIMITIVES[kind]
            case ["list" | "set", element]:
                return f"list[{self._of_type(name, element, is_config)}]"
            case ["map", element]:
                return f"dict[str, {self._of_type(name, element, is_config)}]"
            case ["object", attributes, *_]:
                fields = {
                    key: _optional(self._of_type(name + _camel(key), inner, is_config), is_config)
                    for key, inner in attributes.items()
                }
                return self._add(name, fields)
        return "list[Any]"

    def _add(self, name: str, fields: dict[str, Any]) -> str:
        while name in self.classes:
            name += "_"
        self.classes[name] = fields
        return name


def _optional(annotation: str, is_config: bool) -> str:
    return f"NotRequired[{annotation} | None]" if is_config else f"{annotation} | None"


def _camel(name: str) -> str:
    return "".join(filter(str.isalnum, name.title()))

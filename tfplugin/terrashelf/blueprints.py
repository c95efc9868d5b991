"""The terrashelf_blueprint data source."""

from typing import Any

from tf.iface import DataSource
from tf.schema import Attribute, Schema
from tf.types import Bool, List, String

from tfplugin.terrashelf.api import reporting


class Blueprint(DataSource):
    def __init__(self, provider: Any) -> None:
        self.provider = provider

    @classmethod
    def get_name(cls) -> str:
        return "blueprint"

    @classmethod
    def get_schema(cls) -> Schema:
        attributes = [
            Attribute("name", String(), required=True),
            Attribute("id", String(), computed=True),
            Attribute("description", String(), computed=True),
            Attribute("is_orderable", Bool(), computed=True),
            Attribute("items", List(String()), "The names of its build items, in order.", computed=True),
        ]
        return Schema(attributes, description="Finds a blueprint by its name.")

    def read(self, context: Any, config: dict[str, Any]) -> dict[str, Any] | None:
        with reporting(context, "The blueprint could not be read"):
            found = self.provider.connect().named("blueprints", config["name"], "blueprint")
            return {
                **{name: found[name] for name in ("name", "id", "description")},
                "is_orderable": found["isOrderable"],
                "items": [item["name"] for item in found["deploymentItems"]],
            }
        return None

"""The values that an item gets without asking the orderer."""

from typing import Any

from accounts.models import Group
from catalog.models import GenericJobServiceItem
from infrastructure.models import Environment, Parameter


def blueprint_values(item: GenericJobServiceItem) -> dict[str, Any]:
    rows = item.blueprint.parameters.all() if item.blueprint else []
    return {row.name: row.value for row in rows if row.value is not None}


def preset_values(item: GenericJobServiceItem, group: Group, environment: Environment) -> dict[str, Any]:
    """Weakest first: the group, the environment, the item's values there, the blueprint."""
    return {
        **group.parameters,
        **environment.parameters,
        **item.predefined_parameters(environment),
        **blueprint_values(item),
    }


def only_option(parameter: Parameter) -> Any:
    if len(parameter.options) != 1:
        return None
    return parameter.options if parameter.allow_multiple else parameter.options[0]


def own_value(parameter: Parameter) -> Any:
    """What applies where nothing presets it and nobody answers."""
    return parameter.default if (option := only_option(parameter)) is None else option

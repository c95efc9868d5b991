"""The parameters that an item's templates refer to."""

from typing import Any

from infrastructure.models import Parameter
from infrastructure.values import UNTYPED, undefined_parameter
from tfengine.environment import VARIABLE_PREFIX
from tfengine.module import Module, Variable
from variable_maps.references import parameters_in
from variable_maps.rendering import whole_expression

_TYPES = {"number": Parameter.Type.DEC, "bool": Parameter.Type.BOOL}


def wanted_parameters(variable_map: dict[str, Any], name_template: str, module: Module) -> list[Parameter]:
    names = parameters_in([variable_map, name_template])
    defined = Parameter.objects.in_bulk(names, field_name="name")
    return [
        defined.get(name) or _from_variables(name, not is_optional, variable_map, module)
        for name, is_optional in names.items()
    ]


def _from_variables(name: str, required: bool, variable_map: dict[str, Any], module: Module) -> Parameter:
    """Nothing defines the name, so the variables that it feeds say what it is."""
    fed = [
        (variable, variable_map[key])
        for variable in module.variables.values()
        if (key := VARIABLE_PREFIX + variable.name) in variable_map
        and name in parameters_in(variable_map[key])
    ]
    direct = next((variable for variable, value in fed if _is_only(name, value)), Variable(name))
    is_secret = any(variable.sensitive for variable, _ in fed)
    kind = Parameter.Type.PWD if is_secret else _TYPES.get(direct.type, UNTYPED)
    return undefined_parameter(name, type=kind, required=required, description=direct.description)


def _is_only(name: str, value: Any) -> bool:
    expression = whole_expression(value) if isinstance(value, str) else None
    return expression is not None and expression.token.strip() == name

"""The parameters that an item's templates refer to."""

from typing import Any

from infrastructure.models import Parameter
from infrastructure.values import UNTYPED, undefined_parameter
from tfengine.environment import VARIABLE_PREFIX
from tfengine.module import Module, Variable
from variable_maps.references import parameters_in
from variable_maps.rendering import whole_expression

_TYPES: dict[str, str] = {"number": Parameter.Type.DEC, "bool": Parameter.Type.BOOL}
_SECRET_TYPES: dict[str, str] = {
    Parameter.Type.STR: Parameter.Type.PWD,
    Parameter.Type.TXT: Parameter.Type.ETXT,
}


def wanted_parameters(variable_map: dict[str, Any], name_template: str, module: Module) -> list[Parameter]:
    """A name that nothing defines takes its type and help from the variables that it feeds."""
    names = parameters_in([variable_map, name_template])
    defined = Parameter.objects.in_bulk(names, field_name="name")
    wanted = []
    for name, is_optional in names.items():
        fed = [
            (variable, variable_map[key])
            for variable in module.variables.values()
            if (key := VARIABLE_PREFIX + variable.name) in variable_map
            and name in parameters_in(variable_map[key])
        ]
        direct = next((variable for variable, value in fed if _is_only(name, value)), Variable(name))
        if parameter := defined.get(name):
            # A definition may not know that this source calls it sensitive.
            if direct.sensitive and not parameter.options:
                parameter.type = _SECRET_TYPES.get(parameter.type, parameter.type)
        else:
            is_secret = any(variable.sensitive for variable, _ in fed)
            kind = Parameter.Type.PWD if is_secret else _TYPES.get(direct.type, UNTYPED)
            parameter = undefined_parameter(
                name, type=kind, required=not is_optional, description=direct.description
            )
        wanted.append(parameter)
    return wanted


def _is_only(name: str, value: Any) -> bool:
    expression = whole_expression(value) if isinstance(value, str) else None
    return expression is not None and expression.token.strip() == name

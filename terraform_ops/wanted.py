"""The parameters that an item's templates refer to."""

from typing import Any

from infrastructure.models import Parameter
from infrastructure.values import UNTYPED, undefined_parameter
from tfengine.environment import VARIABLE_PREFIX
from tfengine.module import Module, Variable
from variable_maps.references import parameters_in
from variable_maps.rendering import whole_expression

_TYPES: dict[str, str] = {"number": Parameter.Type.DEC, "bool": Parameter.Type.BOOL}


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
        parameter = defined.get(name) or undefined_parameter(
            name,
            type=_TYPES.get(direct.type, UNTYPED),
            required=not is_optional,
            description=direct.description,
        )
        # A defined name that is only a part of a sensitive value, such as a URL's host, is as it was defined.
        candidates = [direct] if name in defined else [variable for variable, _ in fed]
        parameter.feeds_sensitive_variable = not parameter.options and any(v.sensitive for v in candidates)
        parameter.collection_type = direct.type if direct.is_collection else ""
        wanted.append(parameter)
    return wanted


def _is_only(name: str, value: Any) -> bool:
    expression = whole_expression(value) if isinstance(value, str) else None
    return expression is not None and expression.token.strip() == name

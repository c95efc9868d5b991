"""What an admin should know about a prepared source. None of it stops an order."""

from terraform_ops.chaining import reference_problems
from terraform_ops.publishing import Item
from tfengine.environment import VARIABLE_PREFIX
from tfengine.module import Module


def item_warnings(item: Item) -> list[str]:
    if item.source_status != Item.SourceStatus.READY:
        return []
    module = item.module
    origins = {
        key.removeprefix(VARIABLE_PREFIX): origin
        for key, origin in item.merged_map()[1].items()
        if key.startswith(VARIABLE_PREFIX)
    }
    found = [
        f'Nothing supplies the required variable {name}. Add "{VARIABLE_PREFIX}{name}" to a variable map, '
        "or give the variable a default."
        for name, variable in module.variables.items()
        if variable.required and name not in origins and name not in module.tfvars
    ]
    found += reference_problems(item, item.merged_map()[0])
    found += _undeclared(module, origins)
    if module.backend:
        found.append(f"The source's {module.backend} backend is not used. Terrashelf keeps the state itself.")
    found += [
        f"Terrashelf could not read {name}, so it knows nothing of the variables there. "
        "Terraform still reads the file."
        for name in module.unreadable
    ]
    return found


def _undeclared(module: Module, origins: dict[str, str]) -> list[str]:
    if any(".tfvars" not in name for name in module.unreadable):
        return []  # The file that could not be read may declare them.
    return [
        f"{VARIABLE_PREFIX}{name} (from {origin}) has no effect: the source declares no variable {name}."
        for name, origin in origins.items()
        if name not in module.variables
    ]

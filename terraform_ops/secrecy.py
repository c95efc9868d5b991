"""Which of an admin's values are secret, though no parameter says so."""

from infrastructure.models import Parameter
from terraform_ops.models import TerraformOperationBlueprintItem
from tfengine.environment import VARIABLE_PREFIX
from variable_maps.references import parameters_in


def sensitive_names() -> set[str]:
    """Names that no parameter defines, and that are secret because they feed a sensitive variable."""
    items = TerraformOperationBlueprintItem.objects.exclude(blueprint=None)
    templates = []
    for item in items.prefetch_related("prepared", "map_links__variable_map"):
        # As `merged_map` gives, without a query for each item.
        layers = [*(link.variable_map.map for link in item.map_links.all()), item.local_variable_map]
        merged = {key: value for layer in layers for key, value in layer.items()}
        sensitive = (name for name, variable in item.module.variables.items() if variable.sensitive)
        templates += [merged.get(VARIABLE_PREFIX + name) for name in sensitive]
    return set(parameters_in(templates)).difference(Parameter.objects.values_list("name", flat=True))

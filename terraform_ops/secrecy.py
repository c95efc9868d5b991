"""Which of an admin's values are secret, though nothing says so of them directly."""

from terraform_ops.models import TerraformOperationBlueprintItem


def sensitive_names() -> set[str]:
    """Names that no parameter defines, and that are secret because they feed a sensitive variable."""
    items = TerraformOperationBlueprintItem.objects.exclude(blueprint=None)
    wanted = (parameter for item in items for parameter in item.wanted_parameters())
    return {parameter.name for parameter in wanted if parameter.is_secret and parameter.pk is None}

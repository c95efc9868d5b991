from catalog.models import GenericJobServiceItem, ServiceBlueprint, ServiceItem
from terraform_ops.models import TerraformOperationBlueprintItem

__all__ = ["GenericJobServiceItem", "ServiceBlueprint", "ServiceItem", "TerraformOperationBlueprintItem"]

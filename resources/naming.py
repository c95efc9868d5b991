from typing import Any

from catalog.models import ResourceType
from common.methods import generate_unique_name
from resources.models import Lifecycle, Resource
from variable_maps.rendering import render_text


def name_from_template(template: str, context: dict[str, Any], resource_type: ResourceType) -> str:
    """Empty where there is no template, or it renders blank."""
    name = " ".join(render_text(template, context).replace("\0", "").split())
    return unique_name(name, resource_type) if name else ""


def unique_name(name: str, resource_type: ResourceType) -> str:
    return generate_unique_name(
        name[: Resource.LONGEST_NAME],
        Resource,
        excludes={"lifecycle": Lifecycle.HISTORICAL},
        filter_by={"resource_type_id": resource_type.pk},
    )

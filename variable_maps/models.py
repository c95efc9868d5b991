from typing import Any

from django.db import models

from common.fields import EncryptedJSONField
from common.models import NamedModel
from variable_maps.checks import check_map


class VariableMap(NamedModel):
    ID_PREFIX = "MAP"

    description = models.TextField(blank=True)
    # Encrypted, since people paste credentials into maps.
    map = EncryptedJSONField(default=dict, blank=True, validators=[check_map])


def merge_maps(maps: list[tuple[str, dict[str, Any]]]) -> tuple[dict[str, Any], dict[str, str]]:
    """Later maps win, as with dict.update. Also returns the name of the map that each key came from."""
    merged = {key: value for _, variable_map in maps for key, value in variable_map.items()}
    origins = {key: name for name, variable_map in maps for key in variable_map}
    return merged, origins

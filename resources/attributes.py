"""CloudBolt scripts read and assign a resource's parameters as if they were its own attributes."""

import json
import re
from typing import TYPE_CHECKING, Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models

from common.errors import Refused
from common.fields import EncryptedJSONField
from infrastructure.models import Parameter

# A script may use a name that no parameter defines, and then only the name tells.
_SECRET_NAME = re.compile(r"(^|_)(password|passwd|secret|token|(private|secret|api)_key)$", re.IGNORECASE)


def secret_among(names: Any) -> set[str]:
    defined = Parameter.objects.in_bulk(names, field_name="name")
    return {
        name for name in names if (defined[name].is_secret if name in defined else _SECRET_NAME.search(name))
    }


class HasAttributes(models.Model):
    # Parameter values to show. Secrets are never here.
    attributes = models.JSONField(default=dict)
    secret_attributes = EncryptedJSONField(null=True)

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        if kwargs.get("update_fields") is None:
            self.set_attributes(self.assigned_attributes())
        super().save(*args, **kwargs)

    def assigned_attributes(self) -> dict[str, Any]:
        """What has been assigned to this object, and not yet saved."""
        return {name: value for name, value in vars(self).items() if self._is_free(name)}

    def all_attributes(self) -> dict[str, Any]:
        assigned = {name: _as_json(name, value) for name, value in self.assigned_attributes().items()}
        return {**self.attributes, **(self.secret_attributes or {}), **assigned}

    def set_attributes(self, values: dict[str, Any], secret: Any = ()) -> None:
        """None removes one. It does not save."""
        if not values:
            return
        hidden = {*secret, *secret_among(values), *(self.secret_attributes or {})}
        stored = {**self.attributes, **(self.secret_attributes or {})}
        stored |= {name: _as_json(name, value) for name, value in values.items()}
        kept = {name: value for name, value in stored.items() if value is not None}
        self.attributes = {name: value for name, value in kept.items() if name not in hidden}
        self.secret_attributes = {name: value for name, value in kept.items() if name in hidden} or None
        for name in filter(self._is_free, values):
            vars(self).pop(name, None)

    @classmethod
    def _is_free(cls, name: str) -> bool:
        return not name.startswith("_") and not hasattr(cls, name)

    if not TYPE_CHECKING:  # The type checker would take any misspelt name for an attribute.

        def __getattr__(self, name):
            if self._is_free(name):
                for stored in (vars(self).get("attributes"), vars(self).get("secret_attributes")):
                    if stored and name in stored:
                        return stored[name]
            # Raises the error that brought us here, such as a relation's DoesNotExist.
            return super().__getattribute__(name)


def _as_json(name: str, value: Any) -> Any:
    try:
        return json.loads(json.dumps(value, cls=DjangoJSONEncoder, allow_nan=False))
    except (TypeError, ValueError):
        raise Refused(f"{name} cannot be stored: give text, a number, a list or a dict.") from None

"""What every serializer shares: camelCase names, `_links`, references, and CloudBolt's dates."""

import re
from collections.abc import Mapping
from typing import Any

from django.db.models import Q
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import ParseError

from accounts.models import UserProfile
from api.links import href, id_in, link
from api.parsing import read_json

LINK_SCHEMA = {"type": "object", "properties": {"href": {"type": "string"}, "title": {"type": "string"}}}
LINKS_SCHEMA = {
    "type": "object",
    "description": "By name, a link or a list of links. An absent link is {}.",
    "additionalProperties": {"oneOf": [LINK_SCHEMA, {"type": "array", "items": LINK_SCHEMA}]},
}
ORDER_DATE = "%Y-%m-%dT%H:%M:%S.%f"
JOB_DATE = "%Y-%m-%d %H:%M:%S.%f"
RESOURCE_DATE = "%Y-%m-%d %H:%M:%S"


def camel(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])_([a-z0-9])", lambda found: found[1].upper(), name)


class Shape(serializers.Serializer):
    """Fields are declared and validated in snake_case, and sent in camelCase."""

    def get_fields(self) -> dict[str, Any]:
        fields = super().get_fields()
        for name, field in fields.items():
            if isinstance(field, serializers.SerializerMethodField):
                field.method_name = f"get_{name}"
            elif camel(name) != name:
                field.source = field.source or name
        return {camel(name): field for name, field in fields.items()}

    def to_internal_value(self, data: Any) -> Any:
        """A misspelt field is refused, since to ignore it would do what the caller did not mean."""
        names = data if isinstance(data, Mapping) else ()
        if unknown := [name for name in names if name not in self.fields and data[name] not in (None, "")]:
            known = ", ".join(name for name, field in self.fields.items() if not field.read_only)
            message = f"There is no such field. The fields are: {known}."
            raise serializers.ValidationError({name[:100]: [message] for name in unknown[:20]})
        return super().to_internal_value(data)

    @property
    def profile(self) -> UserProfile:
        return UserProfile.of(self.context["request"].user)


class Linked(Shape):
    """An object with an ID and an address."""

    _links = serializers.SerializerMethodField()
    id = serializers.CharField(source="global_id", read_only=True)

    def links(self, instance: Any) -> dict[str, Any]:
        return {}

    @extend_schema_field(LINKS_SCHEMA)
    def get__links(self, instance: Any) -> dict[str, Any]:
        return {"self": link(instance), **self.links(instance)}


@extend_schema_field(LINK_SCHEMA)
class LinkField(serializers.ReadOnlyField):
    def get_attribute(self, instance: Any) -> Any:
        return link(super().get_attribute(instance))


@extend_schema_field({"type": "string", "description": "UTC, with no zone."})
class Date(serializers.ReadOnlyField):
    def __init__(self, layout: str = ORDER_DATE, **options: Any) -> None:
        self.layout = layout
        super().__init__(**options)

    def to_representation(self, value: Any) -> str:
        return value.strftime(self.layout)


class Fixed(serializers.Field):
    """A field that CloudBolt's clients expect, for something that never varies here."""

    def __init__(self, value: Any) -> None:
        self.value = value
        super().__init__(read_only=True, source="*")

    def to_representation(self, instance: Any) -> Any:
        return self.value


@extend_schema_field({"type": "object", "additionalProperties": {}})
class JsonObject(serializers.Field):
    """An object whose keys are the user's own. In a form it is sent as JSON text."""

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        try:
            data = read_json(data) if isinstance(data, str) else data
        except ParseError as error:
            raise serializers.ValidationError(error.detail) from None
        if not isinstance(data, dict):
            raise serializers.ValidationError("Give a JSON object.")
        return data

    def to_representation(self, value: Any) -> Any:
        return value


@extend_schema_field({"type": "string", "description": "An href, an ID or a name."})
class Reference(serializers.RelatedField):
    """Finds an object among those that the caller may see. A link from a reply does too."""

    def __init__(self, model: Any, name_field: str | None = "name", **options: Any) -> None:
        self.model, self.name_field = model, name_field
        super().__init__(**options)

    def get_queryset(self) -> Any:
        objects = self.model.objects.all()
        profile = UserProfile.of(self.context["request"].user)
        return objects.visible_to(profile) if hasattr(objects, "visible_to") else objects

    def to_internal_value(self, data: Any) -> Any:
        text = data.get("href") if isinstance(data, dict) else data
        if not isinstance(text, str) or "\0" in text:
            raise serializers.ValidationError("Give an href or an ID, as text.")
        wanted = Q(global_id=id_in(text)) | (Q(**{self.name_field: text}) if self.name_field else Q())
        if found := self.get_queryset().filter(wanted).first():
            return found
        raise serializers.ValidationError(f"You can see no {self.model._meta.verbose_name} {text[:200]!r}.")

    def to_representation(self, value: Any) -> str:
        return href(value)

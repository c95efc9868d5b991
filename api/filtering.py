"""CloudBolt's `filter`, `ordering` and `sort`, over the fields that each list allows."""

import re
from datetime import UTC, datetime
from functools import reduce
from operator import and_, or_
from typing import Any

from django.db import models
from django.db.models import Q, QuerySet
from rest_framework.exceptions import ValidationError
from rest_framework.filters import BaseFilterBackend

from api.links import id_in
from api.serializing import camel

LONGEST_FILTER = 4000
MOST_TERMS = 50
_TEXT_OPERATORS = ("iexact", "contains", "icontains", "startswith", "istartswith", "endswith", "iendswith")
_OPERATORS = ("exact", "in", "not_in", "gt", "gte", "lt", "lte", "isnull", *_TEXT_OPERATORS)
# A semicolon inside a value stays there, unless a field's name follows it.
_AND = re.compile(r';(?=\s*(?:"?[\w.]+"?:|\[\{|$))')


def related(name: str, path: str = "", title: str = "name") -> dict[str, str]:
    """The filter fields of a relation: its ID, and its name where it has one."""
    path = path or name
    fields = {name: f"{path}__global_id", f"{name}.id": f"{path}__global_id"}
    return fields | ({f"{name}.{title.rpartition('__')[2]}": f"{path}__{title}"} if title else {})


class CloudBoltFilter(BaseFilterBackend):
    """A view's `filter_fields` maps public names to model paths. No other path can be reached."""

    def filter_queryset(self, request: Any, queryset: Any, view: Any) -> Any:
        if view.detail:
            return queryset
        return narrowed(queryset, request.query_params, view.filter_fields)

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        names = ", ".join(f"`{name}`" for name in view.filter_fields)
        descriptions = {
            "filter": f"`field:value` or `field.operator:value`, joined by `;`. Fields: {names}.",
            "ordering": "Fields to sort by, as in `-name,id`.",
            "sort": "The same as `ordering`, written `name|desc,id|asc`.",
        }
        return [
            {"name": name, "in": "query", "description": text, "schema": {"type": "string"}}
            for name, text in descriptions.items()
        ]


def narrowed(queryset: QuerySet, query: Any, fields: dict[str, str]) -> QuerySet:
    if text := ";".join(query.getlist("filter")):
        condition = _condition(text, queryset.model, fields)
        if any(queryset.model._meta.get_field(name).is_relation for name in condition.referenced_base_fields):
            # A subquery, so that a match through a to-many relation lists its object once.
            condition = Q(pk__in=queryset.model._base_manager.filter(condition).values("pk"))
        queryset = queryset.filter(condition)
    if text := query.get("ordering") or query.get("sort"):
        keys = [_sort_key(key.strip(), queryset.model, fields) for key in text.split(",")[:MOST_TERMS]]
        queryset = queryset.order_by(*keys, "pk")
    return queryset


def refuse_narrowing(query: Any) -> None:
    """For a list without filter fields. To ignore a filter would hand a script the wrong first match."""
    for parameter in ("filter", "ordering", "sort"):
        if any(query.getlist(parameter)):
            raise _refuse("This list cannot be filtered or sorted. Read it whole.", parameter)


def _refuse(message: str, parameter: str = "filter") -> ValidationError:
    return ValidationError({parameter: [message]})


def _condition(text: str, model: Any, fields: dict[str, str]) -> Q:
    groups = [_alternatives(term.strip()) for term in _AND.split(text) if term.strip()]
    if len(text) > LONGEST_FILTER or sum(map(len, groups)) > MOST_TERMS or "\0" in text:
        raise _refuse(f"A filter has at most {MOST_TERMS} terms and {LONGEST_FILTER} characters, and no NUL.")
    return reduce(
        and_, (reduce(or_, (_term(term, model, fields) for term in group)) for group in groups), Q()
    )


def _alternatives(term: str) -> list[str]:
    is_a_choice = term.startswith("[{") and term.endswith("}]")
    return re.split(r"\},\s*\{", term[2:-2]) if is_a_choice else [term]


def _term(term: str, model: Any, fields: dict[str, str]) -> Q:
    key, colon, text = term.partition(":")
    if not colon:
        raise _refuse(f"Write {term!r} as field:value.")
    if key.startswith('"'):
        key, text = key.strip('"'), text.strip().strip('"')
    *parts, operator = re.split(r"\.|__", key)
    if operator not in _OPERATORS or not parts:
        parts, operator = [*parts, operator], "exact"
    path = _path(parts, fields, "filter")
    field = _fields_along(model, path)[-1]
    if operator == "isnull":
        return Q(**{f"{path}__isnull": _boolean(text)})
    if operator in ("in", "not_in"):
        items = [item.strip().strip("\"'") for item in text.removeprefix("[").removesuffix("]").split(",")]
        condition = Q(**{f"{path}__in": [_value(field, item) for item in items if item]})
        return condition if operator == "in" else ~condition
    if operator in _TEXT_OPERATORS and not isinstance(field, models.CharField | models.TextField):
        if operator != "iexact":
            raise _refuse(f"{key} is not text, so it cannot take {operator}.")
        operator = "exact"
    return Q(**{f"{path}__{operator}": _value(field, text)})


def _path(parts: list[str], fields: dict[str, str], parameter: str) -> str:
    name = ".".join("id" if camel(part) == "globalId" else camel(part) for part in parts)
    if name not in fields:
        raise _refuse(
            f"This list has no field {name[:100]!r}. Its fields are: {', '.join(fields)}.", parameter
        )
    return fields[name]


def _fields_along(model: Any, path: str) -> list[Any]:
    found = []
    for name in path.split("__"):
        found.append(model._meta.get_field(name))
        model = found[-1].related_model
    return found


def _value(field: Any, text: str) -> Any:
    if isinstance(field, models.BooleanField):
        return _boolean(text)
    if isinstance(field, models.DateTimeField):
        try:
            time = datetime.fromisoformat(text)
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            raise _refuse(f"{text!r} is not a date. Write it as 2026-01-31 or 2026-01-31T09:30:00.") from None
    return id_in(text) if field.name == "global_id" else text


def _boolean(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise _refuse(f"Give True or False, not {text!r}.")
    return text.lower() == "true"


def _sort_key(key: str, model: Any, fields: dict[str, str]) -> Any:
    name, _, direction = key.partition("|")
    if direction.lower() not in ("", "asc", "desc"):
        raise _refuse("The direction is asc or desc.", "ordering")
    path = _path(re.split(r"\.|__", name.removeprefix("-")), fields, "ordering")
    if any(field.many_to_many or field.one_to_many for field in _fields_along(model, path)):
        raise _refuse(f"An object can have several of {name}, so a list cannot be sorted by it.", "ordering")
    # SQLite and PostgreSQL disagree on where nulls go.
    is_descending = name.startswith("-") or direction.lower() == "desc"
    return models.F(path).desc(nulls_last=True) if is_descending else models.F(path).asc(nulls_last=True)

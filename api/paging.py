"""The list envelope: `_links`, `total`, `count` and `_embedded.<the route's last segment>`."""

import re
from math import ceil
from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.pagination import BasePagination
from rest_framework.response import Response

from api.filtering import refuse_narrowing
from api.links import Link
from api.serializing import LINKS_SCHEMA
from common.listing import rows_between

PAGE_SIZE = 100
LARGEST_PAGE = 10_000


class _PageQuery(serializers.Serializer):
    page = serializers.IntegerField(min_value=1, max_value=10**9, default=1)
    page_size = serializers.IntegerField(min_value=1, max_value=LARGEST_PAGE, default=PAGE_SIZE)
    last = serializers.IntegerField(min_value=1, max_value=LARGEST_PAGE, required=False)


class Envelope(BasePagination):
    def __init__(self, name: str = "") -> None:
        self.name = name

    def paginate_queryset(self, queryset: Any, request: Any, view: Any = None) -> list[Any]:
        """A page past the end is empty, so that a list which shrinks does not fail a loop over it."""
        if not view.filter_backends:
            refuse_narrowing(request.query_params)
        query = _PageQuery(data=request.query_params)
        query.is_valid(raise_exception=True)
        self.request, self.name = request, request.path.rstrip("/").rpartition("/")[2]
        self.number, size = query.validated_data["page"], query.validated_data["page_size"]
        found = queryset.count() if isinstance(queryset, QuerySet) else len(queryset)
        self.total = min(found, query.validated_data.get("last", found))
        self.pages = max(1, ceil(self.total / size))
        start = found - self.total + (self.number - 1) * size
        return rows_between(queryset, start, start + size)

    def get_paginated_response(self, data: Any) -> Response:
        links = {"self": self._link(self.number)}
        if self.number < self.pages:
            links["next"] = self._link(self.number + 1)
        if self.number > 1:
            links["previous"] = self._link(min(self.number - 1, self.pages))
        return Response(
            {"_links": links, "total": self.total, "count": len(data), "_embedded": {self.name: data}}
        )

    def _link(self, number: int) -> Link:
        query = self.request.query_params.copy()
        query["page"] = number
        words = re.sub(r"(?=[A-Z])", " ", self.name).title()
        return {
            "href": f"{self.request.path}?{query.urlencode()}",
            "title": f"List of {words} - Page {number} of {self.pages}",
        }

    def get_paginated_response_schema(self, schema: Any) -> dict[str, Any]:
        properties = {
            "_links": LINKS_SCHEMA,
            "total": {"type": "integer", "description": "All matches."},
            "count": {"type": "integer", "description": "Those on this page."},
            "_embedded": {"type": "object", "properties": {self.name: schema}, "required": [self.name]},
        }
        return {"type": "object", "properties": properties, "required": list(properties)}

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        size = {"type": "integer", "minimum": 1, "maximum": LARGEST_PAGE}
        return [
            {"name": "page", "in": "query", "schema": {"type": "integer", "minimum": 1, "default": 1}},
            {"name": "page_size", "in": "query", "schema": size | {"default": PAGE_SIZE}},
            {"name": "last", "in": "query", "description": "Only the last so many matches.", "schema": size},
        ]

"""Search, filters and paging, the same on every list page."""

from functools import reduce
from operator import or_
from typing import Any

import django_filters
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest

PAGE_SIZE = 25


class SearchFilterSet(django_filters.FilterSet):
    search_fields: tuple[str, ...] = ("name", "global_id")

    q = django_filters.CharFilter(method="search", label="Search")

    def search(self, queryset: QuerySet, name: str, text: str) -> QuerySet:
        return queryset.filter(
            reduce(or_, (Q(**{f"{field}__icontains": text}) for field in self.search_fields))
        )


def listing(
    request: HttpRequest,
    queryset: QuerySet,
    filters: type[SearchFilterSet] = SearchFilterSet,
    size: int = PAGE_SIZE,
) -> dict[str, Any]:
    """The context for `_filters.html` and `_paging.html`."""
    filterset = filters(request.GET, queryset, request=request)
    return {
        "filters": filterset.form,
        "is_filtered": any(request.GET.get(name) for name in filterset.filters),
        "page": Paginator(filterset.qs, size).get_page(request.GET.get("page")),
    }

"""Remove what is old and unused. Each pass does a bounded amount, since it runs inside beat."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from jobs.models import LogChunk
from terraform_ops.models import PreparedSource, Snapshot, UploadedZip

SMALL_ROWS_AT_ONCE = 2000
SOURCES_AT_ONCE = 5
# A source is stored a while before the row that will use it.
SOURCE_GRACE = timedelta(days=1)


def clean_up() -> None:
    now = timezone.now()
    if settings.LOG_DAYS:
        # Looking only at the oldest keeps a pass quick, however long the history is.
        oldest = LogChunk.objects.filter(job__ended__isnull=False).order_by("id")[:SMALL_ROWS_AT_ONCE]
        ends = oldest.values_list("pk", "job__ended")
        expired = [pk for pk, ended in ends if ended and (now - ended).days >= settings.LOG_DAYS]
        LogChunk.objects.filter(pk__in=expired).delete()
    _delete_some(Session.objects.filter(expire_date__lt=now), SMALL_ROWS_AT_ONCE)
    for model in (PreparedSource, Snapshot, UploadedZip):
        _delete_some(_unused(model).filter(created__lt=now - SOURCE_GRACE), SOURCES_AT_ONCE)


def _unused(model: Any) -> QuerySet[Any]:
    """Rows that no row of any model refers to."""
    rows = model.objects.all()
    for relation in model._meta.get_fields(include_hidden=True):
        if relation.one_to_many or (relation.one_to_one and not relation.concrete):
            users: Any = QuerySet(relation.related_model).filter(**{relation.field.name: OuterRef("pk")})
            rows = rows.filter(~Exists(users))
    return rows


def _delete_some(rows: QuerySet[Any], most: int) -> None:
    if found := list(rows.values_list("pk", flat=True)[:most]):
        rows.filter(pk__in=found).delete()

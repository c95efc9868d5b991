from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from common.models import SiteSettings


@login_not_required
@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    """The database alone decides: an order placed while the broker is away is sent again later."""
    try:
        SiteSettings.load()
    except DatabaseError:
        return HttpResponse("The database cannot be reached.\n", status=503, content_type="text/plain")
    return HttpResponse("ok\n", content_type="text/plain")

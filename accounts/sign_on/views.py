from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST


@login_not_required
@require_POST
def start(request: HttpRequest) -> HttpResponse:
    _require_sign_on()
    from accounts.sign_on import openid

    wanted = request.POST.get("next", "")
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, allowed_hosts=None)
    return openid.start(request, wanted if is_ours else "")


@login_not_required
@require_GET
@never_cache
def callback(request: HttpRequest) -> HttpResponse:
    _require_sign_on()
    from accounts.sign_on import openid

    return openid.finish(request)


def _require_sign_on() -> None:
    if not settings.SIGN_ON:
        raise Http404("Single sign-on is off.")

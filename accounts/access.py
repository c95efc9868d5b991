from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponseBase

from accounts.administering import require_admin
from accounts.models import UserProfile

View = Callable[..., HttpResponseBase]


def profile_of(request: HttpRequest) -> UserProfile:
    return UserProfile.of(request.user)


def admin_required(view: View) -> View:
    @wraps(view)
    def checked(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        require_admin(profile_of(request))
        return view(request, *args, **kwargs)

    return checked

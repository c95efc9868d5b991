from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase

from accounts.models import UserProfile

View = Callable[..., HttpResponseBase]


def profile_of(request: HttpRequest) -> UserProfile:
    return UserProfile.of(request.user)


def admin_required(view: View) -> View:
    @wraps(view)
    def checked(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not profile_of(request).is_admin:
            raise PermissionDenied("Only an admin can do this.")
        return view(request, *args, **kwargs)

    return checked

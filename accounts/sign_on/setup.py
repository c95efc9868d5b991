"""What follows from the sign-on settings, without loading the protocol."""

import hashlib
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse


def provider_id() -> str:
    """A subject is unique only within its issuer, so another issuer's people must not match ours."""
    return "oidc-" + hashlib.sha256(settings.SIGN_ON.issuer.encode()).hexdigest()[:16]


def callback_url(request: HttpRequest) -> str:
    path = reverse("sign-on-callback")
    return settings.SITE_URL + path if settings.SITE_URL else request.build_absolute_uri(path)


def is_connected(user: Any) -> bool:
    return bool(settings.SIGN_ON) and user.socialaccount_set.filter(provider=provider_id()).exists()


def describe_sign_on(request: HttpRequest) -> dict[str, Any]:
    """What an admin needs in order to register us with a provider."""
    ours = settings.SIGN_ON
    return {
        "is_on": bool(ours),
        "issuer": ours.issuer,
        "groups_claim": ours.groups_claim,
        "redirect_uri": callback_url(request),
    }

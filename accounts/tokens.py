"""Sign-in tokens for the API. They are signed, not stored, and end when the password changes."""

from django.conf import settings
from django.contrib.auth.models import User
from django.core import signing
from django.utils.crypto import constant_time_compare

_SALT = "terrashelf.api-token"


def issue_token(user: User) -> str:
    return signing.dumps([user.pk, user.get_session_auth_hash()], salt=_SALT)


def user_for_token(token: str) -> User | None:
    try:
        user_id, password_mark = signing.loads(token, salt=_SALT, max_age=settings.API_TOKEN_SECONDS)
    except signing.BadSignature:
        return None
    user = User.objects.select_related("profile").filter(pk=user_id, is_active=True).first()
    return user if user and constant_time_compare(password_mark, user.get_session_auth_hash()) else None

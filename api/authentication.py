from typing import Any

from rest_framework.authentication import BaseAuthentication, get_authorization_header
from rest_framework.exceptions import AuthenticationFailed

from accounts.tokens import user_for_token


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Any) -> tuple[Any, str] | None:
        scheme, _, rest = get_authorization_header(request).decode("latin-1").partition(" ")
        if scheme.lower() != "bearer":
            return None
        token = rest.strip()
        if user := user_for_token(token):
            return user, token
        raise AuthenticationFailed("The token is wrong, expired or revoked. Get one from POST apiToken/.")

    def authenticate_header(self, request: Any) -> str:
        return "Bearer"

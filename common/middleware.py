from collections.abc import Callable
from typing import Any

from django.http import HttpResponse, HttpResponseNotAllowed
from django.template.loader import render_to_string
from django_htmx.http import HttpResponseClientRedirect


class NotAllowedPageMiddleware:
    """Signing in again after pressing a button ends in a GET of its address, which Django leaves blank."""

    def __init__(self, get_response: Callable[[Any], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: Any) -> HttpResponse:
        response = self.get_response(request)
        if isinstance(response, HttpResponseNotAllowed):
            response.content = render_to_string("405.html", request=request)
        return response


class HtmxRedirectMiddleware:
    """A redirect, say to the sign-in page, moves the whole page and is not swapped into a part of it."""

    def __init__(self, get_response: Callable[[Any], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: Any) -> HttpResponse:
        response = self.get_response(request)
        if request.htmx and response.status_code == 302:
            return HttpResponseClientRedirect(response["Location"])
        return response

"""The profile page: a person's roles, and their named tokens."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.access import profile_of
from accounts.sign_on.setup import is_connected
from accounts.tokens import create_named_token, revoke_named_token


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What will use it, such as the nightly pipeline.")
    days = forms.TypedChoiceField(
        label="Expires",
        choices=[(30, "In 30 days"), (90, "In 90 days"), (365, "In a year"), ("", "Never")],
        coerce=int,
        empty_value=None,
        initial=90,
        required=False,
    )


@never_cache
def show_profile(request: HttpRequest) -> HttpResponse:
    """A new token is shown in the reply to its form, so that its text is in no session or URL."""
    profile, text = profile_of(request), ""
    form = TokenForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            _, text = create_named_token(profile, **form.cleaned_data)
            form = TokenForm()
        except ValidationError as error:
            form.add_error(None, error)
    context = {
        "profile": profile,
        "memberships": profile.memberships.select_related("group"),
        "tokens": profile.tokens.all(),
        "form": form,
        "new_token": text,
        "sends_email": bool(settings.EMAIL_HOST),
        "sign_on": settings.SIGN_ON and settings.SIGN_ON.name,
        "is_connected": is_connected(profile.user),
    }
    return render(request, "accounts/profile.html", context)


@require_POST
def revoke_token(request: HttpRequest, token_id: str) -> HttpResponse:
    profile = profile_of(request)
    token = get_object_or_404(profile.tokens, global_id=token_id)
    revoke_named_token(token, profile)
    messages.success(request, f"The token {token} is revoked.")
    return redirect("profile")

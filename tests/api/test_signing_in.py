"""Sign-in tokens, named tokens, and the throttle on failures."""

import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.db.models import F
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from accounts.models import FailedSignIn, NamedToken
from accounts.throttling import FAILURES_FROM_ANYWHERE, FAILURES_FROM_ONE_ADDRESS, WINDOW
from tests.api.client import Api, address
from tests.helpers import PASSWORD

RIGHT = {"username": "owner", "password": PASSWORD}
WRONG = {"username": "owner", "password": "a guess"}


def whose(token):
    response = Api(token=token).send("GET", "user/")
    return response.json()["username"] if response.status_code == 200 else response.status_code


def fail(times, **options):
    for _ in range(times):
        Api().refusal(401, "POST", "apiToken/", WRONG, **options)


def test_json_and_a_form_both_sign_in(cast):
    assert whose(Api().post("apiToken/", RIGHT)["token"]) == "owner"
    assert whose(Api().upload("apiToken/", RIGHT | {"domain": ""}).json()["token"]) == "owner"


def test_a_username_that_a_client_split_at_its_at_sign_is_joined_again(cast):
    User.objects.create_user("ann@example.com", password=PASSWORD)
    split = {"username": "ann", "domain": "example.com", "password": PASSWORD}
    assert whose(Api().post("apiToken/", split)["token"]) == "ann@example.com"


@pytest.mark.parametrize(
    "header", ["Bearer", "Bearer ", "Bearer nonsense", "Bearer tshelf_x", "Bearer é", ""]
)
def test_a_bad_token_gets_401_but_does_not_stop_a_sign_in(cast, header):
    Api().refusal(401, "GET", "user/", headers={"Authorization": header})
    assert Api().post("apiToken/", RIGHT, headers={"Authorization": header})["token"]


def test_a_sign_in_token_can_be_refreshed_until_it_expires(cast, owner, settings):
    token = owner.post("apiTokenRefresh/")["token"]
    assert whose(token) == "owner"
    settings.API_TOKEN_SECONDS = -1
    assert whose(token) == 401
    owner.refusal(401, "POST", "apiTokenRefresh/")


def test_a_new_password_ends_sign_in_tokens(cast, owner):
    change = {"oldPassword": PASSWORD, "newPassword": "another long password"}
    assert "oldPassword" in owner.refusal(400, "POST", "user/password/", change | {"oldPassword": "x"})
    assert (
        "too short"
        in owner.refusal(400, "POST", "user/password/", change | {"newPassword": "x"})["newPassword"]
    )

    owner.post("user/password/", change)

    owner.refusal(401, "GET", "user/")
    assert Api().post("apiToken/", RIGHT | {"password": "another long password"})["token"]


def test_a_browsers_session_gets_a_token_only_with_its_csrf_token(cast):
    browser = Client(enforce_csrf_checks=True)
    assert browser.post(address("apiToken/")).status_code == 401
    browser.force_login(cast.owner.user)
    assert browser.post(address("apiToken/")).status_code == 403
    assert browser.post(address("apiTokens/"), {"name": "x"}).status_code == 403

    csrf = browser.get(reverse("profile")).cookies["terrashelf_csrf"].value
    reply = browser.post(
        address("apiToken/"), {}, content_type="application/json", headers={"X-CSRFToken": csrf}
    )

    assert whose(reply.json()["token"]) == "owner"


def test_a_named_token_is_shown_once_and_works_until_it_is_revoked(cast, client):
    client.force_login(cast.owner.user)
    page = client.post(reverse("profile"), {"name": "<b>nightly</b>", "days": 30}).text
    text = re.search(r"tshelf_[\w-]+", page)[0]
    token = NamedToken.objects.get()

    assert whose(text) == "owner"
    assert text not in str(NamedToken.objects.values().get())
    page = client.get(reverse("profile")).text
    assert (text in page, "&lt;b&gt;nightly" in page) == (False, True)
    assert NamedToken.objects.get().last_used
    assert "already have a token" in client.post(reverse("profile"), {"name": token.name}).text

    client.post(reverse("revoke-token", args=[token.global_id]))
    assert whose(text) == 401


def test_a_named_token_ends_with_its_days_or_its_owner(cast, owner):
    brief, lasting = (owner.post("apiTokens/", body) for body in ({"name": "a", "days": 1}, {"name": "b"}))
    assert "token" not in owner.get(brief)

    NamedToken.objects.filter(name="a").update(expires=timezone.now())
    assert (whose(brief["token"]), whose(lasting["token"])) == (401, "owner")
    User.objects.update(is_active=False)
    assert whose(lasting["token"]) == 401


def test_a_named_token_cannot_make_one_that_outlives_it(cast, owner):
    script = Api(token=owner.post("apiTokens/", {"name": "script"})["token"])
    script.refusal(403, "POST", "apiTokenRefresh/")
    script.refusal(403, "POST", "apiTokens/", {"name": "spare"})


def test_failures_on_the_page_and_the_api_count_together(cast, client):
    fail(FAILURES_FROM_ONE_ADDRESS - 1)
    client.post(reverse("sign-in"), WRONG)

    refused = Api().send("POST", "apiToken/", RIGHT)
    assert refused.status_code == 429
    assert 0 < int(refused["Retry-After"]) <= WINDOW.seconds
    assert "Too many failed sign-ins" in client.post(reverse("sign-in"), RIGHT).text
    assert Api().post("apiToken/", RIGHT | {"username": "teammate"})["token"]
    assert Api().post("apiToken/", RIGHT, REMOTE_ADDR="192.0.2.1")["token"]

    FailedSignIn.objects.update(time=F("time") - WINDOW - timedelta(seconds=1))
    assert client.post(reverse("sign-in"), RIGHT).status_code == 302


def test_only_failures_count_and_a_success_forgets_them(cast):
    for _ in range(2):
        fail(FAILURES_FROM_ONE_ADDRESS - 1)
        for _ in range(FAILURES_FROM_ONE_ADDRESS + 1):
            assert Api().post("apiToken/", RIGHT)["token"]


def test_guesses_from_many_addresses_are_throttled_too(cast):
    for number in range(FAILURES_FROM_ANYWHERE):
        fail(1, REMOTE_ADDR=f"192.0.2.{number}")
    Api().refusal(429, "POST", "apiToken/", WRONG)

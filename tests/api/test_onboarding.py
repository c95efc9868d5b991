import json

from django.core.files.uploadedfile import SimpleUploadedFile

from api.links import href
from resources.models import Resource
from tests.api.client import address
from tests.api.world import old_state
from tests.helpers import work


def test_an_uploaded_state_is_onboarded_and_its_missing_value_supplied(shop, admin, owner):
    path = f"{href(shop.publish().blueprint)}onboard/"
    upload = SimpleUploadedFile("state.json", json.dumps(old_state()).encode("utf-16"))

    reply = admin.upload(path, {"group": "Platform", "owner": "owner", "name": "Legacy", "stateFile": upload})
    work()

    resource = reply.json()
    (part,) = resource["_links"]["subResources"]
    assert (reply.status_code, resource["name"], resource["status"]) == (201, "Legacy", "ACTIVE")
    assert owner.get(address(part, "outputs")) == {"text": "old"}
    assert owner.get(address(part, "onboarding")) == {"missing": ["text"], "check": resource["checks"][0]}
    job = owner.post(address(part, "onboarding"), {"parameters": {"text": "old"}})
    work()
    assert owner.get(job)["status"] == "SUCCESS"
    assert owner.get(address(part, "onboarding"))["missing"] == []


def test_each_item_takes_its_own_state_or_none_does(shop, admin):
    first = shop.publish()
    second = shop.item(first.blueprint, name="Second")
    path = f"{href(first.blueprint)}onboard/"

    def body(state):
        items = {first.key: {"state": old_state("a")}, second.key: {"state": state}}
        return {"group": "Platform", "parameters": {"text": "x"}, "deploymentItems": items}

    assert (
        second.key
        in admin.refusal(400, "POST", path, {"group": "Platform", "state": old_state()})["deploymentItems"]
    )
    assert "Second" in admin.refusal(409, "POST", path, body({"not": "a state"}))[""]
    assert not Resource.objects.exists()
    parts = admin.post(path, body(old_state("b")))["_links"]["subResources"]
    assert [admin.get(address(part, "outputs")) for part in parts] == [{"text": "a"}, {"text": "b"}]

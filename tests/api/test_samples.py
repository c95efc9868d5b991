"""Replies have the fields and types of replies recorded from CloudBolt."""

import json

import pytest

from api.links import href
from tests.api.client import Api
from tests.helpers import SHARED_SAMPLES

SAMPLES = SHARED_SAMPLES / "api_responses"
# About things that Terrashelf does not have.
ABSENT = {
    "aEnvironment": {
        "vpcId",
        "_links.networks",
        "_links.techSpecificParameters",
        "_links.techSpecificParameters:refresh",
        "_links.techSpecificParameters:remove",
    },
}


def differences(sample, reply):
    fields = [(name, sample[name], reply) for name in sample]
    fields += [(f"_links.{name}", value, reply["_links"]) for name, value in sample.get("_links", {}).items()]
    return {
        path
        for path, value, holder in fields
        if (name := path.removeprefix("_links.")) not in holder
        or (value is not None and type(value) is not type(holder[name]))
    }


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="CloudBolt's recorded replies are not on this machine.")
def test_replies_have_cloudbolts_fields_and_types(world):
    paths = {
        "aBlueprint": href(world.blueprint),
        "aBlueprintList": "blueprints/",
        "aEnvironment": href(world.cast.environment),
        "aJob": href(world.order.job),
        "aResource": href(world.resource),
        "aResourceHandlerList": "resourceHandlers/",
        "aServer": href(world.server),
        "anOrder": href(world.order),
        "anOrderStatus": f"{href(world.order)}status/",
        "listOfGroups": "groups/",
    }
    for name, path in paths.items():
        sample, reply = json.loads((SAMPLES / f"{name}.json").read_text()), Api(world.cast.owner).get(path)
        assert differences(sample, reply) == ABSENT.get(name, set()), name
        if name in ("aResourceHandlerList", "listOfGroups"):
            ((key, listed),) = sample["_embedded"].items()
            assert differences(listed[0], reply["_embedded"][key][0]) == set(), name
        if name == "anOrder":
            assert differences(sample["deploymentItems"][0], reply["deploymentItems"][0]) == set()

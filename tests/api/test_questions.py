"""What a script learns before it orders, and ordering the same again."""

import pytest

from api.links import href
from infrastructure.models import Environment, Parameter
from orders.models import Order
from tests.api.client import Api, address
from tests.helpers import work


@pytest.fixture
def item(shop, cast):
    """Its second environment supplies `text`."""
    item = shop.publish(rate="12.50")
    prod = Environment.objects.create(name="prod", parameters={"text": "fixed"})
    item.enabled_environments.add(prod)
    Parameter.objects.create(name="size", type="INT", required=True, minimum=2.5, maximum=8)
    Parameter.objects.create(name="zones", required=True, allow_multiple=True, options=["a", "b"])
    Parameter.objects.create(name="colour", default="red")
    for name in ("size", "zones", "colour"):
        item.blueprint.parameters.create(name=name)
    return item


def ask(api, item, route, **body):
    return api.post(f"{href(item.blueprint)}{route}/", body)


def test_the_schema_has_what_the_form_would_ask_in_that_environment(item, owner):
    schema = ask(owner, item, "deploymentSchema", group="Platform")

    assert schema["parameters"]["size"]["constraints"] == {"minimum": 2.5, "maximum": 8, "pattern": ""}
    assert schema["parameters"]["colour"]["providedValue"] == "red"
    part = schema["deploymentItems"][item.key]
    assert [link["title"] for link in part["enabledEnvironments"]] == ["dev", "prod"]
    assert (part["environment"]["title"], part["parameters"]["text"]["required"]) == ("dev", True)
    in_prod = ask(owner, item, "deploymentSchema", group="Platform", environment="prod")
    assert in_prod["deploymentItems"][item.key]["parameters"] == {}


def test_an_environment_that_no_item_has_is_refused(item, owner):
    Environment.objects.create(name="test")
    body = {"group": "Platform", "environment": "test"}
    assert "environment" in owner.refusal(400, "POST", f"{href(item.blueprint)}deploymentSchema/", body)


def test_the_sample_payload_can_be_deployed_and_an_order_gives_its_answers_back(item, owner):
    payload = ask(owner, item, "samplePayload", group="Platform")
    assert payload["parameters"] == {"size": 3, "zones": ["a"], "colour": "red"}
    payload["parameters"]["size"] = 7

    order = ask(owner, item, "deploy", **payload)

    assert ask(owner, item, "samplePayload", order=address(order)) == payload


def test_a_secret_default_is_in_neither_reply_and_stops_a_duplicate(item, owner):
    Parameter.objects.create(name="text", type="PWD", required=True, default="canary")
    schema, payload = (
        ask(owner, item, route, group="Platform") for route in ("deploymentSchema", "samplePayload")
    )

    assert "canary" not in f"{schema}{payload}"
    assert schema["deploymentItems"][item.key]["parameters"]["text"]["isProvided"]
    order = ask(owner, item, "deploy", **payload)
    assert "secrets (text)" in owner.refusal(409, "POST", order["_links"]["duplicate"])[""]


def test_an_order_is_duplicated_and_its_job_cloned_once(item, cast, owner):
    order = ask(owner, item, "deploy", **ask(owner, item, "samplePayload", group="Platform"))
    job = order["_links"]["jobs"][0]
    owner.refusal(409, "POST", address(job, "clone"))
    work()

    copy = Api(cast.teammate).post(order["_links"]["duplicate"])
    clones = {owner.post(address(job, "clone"))["id"] for _ in range(2)}

    assert copy["_links"]["owner"]["title"] == "teammate"
    for field in ("resourceParameters", "blueprintItemsArguments"):
        assert copy["deploymentItems"][0][field] == order["deploymentItems"][0][field]
    assert (len(clones), Order.objects.count()) == (1, 3)


def test_rates_and_enabled_environments_are_given_for_a_group(item, cast, owner):
    rates = ask(owner, item, "calculateTierRates", group="Platform")
    found = owner.get(
        address(href(item), "enabledEnvironments"), groupId=cast.group.global_id, fields="name,id"
    )

    assert rates == {"total": "12.50", "blueprintTiers": {item.key: "12.50"}}
    assert [environment["name"] for environment in found["environments"]] == ["dev", "prod"]

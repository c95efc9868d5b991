import json

import pytest
from django.core.exceptions import ValidationError

from infrastructure.models import Environment, Parameter
from variable_maps.checks import LARGEST_MAP, check_name_template, parse_map

pytestmark = pytest.mark.django_db


def refusal(text):
    with pytest.raises(ValidationError) as failure:
        parse_map(text if isinstance(text, str) else json.dumps(text))
    return " ".join(failure.value.messages)


@pytest.mark.parametrize("text", ['{"A": 1}', '\ufeff{"A": 1}', '\t\r\n{\r\n\r\n "A": 1\r\n}\r\n'])
def test_a_map_is_read_as_people_save_it(text):
    assert parse_map(text) == {"A": 1}


def test_an_empty_editor_is_an_empty_map():
    assert parse_map(" \n") == {}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n  "A": 1\n  "B": 2\n}', "Line 3, column 3: Expecting ',' delimiter"),
        ('{"A": 1,\n}', "comma"),
        ("{\u201cA\u201d: 1}", "Line 1, column 2: JSON takes only straight double quotes"),
        ('{"A": {{ size }}}', "put a template inside quotes"),
        ('{"A": 1, "A": 2}', "The key A is given twice"),
        ('["A"]', "A map is a JSON object"),
        ('{"A": NaN}', "not valid text or JSON"),
        ('{"A": "\\ud800"}', "not valid text or JSON"),
        pytest.param('{"A": ' + "[" * 40 + "]" * 40 + "}", "nested at most 32 deep", id="deep"),
        pytest.param("[" * 200_000, "nested too deeply", id="very deep"),
        pytest.param(" " * (LARGEST_MAP + 1), "at most 1 MB", id="large"),
    ],
)
def test_what_is_not_a_map_is_explained(text, message):
    assert message in refusal(text)


@pytest.mark.parametrize("key", ["PATH", "LD_PRELOAD", "TF_CLI_ARGS_plan", "TF_DATA_DIR", "TF_WORKSPACE"])
def test_a_key_that_would_change_how_the_engine_runs_is_refused(key):
    assert f"{key} would change how the engine runs" in refusal({key: "x"})


@pytest.mark.parametrize("key", ["", "two words", "A=B", "TF_VAR_", "1A"])
def test_a_key_must_be_the_name_of_an_environment_variable(key):
    assert "is not the name of an environment variable" in refusal({key: "x"})


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{% load static %}", "The tags are comment, firstof"),
        ("{% include 'base.html' %}", "The tags are"),
        ("{% debug %}", "The tags are"),
        ("{% now 'Y' %}", "The tags are"),
        ("{{ zones|random }}", "The filters are add, capfirst"),
        ("{{ group|pprint }}", "The filters are"),
        ("{{ group.__class__ }}", "may not begin with underscores"),
        ("{% if size %}", "Unclosed tag"),
    ],
)
def test_only_the_listed_tags_and_filters_are_allowed(template, message):
    assert message in refusal({"A": template})


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ environment.nmae }}", "environment has no attribute nmae. Did you mean name?"),
        ("{% if group.nam %}x{% endif %}", "Did you mean name?"),
        ("{{ size|default:bia.boi.order.owner.fullname }}", "Did you mean full_name?"),
        ("{{ environment.resource_handler.awshandler.rolearn }}", "Did you mean role_arn?"),
        ("{{ environment.clear }}", "environment has no attribute clear"),
        ("{{ profile.user.password }}", "profile.user has no attribute password"),
        ("{{ group }}", "group is an object"),
    ],
)
def test_an_attribute_that_does_not_exist_is_reported(template, message):
    assert message in refusal({"A": {"nested": [template]}})


@pytest.mark.parametrize("template", ["{{ size }", "{{ size", "a-{ size }}", "{% if size }x", "{{\nsize }}"])
def test_a_mistyped_brace_is_reported_not_passed_on_as_text(template):
    assert "brace" in refusal({"A": template})


@pytest.mark.parametrize(
    "text",
    [
        '{"a": {"b": "{{ size }}"}}',
        "${var.x} %{ if a }",
        "{a = {b = 1}}",
        "{% verbatim %}{{ a }{% endverbatim %}",
    ],
)
def test_braces_of_json_and_hcl_are_not_mistakes(text):
    assert parse_map(json.dumps({"A": text})) == {"A": text}


def test_every_problem_is_reported_at_once_with_its_place():
    message = refusal('{\n"PATH": "x",\n  "B": "{{ group.nmae }}"\n}')

    assert "Line 2, column 1: PATH" in message
    assert "Line 3, column 3: B: " in message


def test_parameters_that_are_defined_or_in_use_are_attributes_of_an_environment():
    text = json.dumps({"A": "{{ environment.defined }} {{ environment.in_use.any_key }}"})
    assert "define it first under Admin > Parameters" in refusal(text)

    Parameter.objects.create(name="defined")
    Environment.objects.create(name="dev", parameters={"in_use": {}})

    assert list(parse_map(text)) == ["A"]


@pytest.mark.parametrize(
    "template",
    [
        "{{ pw|upper }}",
        "{{ environment.resource_handler.secret }}",
        "{{ environment.resource_handler|json }}",
    ],
)
def test_a_name_template_cannot_use_a_secret(template):
    Parameter.objects.create(name="pw", type="PWD")

    with pytest.raises(ValidationError, match="cannot use a secret"):
        check_name_template(template)

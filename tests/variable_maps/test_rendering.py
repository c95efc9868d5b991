import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from variable_maps.models import merge_maps
from variable_maps.references import parameters_in
from variable_maps.rendering import RenderError, render_map, render_text


def rendered(template, **context):
    return render_map({"KEY": template}, context)["KEY"]


@pytest.mark.parametrize("value", [3, 1.5, 0, True, False, [], ["a", 1], {"a": {"b": [None]}}, "007"])
def test_a_value_that_is_one_name_keeps_its_type(value):
    result = rendered("{{ it }}", it=value)

    assert (result, type(result)) == (value, type(value))


def test_inside_text_values_are_spelt_as_terraform_reads_them():
    values = {"flag": True, "big": 1234567.5, "names": ["é", "b"], "nothing": None}

    assert (
        rendered("{{ flag }} {{ big }} {{ names }} [{{ nothing }}]", **values)
        == 'true 1234567.5 ["é", "b"] []'
    )


def test_templates_are_rendered_at_any_depth_and_other_values_pass_through():
    template = {"tags": {"owner": "{{ name }}"}, "ports": [80, "{{ port }}"], "on": True, "none": None}

    assert rendered(template, name="ann", port=443) == template | {
        "tags": {"owner": "ann"},
        "ports": [80, 443],
    }


def test_a_key_whose_one_name_is_blank_is_left_out():
    variable_map = {"A": "{{ empty }}", "B": "{{ null }}", "C": "{{ absent }}", "D": "", "E": "x{{ empty }}"}

    assert render_map(variable_map, {"empty": "", "null": None}) == {"D": "", "E": "x"}


@given(st.text())
def test_text_is_never_escaped(text):
    assert rendered("<{{ text }}>", text=text) == f"<{text}>"


def test_a_value_is_not_itself_a_template():
    assert rendered("{{ typed }}", typed="{{ secret }}", secret="canary") == "{{ secret }}"


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ name|lower|slugify }}", "web-team"),
        ("{{ absent|default:'small' }}", "small"),
        ("{{ zones|join:'&' }}", "a&<b>"),
        ("{{ name|safe }}", "Web Team"),
        ("{% if 'a' in zones %}yes{% else %}no{% endif %}", "yes"),
        ("{% for key, value in tags.items %}{{ key }}={{ value }};{% endfor %}", "a=1;"),
        ("{{ tags|json }}", '{"a": 1}'),
        ("{% verbatim %}{{ kept }}{% endverbatim %}", "{{ kept }}"),
    ],
)
def test_the_allowed_tags_and_filters_work(template, expected):
    assert rendered(template, name="Web Team", zones=["a", "<b>"], tags={"a": 1}) == expected


@pytest.mark.parametrize("method", ["environment.clear", "environment.popitem", "zones.pop", "zones.clear"])
def test_a_template_cannot_change_what_it_reads(method):
    context = {"environment": {"name": "dev"}, "zones": ["a"]}
    before = copy.deepcopy(context)

    result = render_map({"A": f"{{{{ {method} }}}}", "B": "{{ environment.name }} {{ zones }}"}, context)

    assert result == {"B": 'dev ["a"]'}
    assert context == before


def test_a_name_set_in_one_key_does_not_reach_the_next():
    variable_map = {"A": "{% firstof secret as found %}{{ found|length }}", "B": "[{{ found }}]"}

    assert render_map(variable_map, {"secret": "canary"}) == {"A": "6", "B": "[]"}


def test_a_failure_names_the_key_and_quotes_no_value():
    with pytest.raises(RenderError, match="KEY: ") as failure:
        rendered("{{ secret|add:absent }}", secret="canary")

    assert "canary" not in str(failure.value)


def test_a_name_template_always_gives_text():
    assert render_text("{{ count }}", {"count": 3}) == "3"


def test_maps_merge_like_dictionaries_and_remember_where_each_key_came_from():
    merged, origins = merge_maps([("first", {"A": {"x": 1}, "B": 1}), ("second", {"A": {"y": 2}})])

    assert json.dumps(merged) == '{"A": {"y": 2}, "B": 1}'
    assert origins == {"A": "second", "B": "first"}


@pytest.mark.parametrize(
    ("template", "may_be_blank"),
    [
        ("{{ size }} {{ group.name }} {{ tags.owner }}", {"size": False, "tags": False}),
        ("{{ size|default:fallback }}", {"size": True, "fallback": False}),
        ("{% if zone %}{{ zone }}-{{ size }}{% endif %}", {"zone": True, "size": False}),
        ("{% for zone in zones %}{{ zone }}{{ forloop.counter }}{% endfor %}", {"zones": False}),
        ("{% with short=name %}{{ short }}{% endwith %}", {"name": False}),
        ("{% firstof a b as found %}{{ found }}", {"a": True, "b": True}),
    ],
)
def test_the_parameters_that_a_template_needs_are_found(template, may_be_blank):
    assert parameters_in({"KEY": [template]}) == may_be_blank

"""Seeded properties of the small languages that people type: maps, filters and name templates."""

import random
import unicodedata

import pytest
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import QueryDict
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from rest_framework import exceptions

from accounts.models import Group
from api.filtering import narrowed
from catalog.models import ResourceType
from resources.models import Resource
from resources.naming import name_from_template
from tests.helpers import outputs_of
from variable_maps.checks import check_name_template
from variable_maps.rendering import RenderError

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=30)
# What means something to a shell, to JSON, to HCL or to a template.
AWKWARD = [
    *"\"'\\\n\r\t\b\x7f\x85\u2028\ufeff $%{}[]#=,~é\u0301日🙂",
    *(
        "${",
        "$${",
        "%{",
        "%%{",
        "{{ p0 }}",
        "{% if",
        "\\n",
        "\\u0041",
        "<<EOT\n",
        "/*",
        "null",
        "true",
        "007",
    ),
]


def strung_from(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(st.characters(codec="utf-8"), max_size=2)).map("".join)


def test_any_text_reaches_terraform_unchanged(shop):
    """In one order, since a run for each text would take a minute."""
    chance = random.Random(0)
    texts = ["".join(chance.choices(AWKWARD, k=chance.randint(1, 8))) + "." for _ in range(150)]
    kinds = {"text": "type = string", "untyped": "", "loose": "type = any", "shadowed": "type = string"}
    direct = {f"{kind}{n}": (kind, n) for n in range(40) for kind in kinds}
    source = "".join(f'variable "{name}" {{\n{kinds[kind]}\n}}\n' for name, (kind, _) in direct.items())
    source += f"""
        variable "listed" {{ type = list(string) }}
        output "listed" {{ value = var.listed }}
        output "direct" {{ value = [{", ".join(f"var.{name}" for name in direct)}] }}
    """
    tfvars = "".join(f'shadowed{n} = "from the source"\n' for n in range(40))
    variable_map = {f"TF_VAR_{name}": f"{{{{ texts.{n} }}}}" for name, (_, n) in direct.items()}
    variable_map["TF_VAR_listed"] = [f"<{{{{ texts.{n} }}}}" for n in range(len(texts))]
    item = shop.publish({"main.tf": source, "terraform.tfvars": tfvars}, variable_map)
    item.blueprint.parameters.create(name="texts", value=texts)

    outputs = outputs_of(shop.order(item))

    # Terraform itself composes accents, in every string.
    expected = [unicodedata.normalize("NFC", text) for text in texts]
    assert outputs == {
        "direct": [expected[n] for _, n in direct.values()],
        "listed": [f"<{text}" for text in expected],
    }


def groups_matching(text):
    query = QueryDict(mutable=True)
    query["filter"] = text
    fields = {"id": "global_id", "name": "name", "autoApproval": "auto_approval"}
    return {group.name for group in narrowed(Group.objects.all(), query, fields)}


@pytest.mark.django_db
@given(
    strung_from(*':;,."[]{} ', "name", "id", "autoApproval", "parameters", "__", "in", "isnull", "gt", "[{")
)
def test_any_filter_is_answered_or_refused_by_name(text):
    try:
        assert groups_matching(text) == set()
    except exceptions.ValidationError as refusal:
        assert list(refusal.detail) == ["filter"]  # noqa: PT017


@pytest.mark.django_db
@given(TEXT, TEXT)
@settings(max_examples=50)
def test_a_filter_finds_exactly_the_name_that_it_gives(name, other):
    assume(name == name.strip() and name != other and ";" not in name)
    with transaction.atomic():
        Group.objects.create(name=name)
        Group.objects.create(name=other)
        assert groups_matching(f"name:{name}") == {name}
        assert groups_matching(f"name:{name};autoApproval:false") == set()
        transaction.set_rollback(True)


@pytest.mark.django_db
@given(
    strung_from("{{", "}}", "{%", "%}", "{{ size }}", "{{ size|upper }}", "{{ size|", "|", "if ", "00X", " "),
    TEXT,
)
def test_a_name_template_is_refused_when_saved_or_gives_one_tidy_line(template, size):
    try:
        check_name_template(template)
        name = name_from_template(template, {"size": size}, ResourceType(pk=1))
    except (ValidationError, RenderError):
        return
    assert name == " ".join(name.split())
    assert "\0" not in name
    assert len(name) <= Resource._meta.get_field("name").max_length


@pytest.mark.django_db
@given(strung_from("0X", "000X", "%", "_", " (2)", "{{ size }}", "x" * 199).filter(str.isprintable))
@settings(max_examples=30)
def test_a_name_template_never_gives_a_name_twice(size):
    with transaction.atomic():
        kind, group = ResourceType.objects.create(name="a", label="A"), Group.objects.create(name="A")
        for _ in range(3):
            name = name_from_template("web-{{ size }}", {"size": size}, kind)
            Resource.objects.create(name=name, resource_type=kind, group=group)
        assert len(set(Resource.objects.values_list("name", flat=True))) == 3
        transaction.set_rollback(True)

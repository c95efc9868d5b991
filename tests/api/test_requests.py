"""Bodies and addresses as people really send them."""

import pytest

from accounts.models import Group
from api.links import href
from jobs.log import append_log
from jobs.models import Job
from tests.api.client import address


def post(api, content, content_type="application/json"):
    return api.client.generic("POST", address("groups/"), content, content_type)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"name": "a",}', "line 1 column 1"),
        (b'{"name": "\xff"}', "not valid JSON"),
        (b'{"name": "a", "parameters": {"x": NaN}}', "not valid JSON"),
        (b'{"name": "a", "parameters": {"x": "\\ud800"}}', "not valid JSON"),
        (b"[" * 100_000, "nested at most"),
        (b'["a"]', "Expected a dictionary"),
        (b"null", "No data"),
        (b'{"name": "a\\u0000"}', "Null characters"),
        (b'{"name": "a", "descriptoin": "b"}', "The fields are: name, description, autoApproval"),
        (b'{"name": "a", "parent": "/api/v3/cmp/groups/GRP-1/"}', "always {}"),
        (b'{"name": "a", "type": "Team"}', 'always "Organization"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_is_refused_with_its_cause(admin, content, cause):
    response = post(admin, content)
    assert response.status_code == 400
    assert cause in response.json()["errors"][0]["message"]
    assert Group.objects.count() == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_windows_saves_it_is_read(admin, encoding):
    assert post(admin, '{"name": "Équipe"}\r\n'.encode(encoding)).json()["name"] == "Équipe"


def test_a_body_that_is_too_large_or_of_another_type_is_refused(admin, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 100
    assert post(admin, b" " * 101).json()["code"] == 413
    assert post(admin, b"name: a", "text/yaml").json()["code"] == 415


def test_json_sent_without_its_content_type_says_so(admin):
    response = post(admin, b'{"name": "a"}', "application/x-www-form-urlencoded")
    assert "Content-Type: application/json" in response.json()["errors"][0]["message"]


def test_a_missing_slash_keeps_the_method_and_an_unknown_route_answers_in_json(admin):
    response = admin.send("POST", "groups?x=1", {"name": "a"})
    assert (response.status_code, response["Location"]) == (308, address("groups/?x=1"))
    assert "docs/" in admin.refusal(404, "GET", "nothing/")[""]
    admin.refusal(405, "DELETE", "jobs/")


def test_the_log_has_no_colours_and_continues_from_the_length_read(cast, owner):
    job = Job.objects.create(type="deploy_blueprint", name="Deploy", group=cast.group)
    read = ""
    for text in ("\x1b[1m$ plan\x1b[0m", "", "\x1b[31m│ Error: é\x1b[0m\n╵", "done"):
        append_log(job, text)
        reply = owner.send("GET", f"{href(job)}log/?offset={len(read)}", headers={"Accept": "text/plain"})
        read += reply.getvalue().decode()
        assert int(reply["X-Next-Offset"]) == len(read)

    assert read == "$ plan\n│ Error: é\n╵\ndone\n"
    for offset in range(len(read) + 2):
        assert owner.send("GET", f"{href(job)}log/?offset={offset}").getvalue().decode() == read[offset:]
    assert owner.get(href(job), includeProgress="Y")["progressMessages"] == read.splitlines()
    assert "progressMessages" not in owner.get(href(job))
    assert "offset" in owner.refusal(400, "GET", f"{href(job)}log/?offset=-1")

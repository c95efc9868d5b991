import copy

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.states import block, state_of
from tfengine.masking import SENSITIVE, Redactor
from tfengine.states import State

UNRELATED = [f"unrelated-{number}" for number in range(200)]


@settings(max_examples=60)
@given(st.lists(st.text("ab \n", min_size=4, max_size=9), max_size=4), st.text("ab \n│", max_size=6))
def test_a_secret_among_hundreds_is_hidden_as_it_is_among_a_few(secrets, between):
    text = between.join([*secrets, *(secret.replace(" ", "\n│ ") for secret in secrets)])

    assert Redactor([*secrets, *UNRELATED]).text(text) == Redactor(secrets).text(text)


def test_each_of_hundreds_of_secrets_is_hidden_where_it_was_copied_and_the_state_is_untouched():
    keys = [{"index_key": key, "result": key, "sensitive": ["result"]} for key in UNRELATED]
    users = [{"index_key": number, "url": f"db://me:{key}@host"} for number, key in enumerate(UNRELATED)]
    document = state_of(block("random_password.key", *keys), block("terraform_data.user", *users))
    document["outputs"] = {"first": {"value": UNRELATED[0], "sensitive": True}}
    before = copy.deepcopy(document)

    masked = State(document).masked({}, [])

    urls = {one.attributes["url"] for one in masked.instances() if one.type == "terraform_data"}
    assert urls == {f"db://me:{SENSITIVE}@host"}
    assert document == before

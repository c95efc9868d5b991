import json

import pytest

from tfengine.errors import StateError
from tfengine.state_files import check_state, read_state_file


def state_with(value):
    return f'{{"version": 4, "lineage": "a",\n"outputs": {{"it": {{"type": "dynamic", "value": {value}}}}}}}'


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_state_saved_on_windows_is_the_same_state(encoding):
    text = state_with('"café"')

    stored = check_state(read_state_file(text.replace("\n", "\r\n").encode(encoding)))

    assert json.loads(stored) == json.loads(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"```json\n{state_with(1)}\n```", "line 1 has a comment or Markdown"),
        (state_with("// Ours\n1"), "line 2 has a comment or Markdown"),
        (state_with("NaN"), "which has no NaN"),
        (state_with("[" * 300 + "]" * 300), "nested at most 200 deep"),
        (state_with("[" * 100_000 + "]" * 100_000), "nested at most 200 deep"),
    ],
    ids=["fence", "comment", "nan", "deep", "deeper"],
)
def test_a_refusal_names_its_cause(text, expected):
    with pytest.raises(StateError, match=expected):
        check_state(read_state_file(text.encode()))

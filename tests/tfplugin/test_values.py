from decimal import Decimal

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfplugin import UNKNOWN, DiagnosticError
from tfplugin.values import decode, encode

NAMES = st.text(max_size=5)
PRIMITIVES = {
    "string": st.text(),
    "bool": st.booleans(),
    "number": st.integers() | st.integers(2**62, 2**200) | st.floats(allow_nan=False),
}
TYPES = st.recursive(
    st.sampled_from([*PRIMITIVES, "dynamic"]),
    lambda inner: st.one_of(
        st.tuples(st.sampled_from(["list", "set", "map"]), inner).map(list),
        st.lists(inner, max_size=3).map(lambda elements: ["tuple", elements]),
        st.dictionaries(NAMES, inner, max_size=3).map(lambda attributes: ["object", attributes]),
    ),
    max_leaves=6,
)


def values_of(kind):
    match kind:
        case "dynamic":
            known = st.deferred(lambda: TYPES.flatmap(values_of))
        case str():
            known = PRIMITIVES[kind]
        case ["map", element]:
            known = st.dictionaries(NAMES, values_of(element), max_size=3)
        case ["tuple", elements]:
            known = st.tuples(*map(values_of, elements)).map(list)
        case ["object", attributes]:
            known = st.fixed_dictionaries({name: values_of(inner) for name, inner in attributes.items()})
        case [_, element]:
            known = st.lists(values_of(element), max_size=3)
    return known | st.sampled_from([None, UNKNOWN])


@given(TYPES.flatmap(lambda kind: st.tuples(st.just(kind), values_of(kind))))
def test_every_value_of_every_type_comes_back_the_same(pair):
    kind, value = pair

    assert decode(encode(value, kind), kind) == value


@pytest.mark.parametrize(
    ("number", "wire"),
    [
        (5, 5),
        (0.5, 0.5),
        (0.1, "0.1"),
        (2**64 + 1, str(2**64 + 1)),
        (Decimal("0." + "1" * 30), "0." + "1" * 30),
    ],
)
def test_a_number_that_msgpack_cannot_hold_exactly_goes_as_text(number, wire):
    assert msgpack.unpackb(encode(number, "number")) == wire
    assert decode(msgpack.packb(wire), "number") == number


def test_a_refined_unknown_is_unknown():
    assert decode(msgpack.packb([msgpack.ExtType(12, b"\x81\x01\xc2")]), ["list", "string"]) == [UNKNOWN]


def test_a_value_of_the_wrong_type_is_named_by_its_path_and_not_quoted():
    kind = ["object", {"rules": ["list", ["map", "number"]]}]

    with pytest.raises(DiagnosticError) as failure:
        encode({"rules": [{}, {"a port": "secret"}]}, kind)

    assert str(failure.value) == 'rules[1]["a port"]: Give a number, not str.'

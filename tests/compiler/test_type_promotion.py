"""The algebraic properties of `find_common_type`, and type promotion in `Concatenate` and `Union`."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ladle.errors import ErrorCode, LadleError
from ladle.plan import types as data_types
from ladle.plan.type_promotion import find_common_type
from ladle.plan.types import DataType, NumberFormat, TypeKind
from support.list_tables import run_on_tables

sizes = st.integers(0, 19)
number_formats = st.builds(
    NumberFormat, min_decimals=st.integers(0, 2), group_separator=st.sampled_from([None, "", ","])
)
types = st.one_of(
    st.sampled_from(
        [
            data_types.UNTYPED,
            data_types.TEXT,
            data_types.FLOAT,
            data_types.BOOLEAN,
            data_types.DATE,
            data_types.DATETIME,
            data_types.AWARE_DATETIME,
            data_types.TIME,
        ]
    ),
    st.builds(data_types.make_integer_type, st.integers(1, 38)),
    st.builds(data_types.make_decimal_type, sizes, sizes, st.integers(0, 2)),
    st.builds(
        DataType, st.just(TypeKind.MONEY), sizes, sizes, st.sampled_from(["$", "€", ""]), number_format=number_formats
    ),
    st.builds(DataType, st.just(TypeKind.PERCENT), sizes, sizes, number_format=number_formats),
)
type_lists = st.lists(types, min_size=1, max_size=4)


@settings(max_examples=300)
@given(type_lists, st.data())
def test_common_type_ignores_order_duplicates_and_untyped_inputs(input_types, data):
    assert find_common_type(
        data.draw(st.permutations([*input_types, input_types[0], data_types.UNTYPED]))
    ) == find_common_type(input_types)


@given(types)
def test_common_type_is_idempotent_and_text_absorbs_all_types(type_):
    assert find_common_type([type_]) == type_
    assert find_common_type([type_, data_types.TEXT]) == data_types.TEXT


@settings(max_examples=300)
@given(type_lists)
def test_common_type_has_precision_of_every_input(input_types):
    common_type = find_common_type(input_types)
    assert str(find_common_type([common_type, *input_types])) == str(common_type)
    if common_type.is_exact:
        assert common_type.scale >= max(input_type.scale for input_type in input_types)
        assert common_type.digits >= min(
            max(input_type.digits for input_type in input_types), data_types.MAX_DIGITS - common_type.scale
        )


@settings(max_examples=300)
@given(type_lists, types)
def test_common_type_stays_text_when_an_input_is_added(input_types, other):
    assert (
        find_common_type(input_types) != data_types.TEXT or find_common_type([*input_types, other]) == data_types.TEXT
    )


@pytest.mark.parametrize(
    ("values", "type_", "expected"),
    [
        (["1", "2.25"], "decimal", ["1", "2.25"]),
        (["1", "0.1", "2.5e-30"], "float", ["1", "0.1", "2.5e-30"]),
        (["$1.50", "2"], "decimal", ["1.5", "2"]),
        (["12.5%", "1"], "decimal", ["0.125", "1"]),
        (["2020-01-31", "2020-02-01 17:00"], "datetime", ["2020-01-31 00:00:00", "2020-02-01 17:00:00"]),
        (["20200131", "2021-02-01"], "text", ["20200131", "2021-02-01"]),
        (["$1.50", "€2.00", "3"], "text", ["$1.50", "€2.00", "3"]),
        (["$1.50", "5%"], "text", ["$1.50", "5%"]),
        (["TRUE", "1"], "text", ["true", "1"]),
        (["2020-01-31T17:00+01:00", "2020-01-31 17:00"], "text", ["2020-01-31 16:00:00+00:00", "2020-01-31 17:00:00"]),
        (["1.50", "2", "x"], "text", ["1.50", "2", "x"]),
    ],
)
def test_concatenate_promotes_types_in_any_order_and_reports_it(values, type_, expected):
    inputs = {f"T{index}": [["v"], [value]] for index, value in enumerate(values)}
    for direction in (1, -1):
        result, notes = run_on_tables(f"Concatenate {', '.join(list(inputs)[::direction])}", **inputs)
        assert [row[0] for row in result[1:]] == expected[::direction]
        assert f"v is now {type_}" in notes


@pytest.mark.parametrize(
    ("values", "expected"),
    [(["1.50", "2.25"], ["1.50", "2.25"]), (["1.50", "0.125"], ["1.5", "0.125"]), (["$1,200", "$5"], ["$1,200", "$5"])],
)
def test_union_preserves_common_number_format(values, expected):
    result, _ = run_on_tables("Union A and B", A=[["v"], values[:1]], B=[["v"], values[1:]])
    assert [row[0] for row in result[1:]] == expected


def test_money_without_currency_adopts_currency_of_other_inputs():
    result, _ = run_on_tables("Convert v to money\nUnion A and B", A=[["v"], ["$1,200.50"]], B=[["v"], ["3000"]])
    assert result == [["v"], ["$1,200.50"], ["$3,000.00"]]


@pytest.mark.parametrize("step", ["Concatenate A and B", "Union A and B"])
@pytest.mark.parametrize(("value", "other"), [("9007199254740993", "2.5e-30"), ("9" * 38, "0.5")])
def test_lossy_promotion_is_rejected(step, value, other):
    with pytest.raises(LadleError, match=f"would change the value {value} in A") as caught:
        run_on_tables(step, A=[["v"], ["1"], [value]], B=[["v"], [other]])
    assert caught.value.code is ErrorCode.PRECISION_LOSS

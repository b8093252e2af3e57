"""The relational operators, compared with reference implementations on lists."""

from itertools import cycle, islice
from typing import get_args

import pytest

from ladle.plan import operators, types
from ladle.plan.expressions import (
    Column,
    Op,
    make_column_refs,
    make_if,
    make_is_null,
    make_number,
    make_predicate,
    make_text,
)
from ladle.plan.operators import (
    AsOfJoin,
    Distinct,
    Filter,
    Join,
    PositionalJoin,
    PositionalJoinInput,
    Project,
    Slice,
    Sort,
    SortKey,
    UnionAll,
    Unpivot,
    with_columns,
)
from ladle.plan.predicates import build_conjunction
from support.engine_samples import VALUES, execute_plan, generate_table, make_sample_table, sort_rows

SMALL_INTEGERS = (types.COUNT, range(4))
ID = Column("id", types.COUNT)


def add_prefix(plan, prefix):
    return Project(plan, {prefix + name: value for name, value in make_column_refs(plan.schema).items()})


def filter_by_min_id(plan, min_id):
    return Filter(plan, make_predicate(Op.LESS_OR_EQUAL, make_number(min_id), ID))


def test_suite_covers_every_operator_and_field():
    """A new operator or field needs a test in this directory, which then runs on every engine."""
    fields = {
        struct.__name__: " ".join(struct.__struct_fields__)
        for struct in (*get_args(operators.Plan.__value__), PositionalJoinInput, SortKey)
    }
    assert fields == {
        "MaterializedTable": "schema row_count source",
        "SourceScan": "schema source",
        "CsvScan": "content names separator skip_lines has_quotes has_quoted_empty_cells has_quoted_newlines",
        "Project": "input columns",
        "Filter": "input condition",
        "Slice": "input offset length",
        "Distinct": "input keys keep separates_keyless_rows",
        "Sort": "input keys merges_sorted_inputs",
        "SortKey": "column descending",
        "UnionAll": "inputs",
        "PositionalJoin": "inputs row_count",
        "PositionalJoinInput": "table names skip_rows leading_nulls fill_mode",
        "Join": "left right keys how expected_row_count allows_any_order",
        "AsOfJoin": "left right keys on forward",
        "Aggregate": "input keys columns",
        "Window": "input columns keys order",
        "Explode": "input column estimated_row_count separator",
        "Unpivot": "input columns name_column value_column",
    }


def test_union_filter_and_project_preserve_order(engine):
    (first, first_rows), (second, second_rows) = (generate_table(100, seed, n=SMALL_INTEGERS) for seed in (1, 2))
    union = UnionAll((first, Slice(first, 0, 0), second))
    plan = Project(filter_by_min_id(union, 30), {"mark": make_text("x"), "n": Column("n", types.COUNT)})
    assert execute_plan(engine, plan) == [("x", n) for id_, n in first_rows + second_rows if id_ >= 30]


def test_merge_of_sorted_inputs_is_stable(engine):
    (first, first_rows), (second, second_rows) = (generate_table(100, seed, n=SMALL_INTEGERS) for seed in (1, 2))
    union = UnionAll((filter_by_min_id(first, 30), Slice(first, 0, 0), second))
    expected = sorted([row for row in first_rows if row[0] >= 30] + second_rows, key=lambda row: row[0])
    assert execute_plan(engine, Sort(union, (SortKey("id"),), merges_sorted_inputs=True)) == expected


def test_constant_projection_preserves_row_count(engine):
    assert execute_plan(engine, Project(generate_table(200)[0], {"one": make_number(1)})) == [(1,)] * 200


@pytest.mark.parametrize(("offset", "length"), [(0, 0), (0, 3), (40, 70), (150, 10**12), (500, 5)])
def test_slice_matches_list_slice(engine, offset, length):
    source, rows = generate_table(200, n=SMALL_INTEGERS)
    assert execute_plan(engine, Slice(source, offset, length)) == rows[offset : offset + length]
    assert (
        execute_plan(engine, Slice(filter_by_min_id(source, 45), offset, length)) == rows[45:][offset : offset + length]
    )


@pytest.mark.parametrize("name", [name for name in VALUES if name != "untyped"])
def test_sort_is_stable_with_nulls_last(engine, name):
    source, rows = generate_table(70, flag=VALUES["boolean"], key=VALUES[name])
    plan = Sort(source, (SortKey("flag"), SortKey("key", descending=True)))
    assert execute_plan(engine, plan) == sort_rows(rows, (1, False), (2, True))


def test_slice_of_sort_returns_top_rows(engine):
    source, rows = generate_table(200, n=SMALL_INTEGERS)
    assert execute_plan(engine, Slice(Sort(source, (SortKey("n", True),)), 2, 4)) == sort_rows(rows, (1, True))[2:6]


def test_sort_and_distinct_preserve_any_name_and_type(engine):
    names = ["a.b", "A.b", "`", "*", "^x$", "c0", "c_position", "position", "${x}", "piece", " "]
    source, rows = generate_table(30, **dict(zip(names, VALUES.values(), strict=True)))
    assert execute_plan(engine, Sort(source, (SortKey("id", True),))) == rows[::-1]
    assert execute_plan(engine, Distinct(UnionAll((source, source)), tuple(source.schema))) == rows


@pytest.mark.parametrize("keep", ["first", "last"])
@pytest.mark.parametrize("keys", [("boolean",), ("text", "float")])
def test_distinct_keeps_first_or_last_row(engine, keys, keep):
    source, rows = generate_table(150, **{key: VALUES[key] for key in keys})
    chosen = {row[1:]: row for row in (rows if keep == "last" else rows[::-1])}
    assert execute_plan(engine, Distinct(source, keys, keep)) == sorted(chosen.values())


@pytest.mark.parametrize("keep", ["first", "last"])
@pytest.mark.parametrize("names", [("float",), ("text",), ("long",), ("float", "boolean"), ("zoned", "text")], ids=str)
def test_distinct_hint_changes_no_result(engine, names, keep):
    source, _ = generate_table(80, **{name: VALUES[name] for name in names})
    has_no_key = build_conjunction([make_is_null(Column(name, source.schema[name])) for name in names])
    plan, keys = with_columns(source, {"row": make_if(has_no_key, ID)}), (*names, "row")
    hinted_rows = execute_plan(engine, Distinct(plan, keys, keep, separates_keyless_rows=True))
    assert hinted_rows == execute_plan(engine, Distinct(plan, keys, keep))


@pytest.mark.parametrize("row_count", [0, 1, 7, 120, 300])
@pytest.mark.parametrize(
    "options", [{}, {"skip_rows": 5}, {"leading_nulls": 50}, {"fill_mode": "cycle"}, {"fill_mode": "last"}], ids=str
)
def test_positional_join_pads_and_truncates(engine, row_count, options):
    (main, main_rows), (other, rows) = generate_table(200), generate_table(row_count, n=SMALL_INTEGERS)
    data_rows = [(None, None)] * options.get("leading_nulls", 0) + rows[options.get("skip_rows", 0) :]
    fill_rows = {"cycle": data_rows, "last": data_rows[-1:]}.get(options.get("fill_mode")) or [(None, None)]
    padded_rows = [*data_rows, *islice(cycle(fill_rows), 170)]
    plan = PositionalJoin(
        (PositionalJoinInput(main, {"id": "id"}), PositionalJoinInput(other, {"id_1": "id", "n": "n"}, **options)), 170
    )
    assert execute_plan(engine, plan) == [main_rows[index] + padded_rows[index] for index in range(170)]


@pytest.mark.parametrize("right_count", [0, 6, 50])
@pytest.mark.parametrize("how", ["inner", "left", "right", "full", "semi", "anti"])
def test_join_matches_nested_loop_join(engine, how, right_count):
    keys = {"text": VALUES["text"], "date": VALUES["date"]}
    (left, left_rows), (right, right_rows) = generate_table(60, 1, **keys), generate_table(right_count, 2, **keys)

    def find_matches(row, others):
        return [other for other in others if other[1:] == row[1:] and None not in row]

    null_row = (None,) * 3
    if how in ("semi", "anti"):
        expected = [row for row in left_rows if bool(find_matches(row, right_rows)) == (how == "semi")]
    else:
        unmatched_padding = [null_row] if how in ("left", "full") else []
        expected = [row + other for row in left_rows for other in find_matches(row, right_rows) or unmatched_padding]
        expected += [
            null_row + row for row in right_rows if how in ("right", "full") and not find_matches(row, left_rows)
        ]
    plan = Join(left, add_prefix(right, "r "), tuple((key, f"r {key}") for key in keys), how)
    assert execute_plan(engine, plan) == expected


@pytest.mark.parametrize("forward", [False, True])
@pytest.mark.parametrize("keys", [(), (("n", "r n"),)], ids=["without keys", "with keys"])
def test_asof_join_picks_nearest_row(engine, keys, forward):
    columns = {"n": SMALL_INTEGERS, "on": (types.COUNT, range(25))}
    (left, left_rows), (right, right_rows) = generate_table(50, 1, **columns), generate_table(40, 2, **columns)
    right_rows = list({row[1 if keys else 2 :]: row for row in right_rows}.values())

    def find_match(row):
        same_key = [other for other in right_rows if not keys or (other[1] == row[1] and row[1] is not None)]
        comparable = [other for other in same_key if None not in (row[2], other[2])]
        candidates = [other for other in comparable if (other[2] >= row[2] if forward else other[2] <= row[2])]
        return min(candidates, key=lambda other: abs(other[2] - row[2]), default=(None,) * 3)

    plan = AsOfJoin(left, add_prefix(make_sample_table(right.schema, right_rows), "r "), keys, ("on", "r on"), forward)
    assert execute_plan(engine, plan) == [row + find_match(row) for row in left_rows]


def test_unpivot_is_row_major(engine):
    source, rows = generate_table(60, b=SMALL_INTEGERS, a=SMALL_INTEGERS)
    expected = [output_row for id_, b, a in rows for output_row in ((id_, "a", a), (id_, "b", b))]
    assert execute_plan(engine, Unpivot(source, ("a", "b"), "name", "value")) == expected


def test_operators_accept_input_filtered_to_no_rows(engine):
    source = generate_table(100, n=SMALL_INTEGERS)[0]
    empty_plan = filter_by_min_id(source, 100)
    assert execute_plan(engine, Sort(empty_plan, (SortKey("n"),))) == []
    assert execute_plan(engine, Distinct(empty_plan, ("n",))) == []
    assert execute_plan(engine, Join(empty_plan, add_prefix(source, "r "), (("n", "r n"),), "inner")) == []

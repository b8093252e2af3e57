"""Compares the four combining steps, as sentences and as wizard statements, with reference models on lists."""

from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ladle.errors import ErrorCode, LadleError
from support.list_tables import run_on_tables

# Each value is in the form that Ladle saves, so that the models can compare text.
VALUES = {
    "number": ["1", "2", "-30", "9007199254740993", "2.5", "0.125"],
    "date": ["2020-01-31", "2021-02-01"],
    "text": ["x", "é, y", "007"],
}
FILLINGS = {
    "leaving missing rows empty": "Leave empty",
    "repeating all rows": "Repeat all rows",
    "repeating the last row": "Repeat the last row",
}


@st.composite
def tables(draw, names="abc", use_all_names=False):
    header = draw(st.permutations(names))[: len(names) if use_all_names else draw(st.integers(1, len(names)))]
    cells = [st.sampled_from([*VALUES[draw(st.sampled_from(list(VALUES)))], ""]) for _ in header]
    rows = draw(st.lists(st.tuples(*cells).map(list), max_size=4))
    for index in range(len(header)):  # A column of only decimals would be padded to a common scale.
        if any("." in row[index] for row in rows):
            rows.append([("1" if other == index else "") for other in range(len(header))])
    return [list(header), *rows]


def assign_names(table_list):
    return dict(zip("ABC", table_list, strict=False))


def to_records(table):
    return [dict(zip(table[0], row, strict=True)) for row in table[1:]]


def deduplicate_names(names):
    result = []
    for name in names:
        candidates = (f"{name}_{number}" if number else name for number in count())
        result.append(next(candidate for candidate in candidates if candidate not in result))
    return result


@given(st.lists(tables(), min_size=2, max_size=3), st.sampled_from(["all", "shared"]), *[st.booleans()] * 3)
def test_concatenate_matches_model(inputs, columns, remove, with_source, as_wizard):
    inputs = assign_names(inputs)
    header = list(dict.fromkeys(name for table in inputs.values() for name in table[0]))
    header = [name for name in header if columns == "all" or all(name in table[0] for table in inputs.values())]
    rows, seen = [], []
    for label, table in inputs.items():
        for record in to_records(table):
            row = [record.get(name, "") for name in header]
            if not (remove and row in seen):
                rows.append([*row, label] if with_source else row)
            seen.append(row)

    duplicates = "remove" if remove else "keep"
    if as_wizard:
        step = f"Concatenate:\n Columns: {columns}\n Datasets: {', '.join(inputs)}\n Duplicates: {duplicates}"
        source_clause = "\n Source column: S"
    else:
        kept_columns = "all" if columns == "all" else "only shared"
        step = f"Concatenate {', '.join(inputs)} {duplicates} all duplicates, keeping {kept_columns} columns"
        source_clause = " with the source in S"
    if with_source:
        step += source_clause
    if header:
        assert run_on_tables(step, **inputs)[0] == [[*header, "S"] if with_source else header, *rows]
    else:
        with pytest.raises(LadleError, match="No column is in all"):
            run_on_tables(step, **inputs)


def infer_kind(values):
    kinds = {kind for kind, members in VALUES.items() for value in values if value in members}
    return "text" if len(kinds) > 1 else next(iter(kinds), None)


@given(tables("ab", use_all_names=True), tables("ab", use_all_names=True) | tables("abc"), st.booleans())
def test_union_matches_model(left, right, as_wizard):
    step = "Union:\n Right: B\n Left: A" if as_wizard else "Union A and B"
    unshared_names = set(left[0]) ^ set(right[0])
    kinds = {
        name: {infer_kind([record[name] for record in to_records(table)]) for table in (left, right)} - {None}
        for name in set(left[0]) & set(right[0])
    }
    conflicting_names = unshared_names | {name for name in kinds if len(kinds[name]) > 1}
    if conflicting_names:
        with pytest.raises(LadleError, match="A union needs") as caught:
            run_on_tables(step, A=left, B=right)
        assert caught.value.code is (ErrorCode.SCHEMA_MISMATCH if unshared_names else ErrorCode.TYPE_MISMATCH)
        details = " ".join(caught.value.hints[:-1]).replace(".", " ").replace(",", " ").split()
        assert set(details) & set("abc") == conflicting_names
    else:
        rows = [[record[name] for name in left[0]] for record in to_records(left) + to_records(right)]
        assert run_on_tables(step, A=left, B=right)[0] == [left[0], *rows]


def fill_rows(table, length, filling):
    header, *rows = table
    empty = [""] * len(header)
    if not rows or filling == "leaving missing rows empty":
        return (rows + [empty] * length)[:length]
    return (rows * length if filling == "repeating all rows" else rows + rows[-1:] * length)[:length]


@given(st.lists(tables(), min_size=1, max_size=3), st.sampled_from(list(FILLINGS)), st.booleans(), st.data())
def test_column_union_matches_model(inputs, filling, as_wizard, data):
    inputs = assign_names(inputs)
    joined = list(inputs)[1:]
    variables = ["V"] if not joined or data.draw(st.booleans()) else []
    lengths = {label: len(table) - 1 for label, table in inputs.items()}
    lengths |= {"the longest": max(lengths.values()), "the shortest": min(lengths.values())}
    count_source = data.draw(st.sampled_from(list(lengths)))
    parts = [*inputs.values(), *([[name], ["0.2"]] for name in variables)]
    columns = [fill_rows(part, lengths[count_source], filling) for part in parts]
    expected = [[cell for part in row for cell in part] for row in zip(*columns, strict=True)]

    if as_wizard:
        named_source = f"Data set defined Data set defining row count: {count_source}"
        complies = {"the longest": "With maximum data set", "the shortest": "With minimum data set"}
        step = (
            f"Column union:\n Main table: A\n Joined tables: {', '.join(joined)}\n"
            f" Joined variables: {', '.join(variables)}\n Missing terminal rows filling: {FILLINGS[filling]}\n"
            f" Row count complies: {complies.get(count_source, named_source)}"
        )
    else:
        appended = [f"the columns of {', '.join(joined)}"] if joined else []
        appended += [f"the variable {name}" for name in variables]
        step = f"Append {' and '.join(appended)} to A {filling}, with as many rows as {count_source}"
    result, notes = run_on_tables(f"Set V to 0.2\n{step}", **inputs)
    assert result == [deduplicate_names(name for part in parts for name in part[0]), *expected]
    for label in inputs:
        assert (f"{lengths[label] - lengths[count_source]} row of {label}" in notes.replace("rows of", "row of")) == (
            lengths[label] > lengths[count_source]
        )


row_numbers = st.integers(1, 7) | st.just(2_147_483_647)


@given(tables(), tables(), row_numbers, row_numbers, st.booleans(), st.booleans(), st.data())
def test_horizontal_merge_matches_model(first, second, first_row, second_row, overlap_only, as_wizard, data):
    fields = [data.draw(st.lists(st.sampled_from(table[0]), unique=True)) for table in (first, second)]
    selected_fields = [chosen_fields or table[0] for chosen_fields, table in zip(fields, (first, second), strict=True)]
    left, right = (
        dict(enumerate(to_records(table), -row)) for table, row in ((first, first_row), (second, second_row))
    )
    positions = sorted(left.keys() & right.keys() if overlap_only else left.keys() | right.keys())
    expected = [
        [
            side.get(position, {}).get(name, "")
            for side, names in zip((left, right), selected_fields, strict=True)
            for name in names
        ]
        for position in positions
    ]

    first_fields, second_fields = map(", ".join, fields)
    step = (
        f"Horizontal merge:\n First dataset: A\n Second dataset: B\n Align rows: {first_row} with {second_row}\n"
        f" Merge only overlapping entries: {'yes' if overlap_only else 'no'}\n"
        f" First dataset's fields: {first_fields}\n Second dataset's fields: {second_fields}"
        if as_wizard
        else f"Merge A and B horizontally with an offset of {first_row - second_row}"
        + ("" if overlap_only else ", keeping all rows")
        + (f", taking {first_fields} from A" if first_fields else "")
        + (f", taking {second_fields} from the second" if second_fields else "")
    )
    result, notes = run_on_tables(step, A=first, B=second)
    assert result == [deduplicate_names(selected_fields[0] + selected_fields[1]), *expected]
    for label, side in (("A", left), ("B", right)):
        omitted_count = len(side.keys() - set(positions))
        assert (f"{omitted_count} row of {label}" in notes.replace("rows of", "row of")) == bool(omitted_count)

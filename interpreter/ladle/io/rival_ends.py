"""The readings in which a table ends before its file does: above footnotes, or above another table."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import takewhile

from ladle.engines.base import Engine
from ladle.formatting import format_count
from ladle.io.fragments import Fragment
from ladle.io.readings.evidence import has_key_column, is_code, is_value_cell, measure_note_evidence
from ladle.io.readings.irregularity import find_close_readings
from ladle.io.readings.reading import (
    Reading,
    TableSample,
    build_clause_error,
    format_columns,
    format_skip_clause,
    format_stop_clause,
)
from ladle.io.readings.vocabulary import NAME_WORDS
from ladle.io.row_profile import RowProfile, build_later_header_predicate, build_match_predicate
from ladle.io.table_bounds import build_empty_row_predicate, build_first_value, build_stop_row_predicate
from ladle.io.table_tails import build_footer_note, has_total_label
from ladle.io.text_rows import Row, get_nonblank_cells, is_name_row, is_quantity_cell
from ladle.notes import Note
from ladle.plan.aggregates import add_row_numbers
from ladle.plan.expressions import Column, Expr, make_is_null
from ladle.plan.operators import Filter, Plan, Slice, select_columns
from ladle.plan.predicates import build_disjunction, negate_condition
from ladle.plan.types import TEXT, Schema

_MAX_CANDIDATES = 50
_MAX_INSPECTED_CANDIDATES = 6
_MAX_NAME_LENGTH = 40
_CONTEXT_ROWS = 8  # On each side of a candidate for a header.
_TAIL_ROWS = 100
_DETAILS_ABOVE_SERIES = (("word", "value"), ("code", "value"))  # The kinds of the first column, above and below.
_MIN_STOP_TEXT_LENGTH = 6
_MAX_STOP_TEXT_LENGTH = 40


def reject_later_table(fragment: Fragment, plan: Plan, engine: Engine) -> None:
    """Raise an error if a row of `plan`, which has the rows of `fragment`, is the header of another table."""
    profile = fragment.row_profile
    for index in _find_candidates(plan, profile, engine):
        offset = max(index - _CONTEXT_ROWS, 0)
        sample = TableSample(_collect_rows(plan, offset, index - offset + 1 + _CONTEXT_ROWS, engine))
        positions = range(bisect_left(sample.indexes, index - offset), len(sample.rows))
        position = next(filter(sample.is_wide, positions), 0)
        if not position or not _has_distinct_names(sample.rows[position], profile):
            continue
        if sample.is_apart(position + 1) and _has_distinct_names(sample.rows[position + 1], profile):
            continue  # The row is the last detail above that header.
        title_count = len(list(takewhile(lambda row: len(get_nonblank_cells(row)) < 2, sample.rows[:position][::-1])))
        end = next(filter(sample.is_apart, range(position - title_count, position)), position)
        default = Reading(sample, "keeping repeated headers", header_row_count=0)
        rival = default._replace(end=end, bias=_measure_later_header(sample, end, position, profile))
        if end and find_close_readings(default, [rival], [position]):
            header_index = offset + sample.indexes[position]
            clauses = {
                _choose_end_clause(fragment.plan, offset + sample.indexes[end], engine): "the rows above it",
                format_skip_clause(profile.data_start + header_index): "that table",
                default.clause: "every row as one table",
            }
            raise build_clause_error(
                f"{_locate_row(fragment, header_index)}, looks like the header of another table, "
                f"with {format_columns(sample.rows[position])}.",
                {clause: f"To load {meaning}, add `{clause}`." for clause, meaning in clauses.items()},
            )


def build_later_table_predicate(schema: Schema, profile: RowProfile) -> Expr:
    """Build a condition that holds for some row of every table that `reject_later_table` rejects."""
    return build_disjunction([_build_names_predicate(schema, profile), _build_narrow_row_predicate(schema)])


def _build_names_predicate(schema: Schema, profile: RowProfile) -> Expr:
    conditions = [build_later_header_predicate(profile)]
    if not profile.numeric_column:
        conditions.append(build_match_predicate(list(schema)[:2], f"(?i)^(?:{'|'.join(sorted(NAME_WORDS))})$"))
    return build_disjunction(conditions)


def _build_narrow_row_predicate(schema: Schema) -> Expr:
    """It also holds for every empty row of several columns."""
    return make_is_null(Column(list(schema)[-1], TEXT))


def _find_candidates(plan: Plan, profile: RowProfile, engine: Engine) -> list[int]:
    """Return the indexes of the first rows of `plan` that have names, follow an empty row, or lack the last column."""
    numbered_rows, row_number = add_row_numbers(plan)
    has_names = _build_names_predicate(plan.schema, profile)
    matches = select_columns(Filter(numbered_rows, has_names), [row_number.name, *plan.schema])
    rows = _collect_rows(matches, 0, _MAX_CANDIDATES, engine)
    named = [int(number) - 1 for number, *row in rows if _has_distinct_names(row, profile)]

    def find_indexes(condition: Expr) -> list[int]:
        numbers = select_columns(Filter(numbered_rows, condition), [row_number.name])
        return [int(number) - 1 for (number,) in _collect_rows(numbers, 0, _MAX_CANDIDATES, engine)]

    empty_indexes = find_indexes(build_empty_row_predicate(plan.schema))
    apart = [index + 1 for index in empty_indexes if index + 1 not in empty_indexes]
    narrower = find_indexes(_build_narrow_row_predicate(plan.schema))[:1]
    return sorted({*named[:_MAX_INSPECTED_CANDIDATES], *apart[:_MAX_INSPECTED_CANDIDATES], *narrower})


def describe_footnotes(plan: Plan, engine: Engine) -> list[Note]:
    """Return a note if the last rows of `plan` are notes on the table. They are loaded, since they may be data."""
    offset = max(engine.count_rows(plan) - _TAIL_ROWS, 0)
    sample = TableSample(_collect_rows(plan, offset, _TAIL_ROWS, engine))
    rows = sample.rows
    note_count = len(list(takewhile(lambda row: measure_note_evidence(row, ()) > 0, reversed(rows))))
    note_count = max(note_count, 1)  # Only its context shows that a row of several values is a note.
    positions = range(max(len(rows) - note_count, 1), len(rows))
    ends = [end for end in positions if not (sample.is_wide(end) and has_total_label(rows[end]))]
    default = Reading(sample, clause="", header_row_count=0)
    close = find_close_readings(default, (default._replace(end=end) for end in ends))
    if not close:
        return []
    end = min(reading.data_positions.stop for reading in close)
    return [build_footer_note(get_nonblank_cells(rows[end])[0], len(rows) - end)]


def _collect_rows(plan: Plan, offset: int, row_count: int, engine: Engine) -> list[list[str]]:
    rows = engine.collect(Slice(plan, offset, row_count)).rows()
    return [["" if cell is None else str(cell) for cell in row] for row in rows]


def _locate_row(fragment: Fragment, row_index: int) -> str:
    locator = fragment.line_locator
    return f"{fragment.label}, line {locator.find_row_line(row_index)}" if locator else fragment.label


def _has_distinct_names(row: Row, profile: RowProfile) -> bool:
    cells = get_nonblank_cells(row)
    return len(set(cells)) == len(cells) > 1 and (is_name_row(cells) or _has_header_names(row, profile))


def _has_header_names(row: Row, profile: RowProfile) -> bool:
    """Return whether at least two cells of `row`, and over half of them, are names in the table's header."""
    names = {cell.casefold() for header_row in profile.header_rows for cell in header_row.values()}
    cells = [cell.strip().casefold() for cell in get_nonblank_cells(row)]
    shared_count = sum(not is_quantity_cell(name) for name in names.intersection(cells))
    return shared_count > 1 and 2 * shared_count > len(cells)


def _measure_later_header(sample: TableSample, end: int, position: int, profile: RowProfile) -> float:
    """Return the evidence against a header at `position` from comparing its table with the one that ends at `end`."""
    row, above, below = sample.rows[position], sample.rows[:end], sample.get_context(position)
    if _has_header_names(row, profile):
        return -3
    cells = get_nonblank_cells(row)
    has_lowercase_header = any(cell.islower() for header_row in profile.header_rows for cell in header_row.values())
    has_remarks = max(map(len, cells)) > _MAX_NAME_LENGTH or (
        not has_lowercase_header and 2 * sum(map(str.islower, cells)) >= len(cells)
    )
    kind_pairs = [(_get_column_kind(above, index), _get_column_kind(below, index)) for index in range(len(row))]
    change_count = sum(upper != lower and bool(upper and lower) for upper, lower in kind_pairs)
    recurring_count = sum(cell in column for cell, *column in zip(row, *above, strict=True) if cell)
    word_row_count = sum(not any(map(is_value_cell, other)) for other in above)
    has_word_rows = has_key_column(above) or 1 < word_row_count < len(above)
    is_data = not below or (has_word_rows and kind_pairs[0] not in _DETAILS_ABOVE_SERIES)
    # A header has a name above each column with values, and none above an empty one. A section's heading has gaps.
    has_mismatch = any(
        kind and (kind == "blank") == bool(cell) for cell, (_, kind) in zip(row[1:], kind_pairs[1:], strict=True)
    )
    evidence = 2 * (has_remarks and not change_count) + 3 * is_data + recurring_count + 1.5 * has_mismatch
    return evidence - min(change_count, 2) * 0.75


def _get_column_kind(rows: Sequence[Row], index: int) -> str | None:
    """Return what all of `rows` have at `index`, or None if they differ."""
    kinds = {
        "blank" if not cell.strip() else "value" if is_value_cell(cell) else "code" if is_code(cell) else "word"
        for cell in (row[index] for row in rows)
    }
    return kinds.pop() if len(kinds) == 1 and len(rows) > 1 else None


def _choose_end_clause(plan: Plan, row_index: int, engine: Engine) -> str:
    """Return a clause that leaves out the rows of `plan` from `row_index` on, and no earlier row."""
    text = _get_stop_text(get_nonblank_cells(_collect_rows(plan, row_index, 1, engine)[0])[0])
    earlier_matches = Filter(Slice(plan, 0, row_index), build_stop_row_predicate(build_first_value(plan.schema), text))
    if text.isprintable() and not engine.count_rows(earlier_matches):
        return format_stop_clause(text)
    is_nonempty = negate_condition(build_empty_row_predicate(plan.schema))
    total_count, kept_count = (
        engine.count_rows(Filter(rows, is_nonempty)) for rows in (plan, Slice(plan, 0, row_index))
    )
    return f"skipping the last {format_count(total_count - kept_count, 'row')}"


def _get_stop_text(cell: str) -> str:
    """Return the first words of `cell`, without a date that the next file changes."""
    text = cell.strip()
    prefix = "".join(takewhile(lambda character: not character.isdigit(), text))
    text = prefix if len(prefix) > _MIN_STOP_TEXT_LENGTH else text
    return (text[:_MAX_STOP_TEXT_LENGTH].rsplit(" ", 1)[0] if len(text) > _MAX_STOP_TEXT_LENGTH else text).rstrip()

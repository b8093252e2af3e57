"""Leaves out the rows of a fragment that repeat its header or draw a line, and leaves out or reports its total rows."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from ladle.engines.base import Engine
from ladle.engines.row_indexes import find_row_indexes
from ladle.engines.table_sources import get_frame, make_table
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count, format_list
from ladle.io.fragment_batches import group_into_batches, materialize_batch
from ladle.io.fragments import Fragment
from ladle.io.rival_ends import build_later_table_predicate, describe_footnotes, reject_later_table
from ladle.io.row_profile import HEADER_PADDING, RULER_START, RowProfile, build_match_predicate, find_header_key
from ladle.io.text_rows import CODE_FENCE, RULER_CHARACTERS, truncate_text
from ladle.io.total_rows import Candidate, TotalRow, TotalSearch, find_total_rows
from ladle.notes import Note, NoteKind
from ladle.plan.aggregates import add_row_numbers
from ladle.plan.expressions import (
    FALSE,
    Column,
    Expr,
    Op,
    make_call,
    make_column_refs,
    make_if,
    make_predicate,
    make_text,
)
from ladle.plan.names import generate_temp_column_name
from ladle.plan.operators import Filter, Plan, Project, Slice, select_columns, with_columns
from ladle.plan.predicates import build_conjunction, build_disjunction, negate_condition
from ladle.plan.text_patterns import escape_regex
from ladle.plan.types import BOOLEAN, TEXT
from ladle_grammar.ast import ReadOptions

_MAX_COMPARED_COLUMNS = 200
_MAX_LISTED_LABELS = 3
_MAX_COALESCED_ROWS = 1000  # The remaining rows of so small a file stay in memory, to be unioned as one frame.


class _Findings(NamedTuple):
    """What the search of a batch has found in one of its fragments. Indexes are of the fragment's rows."""

    searched_rows: Plan  # All rows, with blank ones in place of the headers and rulers.
    header_indexes: list[int]
    ruler_indexes: list[int]
    may_have_later_table: bool
    total_search: TotalSearch
    frame: pl.DataFrame | None  # The rows of a small fragment.


def exclude_non_data_rows(fragments: Sequence[Fragment], options: ReadOptions, engine: Engine) -> list[Fragment]:
    """Return each of `fragments` with notes on those rows, and with another plan only if some are left out."""
    findings: dict[int, _Findings] = {}
    batches, results = group_into_batches(fragments, engine), []
    for index, fragment in enumerate(fragments):
        if index not in findings:
            batch_findings = _search_batch([fragments[other] for other in batches[index]], options, engine)
            findings.update(zip(batches[index], batch_findings, strict=True))
        results.append(_apply_findings(fragment, findings.pop(index), options, engine))
    return results


def _search_batch(fragments: Sequence[Fragment], options: ReadOptions, engine: Engine) -> list[_Findings]:
    profile, batch = fragments[0].row_profile, materialize_batch(fragments, engine)
    table = searched_rows = batch.table
    has_several_columns = len(table.schema) > 1
    header_indexes = _find_matches(table, _build_header_predicate(profile, table, engine), engine)
    is_ruler = _build_ruler_predicate(table, engine) if has_several_columns and not options.keep_empty_rows else FALSE
    ruler_indexes = _find_matches(table, is_ruler, engine)
    if header_indexes or ruler_indexes:
        # Blanking, unlike filtering, keeps the row numbers. A name such as `Total` or `2024` must not be summed.
        rows, is_data = _mark_data_rows(table, {*header_indexes, *ruler_indexes})
        cells: dict[str, Expr] = {name: make_if(is_data, cell) for name, cell in make_column_refs(table.schema).items()}
        searched_rows = engine.materialize(Project(rows, cells))
    is_one_table = options.keep_repeated_headers or options.header is False or options.stop_before is not None
    may_have_later_table = [has_several_columns and not is_one_table] * len(fragments)
    if may_have_later_table[0] and len(fragments) > 1:
        is_candidate = build_later_table_predicate(table.schema, profile)
        may_have_later_table = list(map(bool, batch.split_indexes(_find_matches(searched_rows, is_candidate, engine))))
    total_searches = [TotalSearch([], [])] * len(fragments)
    if profile.amount_columns:
        total_searches = find_total_rows(searched_rows, batch.row_ranges, profile, engine)
    frame = get_frame(table) if len(fragments) > 1 or table.row_count <= _MAX_COALESCED_ROWS else None
    return list(
        map(
            _Findings,
            (Slice(searched_rows, rows.start, len(rows)) for rows in batch.row_ranges),
            batch.split_indexes(header_indexes),
            batch.split_indexes(ruler_indexes),
            may_have_later_table,
            total_searches,
            (None if frame is None else frame.slice(rows.start, len(rows)) for rows in batch.row_ranges),
            strict=True,
        )
    )


def _apply_findings(fragment: Fragment, findings: _Findings, options: ReadOptions, engine: Engine) -> Fragment:
    notes, (totals, mismatches) = list(fragment.notes), findings.total_search
    excluded_indexes: set[int] = set()

    def exclude_rows(indexes: Sequence[int], noun: str) -> None:
        if indexes:
            excluded_indexes.update(indexes)
            notes.append(Note(NoteKind.SKIPPED_COUNT, f"Left out {format_count(len(indexes), noun)}."))

    exclude_rows(findings.header_indexes, "repeated header row")
    exclude_rows(findings.ruler_indexes, "ruler row")
    if findings.may_have_later_table:
        reject_later_table(fragment, findings.searched_rows, engine)
    if fragment.row_profile.has_suspect_end and not (fragment.has_footer or options.has_end_clause):
        notes += describe_footnotes(findings.searched_rows, engine)
    if options.total_rows is None:
        _reject_totals(fragment, totals)
    else:
        exclude_rows([total.candidate.row_number - 1 for total in totals], "total row")
    if len(mismatches) > fragment.has_footer:  # The footer's own note points out a last row.
        notes.append(_describe_mismatches(mismatches))
    fragment = replace(fragment, notes=tuple(notes), row_profile=RowProfile())
    if not excluded_indexes:
        return fragment
    plan, excluded_rows = fragment.plan, pl.Series(sorted(excluded_indexes))
    if (frame := findings.frame) is None:
        plan = select_columns(Filter(*_mark_data_rows(plan, excluded_indexes)), plan.schema)
    else:
        gaps = pairwise([-1, *sorted(excluded_indexes), frame.height])
        plan = make_table(plan.schema, pl.concat(frame.slice(last + 1, end - last - 1) for last, end in gaps))
    return replace(fragment, plan=plan, excluded_rows=excluded_rows)


def _mark_data_rows(plan: Plan, excluded_indexes: Collection[int]) -> tuple[Plan, Column]:
    """Return `plan` with more columns, and the one that is false for the rows at `excluded_indexes`."""
    numbered_rows, row_number = add_row_numbers(plan)
    is_excluded = make_predicate(Op.IS_IN, row_number, option=tuple(index + 1 for index in excluded_indexes))
    is_data = Column(generate_temp_column_name("data", numbered_rows.schema), BOOLEAN)
    return with_columns(numbered_rows, {is_data.name: negate_condition(is_excluded)}), is_data


def _find_matches(rows: Plan, condition: Expr, engine: Engine) -> list[int]:
    return [] if condition == FALSE else find_row_indexes(engine, rows, condition).to_list()


def _build_header_predicate(profile: RowProfile, rows: Plan, engine: Engine) -> Expr:
    """Build the condition that a row equals one of the header's rows whose first name occurs in `rows`."""
    conditions = []
    for header_row in profile.header_rows:
        key = find_header_key(header_row)
        if key and engine.count_rows(Filter(rows, has_first_name := build_match_predicate(key[:1], key[1]))):
            equalities = [
                make_predicate(Op.EQUAL, _build_trimmed_cell(name), make_text(cell))
                for name, cell in list(header_row.items())[:_MAX_COMPARED_COLUMNS]
            ]
            conditions.append(build_conjunction([has_first_name, *equalities]))
    return build_disjunction(conditions)


def _build_ruler_predicate(rows: Plan, engine: Engine) -> Expr:
    """Build the condition of `is_ruler_row`. It is `FALSE` if no cell in the first or last columns starts a ruler."""
    names = list(rows.schema)
    has_mark = build_match_predicate(dict.fromkeys([*names[:2], *names[-2:]]), RULER_START)
    if len(names) > _MAX_COMPARED_COLUMNS or not engine.count_rows(Filter(rows, has_mark)):
        return FALSE
    is_fence = build_match_predicate(names[:1], f"^{CODE_FENCE}")
    has_text = [build_match_predicate([name], f"[^{escape_regex(RULER_CHARACTERS)}]") for name in names]
    has_text[0] = build_conjunction([has_text[0], negate_condition(is_fence)])
    return build_conjunction([has_mark, negate_condition(build_disjunction(has_text))])


def _build_trimmed_cell(name: str) -> Expr:
    return make_call(Op.COALESCE, make_call(Op.STRIP, Column(name, TEXT), option=HEADER_PADDING), make_text(""))


def _reject_totals(fragment: Fragment, totals: list[TotalRow]) -> None:
    first = next((total for total in totals if total.summed_row_count > 1), None)
    if first is None:
        return
    assert fragment.line_locator is not None
    line_number = fragment.line_locator.find_row_line(first.candidate.row_number - 1)
    subject = f'"{truncate_text(first.candidate.label)}"' if first.candidate.label else "a row with no label"
    others = f" There {'is' if len(totals) == 2 else 'are'} {format_count(len(totals) - 1, 'more such row')}."
    raise LadleError(
        f"{fragment.label}, line {line_number}: {subject} is the sum of {first.summed_row_count:,} rows above it, "
        f"so summing a column would count them twice.{others if len(totals) > 1 else ''}",
        "To load only the details, add `skipping total rows`.",
        "To load every row, add `keeping total rows`.",
        code=ErrorCode.AMBIGUOUS_INPUT,
        choices=["skipping total rows", "keeping total rows"],
    )


def _describe_mismatches(mismatches: list[Candidate]) -> Note:
    labels = dict.fromkeys(f'"{truncate_text(candidate.label)}"' for candidate in mismatches)
    subject = "A row" if len(mismatches) == 1 else "Rows"
    verb = (
        "is not the sum of rows above it, and was" if len(mismatches) == 1 else "are not sums of rows above, and were"
    )
    text = f"{subject} labelled {format_list(labels, max_items=_MAX_LISTED_LABELS)} {verb} loaded as data."
    return Note(NoteKind.SUSPICIOUS_DATA, text)

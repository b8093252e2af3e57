"""The notes of a join: unmatched rows, rows that are matched several times, and keys that nearly match."""

from collections.abc import Sequence

from ladle.compiler.context import CompileContext
from ladle.compiler.join_keys import JoinSide
from ladle.formatting import escape_control_characters, format_count
from ladle.notes import NoteKind
from ladle.plan.aggregates import ROW_COUNT, make_aggregate, plan_aggregation, plan_windows
from ladle.plan.expressions import AggregateFunction, Column, Op, make_is_not_null, make_number
from ladle.plan.names import quote_identifier
from ladle.plan.operators import Filter, Plan, Project, Slice
from ladle.plan.predicates import build_comparison, build_conjunction, build_disjunction
from ladle.plan.types import COUNT, TypeKind
from ladle.plan.value_formatting import format_as_text
from ladle_grammar.ast.formatting import quote_text

_MAX_VALUE_LENGTH = 60


def report_unmatched_rows(side: JoinSide, unmatched_count: int, is_preserved: bool, context: CompileContext) -> None:
    if unmatched_count:
        outcome = "kept" if is_preserved else "left out"
        text = f"{format_count(unmatched_count, 'row')} of {side.label} found no match ({outcome})."
        context.add_note(NoteKind.JOIN_MATCHES, text)


def report_repeated_rows(
    joined: Plan, side: JoinSide, other: JoinSide, key_names: Sequence[str], context: CompileContext, *, is_sorted: bool
) -> None:
    """Report the rows of `side` whose number occurs several times in `joined`, and the `key_names` of the first.

    If `joined` is sorted by that number, only the rows that equal a neighbor have to be grouped.
    """
    row_number, match_count = side.row_number, Column("matches", COUNT)
    if is_sorted:
        calls = [
            make_aggregate(function, row_number) for function in (AggregateFunction.PREVIOUS, AggregateFunction.NEXT)
        ]
        joined, neighbors = plan_windows(joined, calls)
        joined = Filter(
            joined, build_disjunction([build_comparison(Op.EQUAL, row_number, value) for value in neighbors])
        )
    counts = plan_aggregation(joined, [row_number.name], {match_count.name: ROW_COUNT})
    is_repeated = build_comparison(Op.LESS, make_number(1), match_count)
    repeated_count, first_row, first_count = context.engine.compute_counts(
        Filter(counts, build_conjunction([is_repeated, make_is_not_null(row_number)])),
        ROW_COUNT,
        make_aggregate(AggregateFunction.FIRST, row_number),
        make_aggregate(AggregateFunction.FIRST, match_count),
    )
    schema = side.table.schema
    texts = {name: format_as_text(Column(name, schema[name])) for name in key_names}
    values = context.engine.collect(Project(Slice(side.table, first_row - 1, 1), texts)).row(0) if texts else ()
    key = ", ".join(
        f"{quote_identifier(name)} {format_key_value(value, is_text=schema[name].kind is TypeKind.TEXT)}"
        for name, value in zip(texts, values, strict=True)
    )
    summary = f"{format_count(repeated_count, 'row')} of {side.label} matched several rows of {other.label}"
    example = f"{key or f'row {first_row:,}'} has {first_count:,} matches"
    context.add_note(NoteKind.JOIN_MATCHES, f"{summary}: {example}.")


def format_key_value(value: str | None, is_text: bool = True) -> str:
    """Return `value` for a note: shortened, without control characters and, if `is_text`, in quotes."""
    if value is None:
        return "missing"
    text = escape_control_characters(value if len(value) <= _MAX_VALUE_LENGTH else value[:_MAX_VALUE_LENGTH] + "…")
    return quote_text(text) if is_text else text

"""Resolves a column's date order or decimal mark from its own cells, then its file, then the other files."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from itertools import combinations
from typing import NamedTuple

from ladle.engines.base import Engine
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_list
from ladle.io.inference.cell_parsers import AmbiguityKind, CandidateParsers
from ladle.plan.aggregates import make_aggregate, plan_aggregation
from ladle.plan.expressions import AggregateFunction, Column, Expr, Op, make_if, make_is_not_null
from ladle.plan.names import quote_identifier
from ladle.plan.operators import Distinct, Plan, Project
from ladle.plan.predicates import build_comparison, build_conjunction, build_disjunction, negate_condition
from ladle.plan.types import TEXT

_DECIMAL_MARK_CLAUSES = {".": "with decimal points", ",": "with decimal commas"}


class Evidence(NamedTuple):
    """What the cells of one column in one fragment imply."""

    possible_answers: frozenset[str]  # The answers under which every cell parses.
    ambiguous_cell: str | None  # The first cell whose value depends on the answer.


class Ambiguity(NamedTuple):
    """A cell whose value differs under the remaining `answers`."""

    fragment_index: int
    value: str
    answers: tuple[str, ...]


def format_answer_clause(answer: str) -> str:
    """Return the clause of `Load` that sets `answer`."""
    return _DECIMAL_MARK_CLAUSES.get(answer, f"with dates as {answer}")


def gather_evidence(
    engine: Engine, text_table: Plan, column_name: str, fragment_index: Column, candidates: CandidateParsers
) -> dict[int, Evidence]:
    """Return the evidence of all rows of `column_name`, by fragment. A cell that no candidate parses is ignored."""
    text = Column("text", TEXT)
    keys: dict[str, Expr] = {"fragment": fragment_index, "text": Column(column_name, TEXT)}
    distinct_cells = Distinct(Project(text_table, keys), tuple(keys))
    parsed = {answer: parser.parse_or_null(text) for answer, parser in candidates.parsers.items()}
    parsed_cells = Project(distinct_cells, {"fragment": Column("fragment", fragment_index.type), "text": text} | parsed)
    values = {answer: Column(answer, value.type) for answer, value in parsed.items()}
    is_unparsed = negate_condition(build_disjunction([make_is_not_null(value) for value in values.values()]))
    is_ambiguous = is_unparsed
    if len(values) > 1:
        pairs = combinations(values.values(), 2)
        is_ambiguous = build_disjunction([_build_differs_predicate(left, right) for left, right in pairs])
    aggregates = {
        answer: make_aggregate(AggregateFunction.MINIMUM, build_disjunction([make_is_not_null(value), is_unparsed]))
        for answer, value in values.items()
    }
    aggregates["first_ambiguous"] = make_aggregate(AggregateFunction.FIRST, make_if(is_ambiguous, text))
    aggregates["first_parsed"] = make_aggregate(AggregateFunction.FIRST, make_if(negate_condition(is_unparsed), text))
    evidence = {}
    for row in engine.collect(plan_aggregation(parsed_cells, ("fragment",), aggregates)).iter_rows(named=True):
        if row["first_parsed"] is not None:
            possible = frozenset(answer for answer in values if row[answer])
            evidence[row["fragment"]] = Evidence(possible, row["first_ambiguous" if possible else "first_parsed"])
    return evidence


def _build_differs_predicate(left: Expr, right: Expr) -> Expr:
    is_equal = build_comparison(Op.EQUAL, left, right)
    return build_conjunction([make_is_not_null(left), make_is_not_null(right), negate_condition(is_equal)])


def find_forced_answers(answer_sets: Iterable[frozenset[str]]) -> set[str]:
    """Return each answer that is the only member of one of `answer_sets`."""
    return {answer for answers in answer_sets if len(answers) == 1 for answer in answers}


def resolve_answers(
    evidence: Mapping[str, Mapping[int, Evidence]],
    column_name: str,
    candidates: CandidateParsers,
    get_default_answer: Callable[[int], str | None],
) -> tuple[dict[int, str], Ambiguity | None]:
    """Return an answer for each fragment of `column_name`, and the first cell that `evidence` leaves ambiguous.

    `evidence` is keyed by column name and then by fragment index.
    """
    column_evidence = evidence[column_name]
    forced_in_column = find_forced_answers(item.possible_answers for item in column_evidence.values())
    forced_anywhere = find_forced_answers(
        item.possible_answers for by_fragment in evidence.values() for item in by_fragment.values()
    )
    answers: dict[int, str] = {}
    ambiguity = None
    for index, (possible, ambiguous_cell) in column_evidence.items():
        forced_in_fragment = find_forced_answers(
            by_fragment[index].possible_answers for by_fragment in evidence.values() if index in by_fragment
        )
        hints_by_priority: Sequence[AbstractSet[str | None]] = (
            possible,
            {candidates.preferred_answer},
            forced_in_fragment,
            {get_default_answer(index)},
            forced_in_column,
            forced_anywhere,
        )
        narrowed_sets = (possible.intersection(hint) for hint in hints_by_priority)
        allowed = next((narrowed for narrowed in narrowed_sets if len(narrowed) == 1), possible or candidates.parsers)
        remaining = tuple(answer for answer in candidates.parsers if answer in allowed)
        answers[index] = remaining[0]
        if ambiguity is None and len(remaining) > 1 and ambiguous_cell is not None:
            ambiguity = Ambiguity(index, ambiguous_cell, remaining)
    return answers, ambiguity


def build_ambiguity_error(
    column_name: str, kind: AmbiguityKind | None, ambiguity: Ambiguity, location: str
) -> LadleError:
    choices = [format_answer_clause(answer) for answer in ambiguity.answers]
    setting = "the order of day and month" if kind is AmbiguityKind.DATE_ORDER else "the decimal mark"
    return LadleError(
        f'{quote_identifier(column_name)} has "{ambiguity.value}" ({location}), '
        "which can be read in more than one way.",
        f"The other values do not settle {setting}. Add {format_list((f'`{choice}`' for choice in choices), 'or')}.",
        code=ErrorCode.AMBIGUOUS_INPUT,
        choices=choices,
    )

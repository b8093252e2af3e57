"""Steps that filter, rank, sample or deduplicate rows."""

from typing import Any

from msgspec.structs import replace

from ladle_grammar import ast
from ladle_grammar.ast.traversal import find_all
from ladle_grammar.english.builders.basics import Columns, get_kind, has_aggregate, has_column, is_summary, make_number
from ladle_grammar.english.builders.combining import Keys, resolve_keys
from ladle_grammar.english.builders.ordering import OrderKeys, is_descending, list_implied_keys
from ladle_grammar.english.builders.predicates import Predicate
from ladle_grammar.english.builders.summaries import get_summary_name, list_filters
from ladle_grammar.english.context import Context
from ladle_grammar.english.registry import Slot, register_function

type Steps = tuple[ast.Step, ...]

_ROW_NUMBER = ast.AggregateFormula("row number")


def _build_membership_filter(context: Context, other: str, is_present: bool, keys: Keys, keep: bool) -> ast.Step | None:
    """Without `keys`, compare whole rows if all columns are shared, and otherwise the only shared column."""
    if context.dataset in (None, other):
        return None
    is_whole_row = not keys and set(context.columns) == set(context.scope.get_columns(other))
    pairs = () if is_whole_row else resolve_keys(context, str(context.dataset), other, keys)
    return None if pairs is None else ast.FilterByDataset(ast.DatasetRef(other), pairs, is_present, keep)


@register_function
def build_keep_rows(
    context: Context,
    *,
    where: ast.Formula | None = None,
    present_in: str | None = None,
    absent_from: str | None = None,
    keys: Keys = (),
    columns: Columns = (),
    for_each: Columns = (),
    sorted_by: OrderKeys = (),
    ignore_case: bool = False,
    entity: str | None = None,
) -> Steps | None:
    other = present_in or absent_from
    if (for_each and not has_aggregate(where)) or (keys and not other) or (present_in and absent_from):
        return None
    if entity and has_aggregate(where) and not context.is_unique(entity):
        return None  # In `regions with a total over 5`, the aggregate is for each region.
    steps: list[ast.Step | None] = [ast.FilterRows(where, True, for_each, (), ignore_case)] if where else []
    if other:
        steps.append(_build_membership_filter(context, other, bool(present_in), keys, keep=True))
    if sorted_by:
        steps.append(ast.Sort(sorted_by))
    if not steps or None in steps:
        return None
    return (*filter(None, steps), *([ast.KeepColumns(columns)] if columns else []))


@register_function
def build_drop_rows(
    context: Context,
    *,
    where: ast.Formula | None = None,
    present_in: str | None = None,
    absent_from: str | None = None,
    keys: Keys = (),
    for_each: Columns = (),
    ignore_case: bool = False,
    entity: str | None = None,
) -> ast.Step | None:
    if context.words[-1].key in ("column", "columns") and not context.has_word("in", "with", "where", "whose", "from"):
        return None  # `Remove the empty Notes column` is about a column.
    other = present_in or absent_from
    if [where, present_in, absent_from].count(None) != 2 or (for_each and not has_aggregate(where)):
        return None
    if entity and has_aggregate(where) and not context.is_unique(entity):
        return None
    if other:
        return None if ignore_case else _build_membership_filter(context, other, bool(present_in), keys, keep=False)
    return ast.FilterRows(where, False, for_each, (), ignore_case) if where and not keys else None


@register_function
def make_group_test(context: Context, first: Any, second: Any) -> tuple[ast.Formula, Predicate]:
    """Take a summary and a predicate, in either order."""
    return (second, first) if isinstance(first, Predicate) else (first, second)


@register_function
def build_keep_groups(context: Context, test: tuple[ast.Formula, Predicate], *, entity: str) -> list[Steps]:
    """Keep the groups of `entity` whose summary passes a test, as SQL's `having` does."""
    measure, predicate = test
    name = get_summary_name(measure)
    summary = ast.Compute((ast.OutputColumn(measure, name),), (entity,))
    return [(summary, ast.FilterRows(condition)) for condition in predicate.apply(context, ast.Identifier(name))]


@register_function
def build_top_rows(
    context: Context,
    *,
    extreme: str,
    count: int = 1,
    by: ast.Formula | None = None,
    where: ast.Formula | None = None,
    for_each: Columns = (),
    entity: str | None = None,
    tie_breaker: str | None = None,
) -> list[Steps]:
    measures = [by] if by else list(map(ast.Identifier, list_implied_keys(context, extreme)))
    readings = [
        steps for measure in measures for steps in _rank_rows(context, extreme, count, measure, for_each, entity)
    ]
    if tie_breaker:
        readings = [
            (replace(step, by=(*step.by, tie_breaker)),) for step, *_ in readings if isinstance(step, ast.TopRows)
        ]
    return [(*list_filters(where), *steps) for steps in readings]


@register_function
def build_drop_top_rows(
    context: Context, *, extreme: str, count: int = 1, by: ast.Formula | None = None, for_each: Columns = ()
) -> list[ast.Step]:
    """Drop exactly the rows that `build_top_rows` keeps."""
    readings = build_top_rows(context, extreme=extreme, count=count, by=by, for_each=for_each)
    return [
        ast.FilterRows(
            ast.BinaryOperation(
                "and",
                ast.BinaryOperation("<=", _ROW_NUMBER, make_number(count)),
                ast.UnaryOperation("is not missing", ast.Identifier(step.by[0])),
            ),
            False,
            for_each,
            (ast.OrderKey(step.by[0], step.end == "top"),),
        )
        for (step,) in readings
        if isinstance(step, ast.TopRows)
    ]


def _rank_rows(
    context: Context, extreme: str, count: int, measure: ast.Formula, for_each: Columns, entity: str | None
) -> list[Steps]:
    """Rank rows by a column, or the groups of `entity` by a summary. An entity that repeats may mean either."""
    descending = is_descending(context, extreme, measure)
    if descending is None or get_kind(context, measure) == "text":
        return []
    end: Any = "top" if descending else "bottom"
    readings: list[Steps] = []
    if isinstance(measure, ast.Identifier) and has_column(context, measure):
        readings.append((ast.TopRows(end, count, (measure.name,), for_each),))
        is_additive = extreme in ("high", "low") and get_kind(context, measure) == "number"
        if not (entity and is_additive) or context.is_unique(entity):
            return readings
        if context.has_word("most", "fewest"):  # `The most units` is a total.
            readings.clear()
        measure = ast.AggregateFormula("sum", measure)
    if entity and is_summary(context, measure):
        name = get_summary_name(measure)
        summary = ast.Compute((ast.OutputColumn(measure, name),), (*for_each, entity))
        readings.append((summary, ast.TopRows(end, count, (name,), for_each)))
    return readings


@register_function
def require_previous_drop(context: Context) -> Slot | None:
    """Accept `the rest` only after a step that drops rows. After one that keeps rows, it means the dropped ones."""
    step = context.previous_step
    is_drop = isinstance(step, ast.DropDuplicates | ast.DropIncompleteRows) or not getattr(step, "keep", True)
    return Slot("filler", True) if is_drop else None


@register_function
def require_sorted_rows(context: Context, end: str) -> str | None:
    """Accept `the top 3` with no measure only after a sort. Elsewhere the ranking is unknown."""
    return end if isinstance(context.previous_step, ast.Sort) else None


@register_function
def build_end_rows(
    context: Context,
    end: Any,
    count: int = 1,
    *,
    for_each: Columns = (),
    where: ast.Formula | None = None,
    sorted_by: OrderKeys = (),
) -> list[Steps]:
    """`The first 3 rows sorted by Price` may sort before or after the cut, so it has both readings."""
    cut = ast.EndRows(end, count, True, for_each)
    orders = [(ast.Sort(sorted_by), cut), (cut, ast.Sort(sorted_by))] if sorted_by else [(cut,)]
    return [(*list_filters(where), *steps) for steps in orders]


@register_function
def build_drop_end_rows(context: Context, end: Any, count: int = 1, *, for_each: Columns = ()) -> ast.Step:
    return ast.EndRows(end, count, False, for_each)


@register_function
def build_drop_incomplete(context: Context, *, all_missing: bool = False) -> ast.Step:
    return ast.DropIncompleteRows(all_missing=all_missing)


@register_function
def build_keep_complete(context: Context) -> ast.Step:
    return ast.DropIncompleteRows()


@register_function
def build_drop_duplicates(
    context: Context, *, columns: Columns = (), for_each: Columns = (), end: str = "first", ignore_case: bool = False
) -> ast.Step | None:
    return None if columns and for_each else ast.DropDuplicates(columns or for_each, end == "last", ignore_case)


@register_function
def build_one_row_each(context: Context, *, for_each: Columns, end: str = "first") -> ast.Step:
    return ast.DropDuplicates(for_each, end == "last")


@register_function
def build_keep_duplicates(context: Context, *, columns: Columns = (), ignore_case: bool = False) -> ast.Step:
    return ast.KeepDuplicates(columns, ignore_case)


@register_function
def build_distinct_values(context: Context, columns: Columns, *, where: ast.Formula | None = None) -> Steps:
    return (*list_filters(where), ast.KeepColumns(columns), ast.DropDuplicates())


@register_function
def build_list_values(context: Context, column: str, *, where: ast.Formula | None = None) -> Steps:
    return build_distinct_values(context, (column,), where=where)


@register_function
def build_select_all(context: Context, *, sorted_by: OrderKeys = ()) -> ast.Step:
    return ast.Sort(sorted_by) if sorted_by else ast.Use(ast.DatasetRef(str(context.dataset)))


@register_function
def build_select_top(
    context: Context, count: int, *, where: ast.Formula | None = None, sorted_by: OrderKeys = ()
) -> Steps:
    return (*list_filters(where), *([ast.Sort(sorted_by)] if sorted_by else []), ast.EndRows("first", count))


@register_function
def test_row_numbers(context: Context, *numbers: int) -> ast.Formula:
    return ast.OneOf(_ROW_NUMBER, tuple(map(make_number, numbers)))


@register_function
def make_two(context: Context) -> ast.Formula:
    return make_number(2)


@register_function
def reject_assignment(context: Context, condition: ast.Formula) -> ast.Formula | None:
    """Accept a condition as a whole sentence, unless it may be an assignment, as `Fee = 0` is."""
    if context.has_word("set"):
        return None
    is_equality = isinstance(condition, ast.BinaryOperation) and condition.operator == "is"
    has_copula = context.has_word("is", "are")
    return None if is_equality and not (has_copula or any(find_all(condition, ast.TextLiteral))) else condition


@register_function
def test_row_range(context: Context, first: int, last: int | None = None) -> ast.Formula:
    return ast.Between(_ROW_NUMBER, make_number(first), make_number(last or first))


@register_function
def build_check(context: Context, condition: ast.Formula, *, ignore_case: bool = False) -> ast.Step | None:
    return None if _is_self_comparison(condition) else ast.CheckRows(condition, ignore_case=ignore_case)


def _is_self_comparison(condition: ast.Formula) -> bool:
    return isinstance(condition, ast.BinaryOperation) and condition.left == condition.right


@register_function
def build_check_summary(context: Context, test: tuple[ast.Formula, Any], *, for_each: Columns = ()) -> list[ast.Step]:
    """Take a summary and a predicate."""
    summary, predicate = test
    conditions = predicate.apply(context, summary)
    return [ast.CheckRows(condition, for_each) for condition in conditions if not _is_self_comparison(condition)]


@register_function
def build_check_unique(context: Context, columns: Columns) -> ast.Step:
    return ast.CheckUnique(columns)


@register_function
def build_reverse(context: Context) -> ast.Step:
    return ast.ReverseRows()


@register_function
def build_sample(context: Context, size: int | ast.UnquotedLiteral, *, where: ast.Formula | None = None) -> Steps:
    return (*list_filters(where), ast.Sample(size) if isinstance(size, int) else ast.SamplePercent(size.text[:-1]))


@register_function
def build_repeat_rows(context: Context, count: ast.Formula, *, number_column: str | None = None) -> ast.Step:
    return ast.RepeatRows(count, number_column)

"""Summaries, pivots and their grouping."""

from itertools import pairwise
from typing import Any

from msgspec import Struct

from ladle_grammar import ast
from ladle_grammar.english.builders.aggregates import make_aggregate
from ladle_grammar.english.builders.basics import (
    DATE_KINDS,
    Columns,
    has_aggregate,
    has_column,
    is_summary,
    make_number,
)
from ladle_grammar.english.builders.formulas import make_call
from ladle_grammar.english.builders.ordering import is_descending
from ladle_grammar.english.builders.predicates import Predicate
from ladle_grammar.english.context import Context, Phrase
from ladle_grammar.english.grammar import get_grammar
from ladle_grammar.english.name_index import is_identifier_name
from ladle_grammar.english.registry import Slot, register_function
from ladle_grammar.english.words import split_name

type Steps = tuple[ast.Step, ...]
type Outputs = tuple[ast.OutputColumn, ...]
type GroupKeys = tuple[Any, ...]

_ROW_COUNT = ast.AggregateFormula("count")


class Measure(Struct, frozen=True):
    """An output of a summary. `where` selects the rows of this measure only."""

    formula: ast.Formula
    name: str | None = None
    where: ast.Formula | None = None


def list_filters(*conditions: ast.Formula | None) -> Steps:
    return tuple(ast.FilterRows(condition) for condition in conditions if condition)


def get_summary_name(formula: ast.Formula) -> str:
    """Return a name for a summary that a later step must refer to."""
    match formula:
        case ast.AggregateFormula(kind, ast.Identifier(name)):
            return f"{'Total' if kind == 'sum' else kind.capitalize()} {name}"
    return "Count" if formula == _ROW_COUNT else "Value"


# Groups


@register_function
def make_computed_key(context: Context, formula: ast.Formula) -> ast.ComputedKey | None:
    if not isinstance(formula, ast.FunctionCall) or has_aggregate(formula) or not has_column(context, formula):
        return None
    name = formula.name.capitalize()
    is_date_part = formula.name in ("year", "quarter", "month", "week", "day", "weekday", "hour")
    return ast.ComputedKey(formula, name if is_date_part and name not in context.columns else None)


@register_function
def make_implied_date_key(context: Context, part: str) -> list[ast.ComputedKey]:
    """Group by `part` of each date column. `By month` may or may not tell the years apart, so it has both readings."""
    functions = (
        [part, f"start_of_{part}"] if part in ("quarter", "month", "week") else ["date" if part == "day" else part]
    )
    return [
        ast.ComputedKey(make_call(function, ast.Identifier(column)), part.capitalize())
        for column in context.list_columns(*DATE_KINDS)
        for function in functions
    ]


# Measures


@register_function
def count_rows(context: Context, *, entity: str | None = None) -> list[ast.Formula]:
    """Count rows. `How many products`, where products repeat, may also count the distinct ones."""
    if entity is None or context.is_unique(entity):
        return [_ROW_COUNT]
    return [_ROW_COUNT, count_distinct(context, entity)]


@register_function
def count_distinct(context: Context, column: str) -> ast.Formula:
    return ast.AggregateFormula("distinct count", ast.Identifier(column))


@register_function
def count_values(context: Context, column: str) -> ast.Formula:
    return ast.AggregateFormula("count", ast.Identifier(column))


@register_function
def count_column(context: Context, column: str) -> list[ast.Formula]:
    """Read `count Order ID` and `how many Units`. For a text column, `count_rows` has the readings."""
    if context.columns[column] != "number":
        return []
    total = ast.AggregateFormula("sum", ast.Identifier(column))
    if is_identifier_name(column):
        return [count_values(context, column)]
    return [total] if column.endswith("s") else [count_values(context, column), total]


@register_function
def require_empty_participle(context: Context, phrase: Phrase) -> Slot | None:
    """Accept the verb in `total Bonus paid`, unless it is a column or a value, which would make it a condition."""
    if not context.allows_bare_values or phrase.text.casefold() not in get_grammar().word_lists["participles"]:
        return None
    is_column = any(phrase.text.casefold() in split_name(name) for name in context.list_columns("text", "boolean"))
    return (
        None if is_column or any(context.find_value(name, phrase) for name in context.columns) else Slot("filler", True)
    )


@register_function
def count_missing(context: Context, column: str) -> ast.Formula:
    is_missing = ast.UnaryOperation("is missing", ast.Identifier(column))
    return ast.AggregateFormula("sum", ast.Conditional(is_missing, make_number(1), make_number(0)))


@register_function
def make_trailing_aggregate(context: Context, column: str, kind: str) -> ast.Formula | None:
    return make_column_aggregate(context, kind, column) if kind in ("sum", "average") else None


@register_function
def make_column_aggregate(context: Context, kind: str, column: str) -> ast.Formula | None:
    return make_aggregate(context, kind, ast.Identifier(column))


@register_function
def make_sum(context: Context, column: str) -> ast.Formula | None:
    return make_column_aggregate(context, "sum", column)


@register_function
def make_mode(context: Context, column: str) -> ast.Formula | None:
    return make_column_aggregate(context, "most common", column)


@register_function
def make_distinct_list(context: Context, column: str, separator: ast.Formula | None = None) -> ast.Formula:
    return ast.AggregateFormula("distinct list", ast.Identifier(column), separator)


@register_function
def make_list(context: Context, column: str, separator: ast.Formula | None = None) -> ast.Formula:
    return ast.AggregateFormula("list", ast.Identifier(column), separator)


@register_function
def make_measures(
    context: Context, formula: ast.Formula, *, output_name: str | None = None, where: Any = None, entity: str = ""
) -> tuple[Measure] | None:
    return (Measure(formula, output_name, where),) if is_summary(context, formula) else None


@register_function
def make_measure_grid(context: Context, *values: Any, where: Any = None) -> tuple[Measure, ...] | None:
    """Take aggregate kinds and then columns, as in `the min and max of Price and Cost`."""
    *kinds, columns = values
    formulas = [make_column_aggregate(context, kind, column) for column in columns for kind in kinds]
    return tuple(Measure(formula, None, where) for formula in formulas if formula) if all(formulas) else None


# Steps


@register_function
def build_compute(
    context: Context,
    measures: tuple[Measure, ...],
    *,
    for_each: GroupKeys = (),
    where: ast.Formula | None = None,
    name: str | None = None,
    direction: str | None = None,
    entity: str | None = None,
    selected_keys: Columns = (),
    with_totals: bool = False,
    having: tuple[ast.Formula, Predicate] | None = None,
    sorted_measure: ast.Formula | str | None = None,
) -> Steps | None:
    """`selected_keys` are the plain columns before the measures, as in SQL. `direction` sorts by the measure."""
    first = measures[0]
    if selected_keys and for_each and set(selected_keys) != set(for_each):
        return None
    for_each = selected_keys or for_each
    keys = [word.key for word in context.words]
    if not for_each and ("each" in keys or ("for", "every") in pairwise(keys)):
        return None  # These words ask for groups, and this parse took them for `all`.
    if any(measure.where != first.where for measure in measures) or (name and first.name):
        return None
    if has_aggregate(where) and for_each:
        return None  # The condition may be on the groups.
    outputs = tuple(ast.OutputColumn(measure.formula, measure.name) for measure in measures)
    steps: Steps = ()
    if name:
        if len(measures) > 1:
            return None
        outputs = (ast.OutputColumn(first.formula, name),)
    if having:
        outputs, tested_name = _assign_output_name(outputs, having[0])
        tests = having[1].apply(context, ast.Identifier(tested_name)) if tested_name else []
        if len(tests) != 1:
            return None
        steps += (ast.FilterRows(tests[0]),)
    if direction or sorted_measure:
        outputs, sorted_name = _assign_output_name(outputs, sorted_measure)
        descending = is_descending(context, direction or "low", first.formula)
        if sorted_name is None or descending is None or "alphabetical" in (direction or ""):
            return None
        steps += (ast.Sort((ast.OrderKey(sorted_name, descending),)),)
    if with_totals and (steps or not for_each):
        return None
    return (*list_filters(first.where, where), ast.Compute(outputs, for_each, with_totals), *steps)


def _assign_output_name(outputs: Outputs, reference: ast.Formula | str | None) -> tuple[Outputs, str | None]:
    """Return `outputs` with a name for the only one that `reference` matches, and that name.

    `reference` is a name, a formula, an aggregate with no operand, or None for any output.
    """
    matches = [
        output
        for output in outputs
        if reference in (None, output.formula, ast.AggregateFormula(getattr(output.formula, "kind", "")))
        or (isinstance(reference, str) and reference.casefold() == (output.name or "").casefold())
    ]
    if len(matches) != 1:
        return outputs, None
    named = ast.OutputColumn(matches[0].formula, matches[0].name or get_summary_name(matches[0].formula))
    return tuple(named if output is matches[0] else output for output in outputs), named.name


@register_function
def build_share(context: Context, *, share: ast.Formula, for_each: GroupKeys = ()) -> Steps:
    """Compute the percentage of rows for which `share` holds."""
    ratio = ast.AggregateFormula("average", ast.Conditional(share, make_number(1), make_number(0)))
    return ast.Compute((ast.OutputColumn(ratio, "Share"),), for_each), ast.Convert(("Share",), "percent")


@register_function
def build_compute_one(
    context: Context,
    formula: ast.Formula,
    *,
    for_each: GroupKeys = (),
    where: ast.Formula | None = None,
    direction: str | None = None,
    with_totals: bool = False,
) -> Steps | None:
    return build_compute(
        context, (Measure(formula),), for_each=for_each, where=where, direction=direction, with_totals=with_totals
    )


@register_function
def build_count(context: Context, *, for_each: GroupKeys = (), where: ast.Formula | None = None) -> Steps | None:
    return build_compute_one(context, _ROW_COUNT, for_each=for_each, where=where)


@register_function
def build_pivot(
    context: Context,
    *measure_lists: tuple[Measure, ...],
    across: str | None = None,
    for_each: GroupKeys = (),
    row_key: str | None = None,
    column_key: str | None = None,
    where: ast.Formula | None = None,
    with_totals: bool = False,
) -> Steps | None:
    """`across` names the column whose values become columns. Without it, that is `column_key`, the second key."""
    across = across or column_key
    keys = tuple(key for key in (*for_each, row_key, column_key) if key and key != across)
    match measure_lists:
        case [[Measure(formula, None, measure_where)]] if across and keys:
            return (*list_filters(measure_where, where), ast.Pivot(across, formula, keys, with_totals))
    return None


@register_function
def build_unpivot(
    context: Context, *, columns: Columns = (), id_columns: Columns = (), names: Columns = ()
) -> ast.Step | None:
    others = tuple(name for name in context.columns if name not in id_columns)
    if (
        not (columns or id_columns)
        or len(names) not in (0, 2)
        or (columns and id_columns and set(columns) != set(others))
    ):
        return None
    if len(columns) == 1 and names and any(names[0].startswith(f"{name} ") for name in others if name not in columns):
        return None  # In `Q1 to Q4 in Quarter and Goal`, `Q4` ends a range and does not start a new name.
    return ast.Unpivot(columns or others, *names)


@register_function
def build_transpose(context: Context) -> ast.Step:
    return ast.Transpose()


@register_function
def build_promote_header(context: Context) -> ast.Step:
    return ast.PromoteHeader()

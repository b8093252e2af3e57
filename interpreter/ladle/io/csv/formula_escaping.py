"""Protection against CSV injection: text that a spreadsheet would evaluate as a formula is prefixed with `'`.

So is such text that already starts with apostrophes, which lets a load remove exactly one from each.
"""

import re
from collections.abc import Sequence

from ladle.engines.base import Engine
from ladle.plan.aggregates import make_aggregate
from ladle.plan.expressions import (
    AggregateFunction,
    Column,
    Expr,
    Op,
    make_call,
    make_column_refs,
    make_if,
    make_number,
    make_predicate,
    make_text,
)
from ladle.plan.operators import MaterializedTable, Plan
from ladle.plan.predicates import build_conjunction
from ladle.plan.types import TEXT, TypeKind

_CELL_REFERENCE = r"\$?[A-Za-z]{1,3}\$?[0-9]+"
# Patterns that make a formula of text after +, - or @. Phone numbers, `-5 kg` and `@name` match none.
_AFTER_SIGN_OR_AT = (
    r"[-+@\s]*=",
    r".*[A-Za-z][A-Za-z0-9_.]*\(",  # A function call.
    r"[A-Za-z][A-Za-z0-9_.]*\s+\(",
    r".*[A-Z][A-Z0-9_.]{2,}\s+\(",
    r"[^\s]*\|",  # A DDE call to another program.
    r".*\|.*!",
    rf".*!{_CELL_REFERENCE}",  # A reference to another sheet or workbook.
)
_AFTER_PLUS_OR_MINUS = (
    rf"(?:.*[-+*/^&(])?\s*{_CELL_REFERENCE}\s*(?:$|[-+*/^&:)])",
    r"[-0-9.()\s]*[0-9)]\s*[+*^&=<>]\s*[-0-9(\"]",  # Arithmetic, except the - and / of phone numbers.
    r'"',
)
_FORMULA = rf"(?s)^'*\s*(?:=.|[-+@](?:{'|'.join(_AFTER_SIGN_OR_AT)})|[-+](?:{'|'.join(_AFTER_PLUS_OR_MINUS)}))"


def escape_formulas(engine: Engine, plan: MaterializedTable) -> tuple[dict[str, Expr], int]:
    """Return the columns of `plan` with `'` before each value and column name that is a formula, and their count."""
    text_columns = [Column(name, type_) for name, type_ in plan.schema.items() if type_.kind is TypeKind.TEXT]
    text_columns = [value for value in text_columns if not plan.source.has_safe_prefix(value.name)]
    candidate_counts = _count_matches(
        engine, plan, {value.name: _build_formula_prefilter(value) for value in text_columns}
    )
    conditions = {name: make_predicate(Op.MATCHES, Column(name, TEXT), option=_FORMULA) for name in candidate_counts}
    counts = _count_matches(engine, plan, dict(conditions))
    renamed = {name: f"'{name}" for name in plan.schema if _is_formula(name)}
    columns = {
        renamed.get(name, name): make_if(conditions[name], make_call(Op.CONCAT, make_text("'"), value), value)
        if name in counts
        else value
        for name, value in make_column_refs(plan.schema).items()
    }
    return columns, sum(counts.values()) + len(renamed)


def unescape_name(name: str) -> str:
    """Return the column name `name` without the apostrophe that `escape_formulas` adds."""
    return name.removeprefix("'") if _is_formula(name) else name


def unescape_formulas(
    engine: Engine, table: MaterializedTable, names: Sequence[str], is_escaped_row: Expr
) -> tuple[dict[str, Expr], int]:
    """Return those of the text columns `names` that have escaped formulas, unescaped, and the number of such values.

    Only rows that meet `is_escaped_row` are changed.
    """
    prefilters = {name: make_predicate(Op.STARTS_WITH, Column(name, TEXT), make_text("'")) for name in names}
    conditions = {
        name: build_conjunction(
            [is_escaped_row, prefilters[name], make_predicate(Op.MATCHES, Column(name, TEXT), option=_FORMULA)]
        )
        for name in _count_matches(engine, table, dict(prefilters))
    }
    counts = _count_matches(engine, table, conditions)
    columns = {
        name: make_if(
            conditions[name], make_call(Op.REPLACE_PATTERN, Column(name, TEXT), option=("^'", "")), Column(name, TEXT)
        )
        for name in counts
    }
    return dict(columns), sum(counts.values())


def _is_formula(name: str) -> bool:
    return not name[:1].isalnum() and re.match(_FORMULA, name) is not None


def _build_formula_prefilter(value: Expr) -> Expr:
    """Build a condition that every formula meets. It uses comparisons, which are much faster than the regex.

    Whitespace, `+` and `-` sort before `.`, and `=` and `@` lie in the range from `=` up to `A`.
    """

    def is_before(bound: str) -> Expr:
        return make_predicate(Op.LESS, value, make_text(bound))

    return make_predicate(
        Op.OR, is_before("."), make_predicate(Op.AND, is_before("A"), make_predicate(Op.NOT, is_before("=")))
    )


def _count_matches(engine: Engine, plan: Plan, conditions: dict[str, Expr]) -> dict[str, int]:
    """Return the number of rows that meet each of `conditions`, omitting those with no match."""
    if not conditions:
        return {}
    counts = engine.compute_counts(
        plan,
        *(
            make_aggregate(AggregateFunction.COUNT, make_if(condition, make_number(1)))
            for condition in conditions.values()
        ),
    )
    return {name: count for name, count in zip(conditions, counts, strict=True) if count}

"""Compiled operands of functions and operators, with their type checks and coercions."""

import re
from collections.abc import Sequence
from typing import NamedTuple, override

from ladle.compiler.literals import parse_unquoted_literal
from ladle.compiler.row_scope import RowScope
from ladle.engines.validation import count_regex_groups
from ladle.errors import ErrorCode, LadleError
from ladle.plan.casting import cast_to, cast_to_common_type
from ladle.plan.expressions import Constant, Expr, fold_case
from ladle.plan.predicates import can_compare
from ladle.plan.types import AWARE_DATETIME, DATE, FLOAT, DataType, TypeKind, make_integer_type
from ladle.plan.value_formatting import format_as_text
from ladle.suggestions import suggest_prior_step, suggest_replacement
from ladle_grammar.ast.expressions import Formula, Identifier, TextLiteral, UnquotedLiteral
from ladle_grammar.formatter.expressions import SourceFormatter, quote_text

_MAX_QUOTED_LENGTH = 60


class Argument(NamedTuple):
    """A formula with its compiled expression.

    In each type check, `operation` is the name of the function or operator that takes the argument, for the error
    message. An untyped value passes every check that does not require a constant.
    """

    formula: Formula
    expr: Expr
    ignore_case: bool = False
    scope: RowScope | None = None

    @property
    def type(self) -> DataType:
        return self.expr.type

    @override
    def __str__(self) -> str:
        text = SourceFormatter(bracket_keywords=False).format_formula(self.formula)
        return text if len(text) <= _MAX_QUOTED_LENGTH else text[:_MAX_QUOTED_LENGTH] + "…"

    def make_type_error(self, requirement: str, *hints: str) -> LadleError:
        """Return the error "<formula> is <type>, but <requirement>"."""
        cause = f"{self} is {self.type}, but {requirement}."
        return LadleError(cause, *hints, at=self.formula, code=ErrorCode.TYPE_MISMATCH)

    def suggest_conversion(self, type_name: str) -> str:
        """Return a hint on how to convert the value to the type `type_name`."""
        if isinstance(self.formula, Identifier) and isinstance(self.expr, Constant):
            return f"Set the variable {self} to a {type_name}."
        if isinstance(self.formula, Identifier):
            return suggest_prior_step("First: {}", f"Convert {self} to {type_name}")
        if type_name == "number":
            return suggest_replacement("Type {}.", str(self), f"number({self})")
        return f"First make it a column with Create, and convert that to {type_name}."

    def normalize_case(self, expr: Expr) -> Expr:
        """Case-fold `expr` if the step ignores case."""
        return fold_case(expr) if self.ignore_case else expr

    def require_number(self, operation: str) -> Expr:
        if self.type.is_number or self.type.kind is TypeKind.NONE:
            return self.expr
        hints = []
        if self.type.kind is TypeKind.TEXT:
            if isinstance(self.formula, TextLiteral):
                hints.append("Quotes hold text; a column's name goes in [brackets].")
            else:
                hints.append(self.suggest_conversion("number"))
            if operation == "+":
                hints.append("To join text, use concat(a, b).")
        elif self.type.kind is not TypeKind.BOOLEAN:
            hints.append("With dates and times: Day + 7 days, days_between(Start, End), seconds_between(Start, End).")
        raise self.make_type_error(f"`{operation}` needs a number", *hints)

    def require_float(self, operation: str) -> Expr:
        return cast_to(self.require_number(operation), FLOAT)

    def require_integer(self, operation: str) -> Expr:
        """Return the value as a 64-bit integer."""
        if self.type.kind not in (TypeKind.INTEGER, TypeKind.NONE):
            hints = [suggest_replacement("Type {}.", str(self), f"round({self})")] if self.type.is_number else []
            raise self.make_type_error(f"`{operation}` needs a whole number", *hints)
        return self.expr if self.type.is_int64 else cast_to(self.expr, make_integer_type())

    def require_text(self, operation: str) -> Expr:
        if self.type.kind not in (TypeKind.TEXT, TypeKind.NONE):
            hint = suggest_replacement("For its text as it would be saved, type {}.", str(self), f"text({self})")
            raise self.make_type_error(f"`{operation}` needs text", hint)
        return format_as_text(self.expr)

    def coerce_to_text(self, operation: str) -> Expr:
        """Like `require_text`, but also accept integers and dates, such as a postcode that was read as a number.

        Only these types have a single text representation.
        """
        if self.type.kind in (TypeKind.INTEGER, TypeKind.DATE):
            return format_as_text(self.expr)
        return self.require_text(operation)

    def require_temporal(self, operation: str, allow_time: bool = False) -> Expr:
        """Return a date or datetime, or also a time of day if `allow_time` is set."""
        if self.type.kind is TypeKind.NONE:
            return cast_to(self.expr, DATE)
        if not (self.type.has_date or (allow_time and self.type.kind is TypeKind.TIME)):
            raise self.make_type_error(f"`{operation}` needs a date", self.suggest_conversion("date"))
        return self.expr

    def require_constant_text(self, operation: str) -> str:
        """Return the value of a text literal or text variable."""
        if isinstance(self.formula, TextLiteral):
            return self.formula.value
        if isinstance(self.expr, Constant) and isinstance(self.expr.value, str):
            return self.expr.value
        cause = f"`{operation}` needs text in quotes here, not {self}."
        raise LadleError(cause, at=self.formula, code=ErrorCode.INVALID_ARGUMENT)

    def require_regex(self, operation: str) -> tuple[str, int]:
        """Return a constant regular expression and its number of capture groups."""
        regex = self.require_constant_text(operation)
        flags = "(?i)" if self.ignore_case else ""
        return flags + regex, count_regex_groups(regex)

    def require_constant_integer(self, operation: str, minimum: int, maximum: int) -> int:
        """Return the value of an integer literal or variable from `minimum` to `maximum` inclusive."""
        if isinstance(self.expr, Constant) and self.type.kind is TypeKind.INTEGER:
            value = int(str(self.expr.value))
            if minimum <= value <= maximum:
                return value
        cause = f"`{operation}` needs a whole number from {minimum} to {maximum} here, not {self}."
        raise LadleError(cause, at=self.formula, code=ErrorCode.INVALID_ARGUMENT)


def coerce_temporal_literals(arguments: Sequence[Argument]) -> list[Argument]:
    """Coerce the constants in `arguments` to match any temporal argument.

    Text that looks like a date or time is parsed as one. If an argument is timezone-aware, naive constants are in UTC.
    """
    types = [argument.type for argument in arguments]
    has_temporal = any(data_type.has_date or data_type.kind is TypeKind.TIME for data_type in types)
    is_timezone_aware = any(data_type.is_timezone_aware for data_type in types)

    def coerce_constant(expr: Expr) -> Expr:
        if not (has_temporal and isinstance(expr, Constant)):
            return expr
        if isinstance(expr.value, str) and re.match(r"\d{4}-\d\d-\d\d|\d\d?:\d\d", expr.value):
            expr = parse_unquoted_literal(expr.value)
        return cast_to(expr, AWARE_DATETIME) if is_timezone_aware and expr.type.has_date else expr

    return [argument._replace(expr=coerce_constant(argument.expr)) for argument in arguments]


def unify_branches(arguments: Sequence[Argument]) -> list[Expr]:
    """Cast `arguments`, such as the branches of a conditional, to their common type."""
    return cast_to_common_type([argument.expr for argument in coerce_temporal_literals(arguments)])


def prepare_comparison(*arguments: Argument) -> list[Expr]:
    """Check that each argument is comparable with the first, and return them coerced and case-normalized."""
    first, *others = coerce_temporal_literals(arguments)
    for other in others:
        if not can_compare(first.type, other.type):
            raise _make_comparison_error(first, other)
    return [argument.normalize_case(argument.expr) for argument in (first, *others)]


def _make_comparison_error(left: Argument, right: Argument) -> LadleError:
    text, other = (left, right) if left.type.kind is TypeKind.TEXT else (right, left)
    if left.type.has_date and right.type.has_date:
        hints = ['For the time without its zone: local_time(Time, "UTC")']
    elif isinstance(text.formula, Identifier) and text.type.kind is TypeKind.TEXT:
        hints = [text.suggest_conversion("number" if other.type.is_number else other.type.kind.value)]
        if isinstance(other.formula, UnquotedLiteral):
            literal = other.formula.text
            hints.append(suggest_replacement("To compare with text, type {}.", literal, quote_text(literal)))
    elif other.type.has_date or text.type.has_date:
        hints = ["Dates are typed as 2020-01-31, and times of day as 2020-01-31 17:00."]
    elif isinstance(text.formula, TextLiteral):
        value = text.formula.value
        hints = [
            "Quotes hold text. For any other value, leave them out.",
            suggest_replacement("For the column, type {}.", value, f"[{value}]"),
        ]
    else:
        hints = ["Convert one of them first, as in: Convert the column Amount to number"]
    cause = f"{left} is {left.type}, and cannot be compared with {right}, which is {right.type}."
    return LadleError(cause, *hints, at=right.formula, code=ErrorCode.TYPE_MISMATCH)

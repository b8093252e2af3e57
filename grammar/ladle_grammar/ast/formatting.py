"""The building blocks of canonical text, for `Step.format_sentence`."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import assert_never

from ladle_grammar.ast.clauses import ColumnSelector, DatasetRef, OrderKey
from ladle_grammar.ast.expressions import (
    AggregateFormula,
    Between,
    BinaryOperation,
    ComputedKey,
    Conditional,
    DatasetSummary,
    Duration,
    EachColumn,
    Formula,
    FunctionCall,
    GroupKey,
    Identifier,
    MissingLiteral,
    OneOf,
    QualifiedColumn,
    TextLiteral,
    UnaryOperation,
    UnquotedLiteral,
)
from ladle_grammar.ast.fields import KeyPair
from ladle_grammar.ast.traversal import find_all

# Precedence levels, from the loosest to the tightest binding.
_IF, _OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SIGN, _DURATION, _AGGREGATE, _PRIMARY = range(11)
_OPERATOR_PRECEDENCE = {"or": _OR, "and": _AND, "+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT}
_PARAMETER_CLAUSES = {
    "tile": " out of {}",
    **dict.fromkeys(("moving average", "moving sum"), " over {} rows"),
    **dict.fromkeys(("list", "distinct list"), " separated by {}"),
}
_UNQUOTED_PATH = r"[\w./\\~-]*\.\w+"


def quote_text(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def quote_path(path: str) -> str:
    """Quote `path` unless it is a plain file name with an extension."""
    return path if re.fullmatch(_UNQUOTED_PATH, path) else quote_text(path)


def join_words(items: Iterable[str], conjunction: str = "and") -> str:
    """Return `a, b and c`."""
    words = list(items)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else "".join(words)


def pluralize_noun(noun: str, count: int) -> str:
    return noun if count == 1 else f"{noun}s"


def format_row_count(row_count: int) -> str:
    return f"{row_count} {pluralize_noun('row', row_count)}"


def format_flag(keyword: str, is_set: bool) -> str:
    """Return `keyword` after a space if `is_set`, and otherwise the empty string."""
    return f" {keyword}" if is_set else ""


def _format_ordinal(number: str) -> str:
    """Return `number` with its English ordinal suffix: `1st`, `12th`, `99.5th`."""
    if "." in number or number[-2:-1] == "1":
        return f"{number}th"
    return number + {"1": "st", "2": "nd", "3": "rd"}.get(number[-1], "th")


class Formatter(ABC):
    """Formats the parts of a sentence. A method for an optional clause returns it after a space, or returns ""."""

    @abstractmethod
    def format_name(self, name: str) -> str:
        """Return `name`, in brackets if the lexer needs them. `SourceFormatter` implements this."""

    def format_names(self, names: Iterable[str]) -> str:
        return join_words(map(self.format_name, names))

    def format_label(self, label: str) -> str:
        """Return the name of a sheet, a table or an encoding, in quotes if a name would need brackets."""
        return label if self.format_name(label) == label else quote_text(label)

    def format_columns(self, names: tuple[str, ...]) -> str:
        """Return `the column A` or `the columns A and B`. A leading selector needs no such noun."""
        if names and isinstance(names[0], ColumnSelector):
            return self.format_names(names)
        return f"the {pluralize_noun('column', len(names))} {self.format_names(names)}"

    def format_ref(self, ref: DatasetRef) -> str:
        text = self.format_name(ref.name)
        if ref.version is not None:
            text += f", version {ref.version}"
        if ref.run is not None:
            text += " from the previous run" if ref.run == "previous" else f" from run {ref.run}"
        return text

    def format_refs(self, refs: Iterable[DatasetRef]) -> str:
        return join_words(map(self.format_ref, refs))

    def format_order(self, keys: Iterable[OrderKey]) -> str:
        return join_words(self.format_name(key.column) + format_flag("descending", key.descending) for key in keys)

    def format_key(self, key: KeyPair) -> str:
        left, right = key
        return self.format_name(left) if left == right else f"{self.format_name(left)} = {self.format_name(right)}"

    def format_name_clause(self, keyword: str, name: str | None) -> str:
        """Return the optional clause ` keyword Name`."""
        return "" if name is None else f" {keyword} {self.format_name(name)}"

    def format_list_clause(self, keyword: str, names: tuple[str, ...]) -> str:
        """Return the optional clause ` keyword A, B and C`."""
        return f" {keyword} {self.format_names(names)}" if names else ""

    def format_window_clauses(
        self, for_each: tuple[GroupKey, ...] = (), order: tuple[OrderKey, ...] = (), ignore_case: bool = False
    ) -> str:
        """Return the optional clauses `for each`, `in order of` and `ignoring case`."""
        order_clause = f" in order of {self.format_order(order)}" if order else ""
        keys_clause = f" for each {join_words(map(self._format_group_key, for_each))}" if for_each else ""
        return keys_clause + order_clause + format_flag("ignoring case", ignore_case)

    def format_named_sentence(self, head: str, name: str | None, clauses: Iterable[str] = ()) -> str:
        """Return `head as Name clause, clause`, the sentence of a step with `Naming.AS_CLAUSE`."""
        return f"{head}{self.format_name_clause('as', name)} {', '.join(clauses)}".rstrip(" ")

    def format_formula(self, formula: Formula, min_precedence: int = _IF) -> str:
        """Return `formula`, in parentheses if it binds more loosely than `min_precedence`."""
        text, precedence = self._format_with_precedence(formula)
        return text if precedence >= min_precedence else f"({text})"

    def format_arithmetic(self, formula: Formula) -> str:
        """Format `formula` for the grammar rule `sum`: a condition gets parentheses."""
        return self.format_formula(formula, _SUM)

    def format_atom(self, formula: Formula) -> str:
        """Format `formula` for the grammar rule `atom`: any operation gets parentheses."""
        return self.format_formula(formula, _AGGREGATE)

    def _format_with_precedence(self, formula: Formula) -> tuple[str, int]:
        match formula:
            case Identifier(name):
                return self.format_name(name), _PRIMARY
            case QualifiedColumn(name, dataset):
                side = self.format_name(dataset) if isinstance(dataset, str) else ("the first", "the second")[dataset]
                return f"{self.format_name(name)} of {side}", _PRIMARY
            case TextLiteral(value):
                return quote_text(value), _PRIMARY
            case UnquotedLiteral(text):
                return text, _SIGN if text.startswith("-") else _PRIMARY
            case EachColumn(part):
                return f"each {part}", _PRIMARY
            case MissingLiteral():
                return "missing", _PRIMARY
            case FunctionCall(name, arguments):
                return f"{name}({', '.join(map(self._format_argument, arguments))})", _PRIMARY
            case AggregateFormula():
                return self._format_aggregate(formula), _AGGREGATE
            case DatasetSummary(aggregate, dataset):
                return self._format_aggregate(aggregate, f" of {self.format_ref(dataset)}"), _AGGREGATE
            case Duration(amount, unit):
                suffix = "" if amount == UnquotedLiteral("1") else "s"
                return f"{self.format_formula(amount, _PRIMARY)} {unit}{suffix}", _DURATION
            case UnaryOperation("-", operand):
                return f"-{self.format_formula(operand, _SIGN)}", _SIGN
            case UnaryOperation("not", Between() | OneOf() as membership):
                return self._format_membership(membership, "is not"), _COMPARISON
            case UnaryOperation("not", operand):
                return f"not {self.format_formula(operand, _NOT)}", _NOT
            case UnaryOperation(operator, operand):
                return f"{self.format_arithmetic(operand)} {operator}", _COMPARISON
            case Between() | OneOf():
                return self._format_membership(formula, "is"), _COMPARISON
            case BinaryOperation(operator, left, right):
                precedence = _OPERATOR_PRECEDENCE.get(operator, _COMPARISON)
                # Comparisons are non-associative, and the other operators are left-associative.
                left_text = self.format_formula(left, precedence + 1 if precedence == _COMPARISON else precedence)
                right_text = self.format_formula(right, precedence + 1)
                if operator in ("is", "is not") and re.match(r"missing\b", right_text):
                    right_text = f"({right_text})"  # Otherwise it would parse as the operator `is missing`.
                return f"{left_text} {operator} {right_text}", precedence
            case Conditional(condition, then, otherwise):
                head = f"if {self.format_formula(condition, _OR)} then {self.format_formula(then, _OR)}"
                return f"{head} otherwise {self.format_formula(otherwise)}", _IF
            case _:
                assert_never(formula)

    def _format_aggregate(self, aggregate: AggregateFormula, dataset_clause: str = "") -> str:
        kind, operand = aggregate.kind, aggregate.operand
        if operand is None:
            return ("the count of rows" if kind == "count" else f"the {kind}") + dataset_clause
        parameter = self.format_formula(aggregate.parameter, _PRIMARY) if aggregate.parameter else ""
        suffix = dataset_clause + format_flag("ascending", aggregate.ascending)
        if kind.startswith("moving") and isinstance(aggregate.parameter, Duration):  # The parser explains this mistake.
            window = self.format_formula(aggregate.parameter)
            return f"the {kind} of {self.format_formula(operand, _PRIMARY)} over {window}"
        if kind == "percentile":
            kind = f"{_format_ordinal(parameter)} percentile"
        elif parameter:
            suffix += _PARAMETER_CLAUSES[kind].format(parameter)
        text = self.format_formula(operand, _PRIMARY if suffix else _AGGREGATE)
        if kind not in ("previous", "next", "most common"):
            return f"the {kind} of {text}{suffix}"
        if isinstance(operand, TextLiteral | UnquotedLiteral | MissingLiteral):
            text = f"({text})"
        return f"the {kind} {text}{suffix}"

    def _format_group_key(self, key: GroupKey) -> str:
        if not isinstance(key, ComputedKey):
            return self.format_names([key])
        return self.format_arithmetic(key.formula) + self.format_name_clause("as", key.name)

    def _format_argument(self, formula: Formula) -> str:
        """Parenthesize an `is one of`, whose value list would otherwise absorb the next argument."""
        return self.format_arithmetic(formula) if any(find_all(formula, OneOf)) else self.format_formula(formula)

    def _format_membership(self, formula: Between | OneOf, verb: str) -> str:
        head = f"{self.format_arithmetic(formula.operand)} {verb}"
        if isinstance(formula, Between):
            return f"{head} between {self.format_arithmetic(formula.low)} and {self.format_arithmetic(formula.high)}"
        return f"{head} one of {', '.join(map(self.format_formula, formula.values))}"

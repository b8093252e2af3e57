"""Lists, column selectors, and the facts about formulas that all builders share."""

from collections.abc import Sequence
from typing import Any

from ladle_grammar import ast
from ladle_grammar.ast.traversal import find_all
from ladle_grammar.english.context import Context, Phrase
from ladle_grammar.english.grammar import get_grammar
from ladle_grammar.english.name_index import get_name_index
from ladle_grammar.english.registry import Slot, register_function
from ladle_grammar.english.scope import Kind
from ladle_grammar.english.words import split_name

DATE_KINDS: tuple[Kind, ...] = ("date", "datetime")
WINDOW_KINDS = (
    "running total",
    "running count",
    "tile",
    "previous",
    "next",
    "rank",
    "dense rank",
    "row number",
    "moving average",
    "moving sum",
)
_NUMBER_FUNCTIONS = "year quarter month week day weekday hour minute length abs round floor ceiling sqrt days_between"
_TEXT_FUNCTIONS = "upper lower proper trim left right concat format before after pad"
_FUNCTION_KINDS: dict[str, Kind] = {
    **dict.fromkeys(_NUMBER_FUNCTIONS.split(), "number"),
    **dict.fromkeys(_TEXT_FUNCTIONS.split(), "text"),
}

type Columns = tuple[str, ...]


def get_kind(context: Context, formula: object) -> Kind | None:
    """Return the kind of the value of `formula`, or None if only the compiler can tell."""
    match formula:
        case ast.Identifier(name):
            return None if context.columns.get(name) == "none" else context.columns.get(name)
        case ast.TextLiteral():
            return "text"
        case ast.UnquotedLiteral("true" | "false") | ast.Between() | ast.OneOf():
            return "boolean"
        case ast.UnquotedLiteral(text):
            return None if ":" in text else "date" if "-" in text[1:] else "number"
        case ast.FunctionCall(name):
            return _FUNCTION_KINDS.get(name)
        case ast.UnaryOperation(operator):
            return "number" if operator == "-" else "boolean"
        case ast.BinaryOperation(operator):
            return "number" if operator in "*/" else None if operator in "+-" else "boolean"
        case ast.AggregateFormula(kind, operand):
            return "number" if "count" in kind or "rank" in kind or operand is None else get_kind(context, operand)
    return None


def has_kind(context: Context, formula: object, *kinds: Kind) -> bool:
    """Return whether `formula` is, or may be, of one of `kinds`."""
    return get_kind(context, formula) in (None, *kinds)


def has_column(context: Context, formula: object) -> bool:
    return any(identifier.name in context.columns for identifier in find_all(formula, ast.Identifier))


def has_aggregate(formula: object) -> bool:
    return any(find_all(formula, ast.AggregateFormula))


def is_summary(context: Context, formula: ast.Formula) -> bool:
    """Return whether `formula` gives one value for a group of rows."""
    aggregates = list(find_all(formula, ast.AggregateFormula))
    if not aggregates or any(aggregate.kind in WINDOW_KINDS for aggregate in aggregates):
        return False
    identifiers = [name for name in find_all(formula, ast.Identifier) if name.name in context.columns]
    aggregated = [name for name in find_all(tuple(aggregates), ast.Identifier) if name.name in context.columns]
    return len(identifiers) == len(aggregated)


def make_number(value: int) -> ast.UnquotedLiteral:
    return ast.UnquotedLiteral(str(value))


def order_keyword_first(first: Any, second: Any) -> tuple[str, Any]:
    """Return the two values of a rule that has them in either order, with the string first."""
    return (first, second) if isinstance(first, str) else (second, first)


def get_text(text: str | Phrase) -> str:
    return text.text if isinstance(text, Phrase) else text


@register_function
def find_implied_columns(context: Context, name_words: str) -> list[str]:
    """Return the columns whose name has one of the space-separated `name_words`."""
    return [name for name in context.columns if not set(name_words.split()).isdisjoint(split_name(name))]


@register_function
def append_value(context: Context, values: tuple[Any, ...], value: Any) -> tuple[Any, ...]:
    return (*values, value)


@register_function
def concatenate_tuples(context: Context, first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
    return first + second


@register_function
def get_previous_column(context: Context) -> str | None:
    step = context.previous_step
    is_changed = isinstance(step, ast.Trim | ast.Fill | ast.Replace | ast.Convert | ast.MoveColumns | ast.SetColumns)
    names: Sequence[str] = getattr(step, "columns", ()) if is_changed else step.get_created_columns() if step else ()
    return names[0] if len(names) == 1 else context.find_topic_column()


@register_function
def mark_filler(context: Context, value: object) -> Slot:
    """Discard a `value` that only restates what the data shows."""
    return Slot("filler", True)


@register_function
def require_remark(context: Context, phrase: Phrase) -> Slot | None:
    """Accept the words of a reason, as in `so I can print it`, only if they name no data and hide no clause."""
    words = phrase.text.split()
    if not (context.allows_bare_values and all(word.replace("-", "").isalpha() for word in words)):
        return None
    names = get_name_index((*context.columns, *context.scope.dataset_names))
    spans = [text for text in context.spans.values() if f" {text} " in f" {phrase.text} "]
    has_meaning = any(
        text.casefold() in get_grammar().word_lists["restrictors"]
        or names.find_partial(text)
        or any(context.find_value(column, Phrase(text)) for column in context.columns)
        for text in spans
    )
    return None if has_meaning else Slot("filler", True)


@register_function
def swap_values(context: Context, first: Any, second: Any) -> tuple[Any, Any]:
    return second, first


@register_function
def list_single_columns(context: Context, columns: Columns) -> list[Columns]:
    """Return each of `columns` as a reading of its own: `the date column` is one column."""
    return [(name,) for name in columns]


@register_function
def select_range(context: Context, first: str, last: str) -> Columns | None:
    names = tuple(context.columns)
    if first not in names or last not in names:
        return None
    return names[names.index(first) : names.index(last) + 1] or None


@register_function
def select_side(context: Context, side: str, anchor: str) -> Columns | None:
    names = tuple(context.columns)
    index = names.index(anchor)
    return (names[:index] if side == "before" else names[index + 1 :]) or None


@register_function
def select_except(context: Context, excluded: Columns = ()) -> Columns | None:
    return tuple(name for name in context.columns if name not in excluded) or None


@register_function
def select_end(context: Context, end: str, count: int = 1) -> Columns | None:
    names = tuple(context.columns)
    if not 0 < count <= len(names):
        return None
    return names[:count] if end == "first" else names[-count:]


@register_function
def select_position(context: Context, position: int) -> Columns | None:
    return tuple(context.columns)[position - 1 : position] or None


@register_function
def select_containing(context: Context, text: str | Phrase) -> list[Columns]:
    return select_by_name(context, "contains", text)


@register_function
def select_type(context: Context, type_name: str) -> Columns | None:
    kinds = DATE_KINDS if type_name == "date" else (type_name,)
    return tuple(name for name, kind in context.columns.items() if kind in kinds) or None


@register_function
def select_by_name(context: Context, relation: str, text: str | Phrase) -> list[Columns]:
    """Match quoted `text` in its own letter case if a name has it. For unquoted text, any case is a reading too."""
    test = {"contains": str.__contains__, "starts with": str.startswith, "ends with": str.endswith}[relation]
    same_case = tuple(name for name in context.columns if test(name, get_text(text)))
    any_case = tuple(name for name in context.columns if test(name.casefold(), get_text(text).casefold()))
    return [same_case] if same_case and isinstance(text, str) else [names for names in (same_case, any_case) if names]


@register_function
def require_date_column(context: Context, column: str) -> str | None:
    return column if context.columns[column] in DATE_KINDS else None

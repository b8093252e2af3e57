"""Sort keys, and the direction that a word such as `oldest` means for a column."""

from typing import Any

from ladle_grammar import ast
from ladle_grammar.english.builders.basics import DATE_KINDS, Columns, find_implied_columns, get_kind
from ladle_grammar.english.context import Context, Phrase
from ladle_grammar.english.registry import register_function

type OrderKeys = tuple[ast.OrderKey, ...]

_OPPOSITES = {
    "high": ("low",),
    "newest": ("oldest", "earliest"),
    "youngest": ("oldest",),
    "expensive": ("cheap",),
    "heavy": ("light",),
}
_BIRTH_WORDS = "birth dob born birthday birthdate"


def is_descending(context: Context, direction: str, key: ast.Formula) -> bool | None:
    """Return whether `direction`, a value of EXTREME or DIRECTION, puts large values of `key` first.

    Return None if it does not apply to `key`.
    """
    kind, name = get_kind(context, key), key.name if isinstance(key, ast.Identifier) else None
    is_temporal = kind in (*DATE_KINDS, "time") or name in find_implied_columns(context, "year")
    if direction in ("oldest", "youngest", "newest") and name in find_implied_columns(context, "age"):
        return direction == "oldest"
    if direction in ("newest", "youngest", "oldest", "earliest"):
        return direction in ("newest", "youngest") if is_temporal else None
    if direction in ("expensive", "cheap", "heavy", "light"):
        return direction in ("expensive", "heavy") if kind == "number" else None
    return direction in ("high", "reverse alphabetical")


def list_implied_keys(context: Context, direction: str) -> list[str]:
    """Return the columns that `direction` may refer to when no column is named."""
    dates = context.list_columns(*DATE_KINDS)
    ages = find_implied_columns(context, f"age {_BIRTH_WORDS}")
    prices = find_implied_columns(context, "price cost fee fare rent")
    keys = {"newest": dates, "earliest": dates, "oldest": [*dict.fromkeys(ages + dates)], "youngest": ages}
    weights = find_implied_columns(context, "weight")
    return (keys | {"expensive": prices, "cheap": prices, "heavy": weights, "light": weights}).get(direction, [])


@register_function
def check_extreme_range(context: Context, start: str, end: str) -> str | None:
    return start if end in _OPPOSITES.get(start, ()) or start in _OPPOSITES.get(end, ()) else None


@register_function
def reverse_extreme(context: Context, extreme: str) -> str | None:
    opposites = (*_OPPOSITES.get(extreme, ()), *(key for key, values in _OPPOSITES.items() if extreme in values))
    return opposites[0] if opposites else None


@register_function
def make_order_key(
    context: Context, column: str, *, direction: str = "low", repeated_key: str | None = None
) -> ast.OrderKey | None:
    """`repeated_key` is the second mention in `by Price, with the highest price first`."""
    descending = is_descending(context, direction, ast.Identifier(column))
    return None if descending is None or repeated_key not in (None, column) else ast.OrderKey(column, descending)


@register_function
def make_spanning_key(context: Context, column: str, end: str, *, direction: str) -> ast.OrderKey | None:
    """Read `from the highest Price to the lowest`."""
    return (
        make_order_key(context, column, direction=direction) if check_extreme_range(context, direction, end) else None
    )


@register_function
def append_sort_key(
    context: Context, keys: OrderKeys, key: ast.OrderKey, *, repeated_key: str | None = None
) -> OrderKeys | None:
    """`repeated_key` is the second mention in `by Region, and within each region by Price`."""
    is_new = all(earlier.column != key.column for earlier in keys)
    return (*keys, key) if is_new and repeated_key in (None, keys[-1].column) else None


@register_function
def make_single_order(context: Context, *columns: str, direction: str = "low") -> list[OrderKeys]:
    keys = (
        make_order_key(context, name, direction=direction) for name in columns or list_implied_keys(context, direction)
    )
    return [(key,) for key in keys if key]


@register_function
def build_sort(
    context: Context,
    keys: OrderKeys,
    *,
    leading_direction: str | None = None,
    ignore_case: bool = False,
    entity: str | None = None,
    for_each: Columns = (),
) -> ast.Step | None:
    if not all(isinstance(key, str) for key in for_each):
        return None
    if context.words[0].key == "by" and isinstance(context.previous_step, ast.TopRows):
        return None  # In `the top 2 by A, then by B ascending`, B breaks ties.
    if leading_direction:
        directed_keys = [make_order_key(context, key.column, direction=leading_direction) for key in keys]
        if not all(directed_keys) or any(key.descending for key in keys):
            return None
        keys = tuple(filter(None, directed_keys))
    return ast.Sort((*map(ast.OrderKey, for_each), *keys), ignore_case)


@register_function
def build_sort_in_order(context: Context, column: str, values: tuple[Any, ...]) -> ast.Step | None:
    literals: list[Any] = []
    for value in values:
        variants = context.find_value(column, value) if isinstance(value, Phrase) else [value]
        if len(variants) != 1:
            return None
        literals.append(ast.TextLiteral(variants[0]) if isinstance(variants[0], str) else value)
    return ast.SortInOrder((ast.OrderKey(column),), tuple(literals))


@register_function
def build_sort_values_first(context: Context, values: tuple[Any, ...]) -> list[ast.Step]:
    """Sort by each column that holds `values`, which no column's name accompanies."""
    phrases = tuple(Phrase(value) if isinstance(value, str) else value for value in values)
    if not (context.allows_bare_values and all(isinstance(phrase, Phrase) for phrase in phrases)):
        return []
    return [step for name in context.list_columns("text") if (step := build_sort_in_order(context, name, phrases))]

"""Replaces the column selectors of a sentence with the names that they select from a schema."""

from collections.abc import Callable, Collection
from functools import singledispatch
from typing import Any

from msgspec.structs import replace

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_list
from ladle.notes import Note, NoteKind
from ladle.plan.names import find_name, normalize_name, quote_identifier, require_name
from ladle.plan.types import DataType, Schema, TypeKind
from ladle_grammar import ast
from ladle_grammar.ast.traversal import find_all, rewrite_nodes
from ladle_grammar.formatter.expressions import SourceFormatter

_MAX_LISTED_NAMES = 8
_NAME_TESTS: dict[str, Callable[[str, str], bool]] = {
    "start with": str.startswith,
    "end with": str.endswith,
    "contain": str.__contains__,
}
_TYPE_TESTS: dict[str, Callable[[DataType], bool]] = {
    "text": lambda data_type: data_type.kind is TypeKind.TEXT,
    "number": lambda data_type: data_type.is_number,
    "date": lambda data_type: data_type.has_date,
}


def expand_step_selectors[S: ast.Step](
    step: S, get_schema: Callable[[ast.DatasetRef | None], Schema], notes: list[Note]
) -> S:
    """Return `step` with only column names. `get_schema` gives an input's schema, and `notes` is appended to."""
    fields = {
        field: expand_selectors(value, get_schema(step.get_column_source(field)), notes, step.ignores_absent_columns)
        for field in step.__struct_fields__
        if has_selector(value := getattr(step, field))
    }
    return replace(step, **fields) if fields else step


def has_selector(value: object) -> bool:
    return any(find_all(value, ast.ColumnSelector))


def expand_selectors(value: Any, schema: Schema, notes: list[Note], allow_empty: bool = False) -> Any:
    """Expand the selectors in `value`, which is a list or one column.

    A list item that contains a selector, such as a sort key, is repeated for each selected name. A name that the list
    already has is not selected again.
    """
    if not isinstance(value, tuple):
        (item,) = expand_selectors((value,), schema, notes)  # The grammar allows only a selector of one column here.
        return item
    named_items = tuple(item for item in value if not has_selector(item))
    used_names = {find_name(name, schema) for item in named_items if (name := next(find_all(item, str), None))}
    items = []
    for item in value:
        selector = next(find_all(item, ast.ColumnSelector), None)
        if selector is None:
            items.append(item)
            continue
        names = [name for name in _resolve_selector(selector, schema, notes, allow_empty) if name not in used_names]
        items += [_substitute_name(item, name) for name in names]
        used_names.update(names)
    return tuple(items)


def reject_keyword_column(phrase: str, word: str, names: Collection[str], alternative: str) -> None:
    """Raise if one of `names` is `word`, so that `phrase` could also mean that column. `alternative` is a hint."""
    for name in names:
        if normalize_name(name) == word:
            raise LadleError(
                f"`{phrase}` could also mean the column named {name}.",
                f"For that column, type: the column [{name}]",
                alternative,
                code=ErrorCode.AMBIGUOUS_NAME,
            )


def _substitute_name(item: Any, name: str) -> Any:
    return rewrite_nodes(item, ast.ColumnSelector, lambda _: name)


def _resolve_selector(selector: ast.ColumnSelector, schema: Schema, notes: list[Note], allow_empty: bool) -> list[str]:
    names = _select_names(selector, schema)
    phrase = selector.format_phrase(SourceFormatter(bracket_keywords=False))
    if not names and not allow_empty:
        hint = f"The columns are {_format_names(schema)}."
        raise LadleError(f"`{phrase}` selects no column.", hint, at=selector, code=ErrorCode.EMPTY_RESULT)
    if names and not isinstance(selector, ast.EveryColumn | ast.AllColumnsExcept):
        notes.append(Note(NoteKind.COLUMNS_SELECTED, f"Selected {_format_names(names)} as {phrase}."))
    return names


def _format_names(names: Collection[str]) -> str:
    return format_list(map(quote_identifier, names), max_items=_MAX_LISTED_NAMES)


@singledispatch
def _select_names(selector: ast.ColumnSelector, schema: Schema) -> list[str]:
    """Return the names in `schema` that `selector` stands for, in the order of `schema`."""
    raise TypeError(f"The selector type {type(selector).__name__} has no implementation.")


@_select_names.register
def _select_all(selector: ast.EveryColumn, schema: Schema) -> list[str]:
    return list(schema)


@_select_names.register
def _select_complement(selector: ast.AllColumnsExcept, schema: Schema) -> list[str]:
    excluded_names = {require_name("column", name, schema) for name in expand_selectors(selector.excluded, schema, [])}
    return [name for name in schema if name not in excluded_names]


@_select_names.register
def _select_range(selector: ast.ColumnRange, schema: Schema) -> list[str]:
    names = list(schema)
    start, end = (names.index(require_name("column", name, schema)) for name in (selector.first, selector.last))
    if start > end:
        first, last = quote_identifier(names[start]), quote_identifier(names[end])
        cause = f"{first} comes after {last}, so the range from {first} to {last} selects no column."
        raise LadleError(cause, f"Type: the columns from {last} to {first}", at=selector, code=ErrorCode.EMPTY_RESULT)
    return names[start : end + 1]


@_select_names.register
def _select_by_name(selector: ast.ColumnsByName, schema: Schema) -> list[str]:
    """As for a single name, letter case is ignored only if nothing matches exactly."""
    is_match = _NAME_TESTS[selector.relation]
    selected_names: set[str] = set()
    for text in selector.texts:
        exact_matches = {name for name in schema if is_match(name, text)}
        selected_names |= exact_matches or {name for name in schema if is_match(name.casefold(), text.casefold())}
    return [name for name in schema if name in selected_names]


@_select_names.register
def _select_by_position(selector: ast.EndColumns, schema: Schema) -> list[str]:
    names, count = list(schema), 1 if selector.count is None else selector.count
    selected_names = names[:count] if selector.end == "first" else names[max(0, len(names) - count) :]
    if selector.count is None:
        other_names = [name for name in names if name not in selected_names]
        alternative = f"For the position, type: the {selector.end} 1 column"
        reject_keyword_column(f"the {selector.end} column", selector.end, other_names, alternative)
    return selected_names


@_select_names.register
def _select_by_type(selector: ast.ColumnsByType, schema: Schema) -> list[str]:
    return [name for name, data_type in schema.items() if _TYPE_TESTS[selector.kind](data_type)]

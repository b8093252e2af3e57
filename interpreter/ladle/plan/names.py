"""Name resolution, suggestions for unknown names, and generation of unique names."""

import unicodedata
from collections.abc import Collection, Container, Iterable
from functools import lru_cache

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_list
from ladle.suggestions import suggest_replacement

_MAX_NAMES_LISTED = 20
_MAX_COMPARED_LENGTH = 200
_UNKNOWN_NAME_CODES = {
    "column": ErrorCode.UNKNOWN_COLUMN,
    "dataset": ErrorCode.UNKNOWN_DATASET,
    "variable": ErrorCode.UNKNOWN_VARIABLE,
    "function": ErrorCode.UNKNOWN_FUNCTION,
    "sheet": ErrorCode.UNKNOWN_SHEET,
    "table": ErrorCode.UNKNOWN_TABLE,
    "array": ErrorCode.UNKNOWN_TABLE,
}


class UnknownNameError(LadleError):
    """A name does not resolve. `nearest_name` is the known name that the error suggests."""

    nearest_name: str | None = None


@lru_cache(maxsize=1024)  # The files of a pattern repeat their column names.
def normalize_name(name: str) -> str:
    """Return the key by which names are compared. It ignores letter case, Unicode composition and white space runs."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def quote_identifier(name: str) -> str:
    """Format `name` for a message: in square brackets, as in a sentence, unless it is an identifier."""
    return name if name.isidentifier() else f"[{' '.join(name.splitlines()).replace(']', ']]')}]"


def find_name(name: str, known_names: Collection[str]) -> str | None:
    """Return the exact match for `name`, else its only normalized match, else None. Several matches are an error."""
    if name in known_names:
        return str(name)
    normalized_name = normalize_name(name)
    matches = [candidate for candidate in known_names if normalize_name(candidate) == normalized_name]
    if len(matches) > 1:
        cause = f"{quote_identifier(name)} could be {format_list(map(quote_identifier, matches), 'or')}."
        raise LadleError(cause, "Type it exactly.", code=ErrorCode.AMBIGUOUS_NAME, at=name)
    return matches[0] if matches else None


def find_nearest_name(name: str, known_names: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Return the known name most similar to `name` (a `difflib` ratio of at least `cutoff`), or one containing it."""
    from difflib import get_close_matches  # Needed only for errors, so it stays out of start-up.

    names_by_key = {normalize_name(candidate): candidate for candidate in known_names}
    query = normalize_name(name)[:_MAX_COMPARED_LENGTH]
    if (unqualified := query.rpartition(".")[2]) in names_by_key:  # An SQL qualifier, as in `Sales.Amount`.
        return names_by_key[unqualified]
    matches = get_close_matches(query, names_by_key, 1, cutoff)
    if not matches and len(query) > 2:
        matches = [key for key in names_by_key if query in key]
    return names_by_key[matches[0]] if matches else None


def make_unknown_name_error(noun: str, name: str, known_names: Collection[str], *hints: str) -> UnknownNameError:
    """Return the error for the unknown `name` of a `noun` such as "column". It suggests and lists `known_names`."""
    nearest_name = find_nearest_name(name, known_names)
    if nearest_name:
        hints = (suggest_replacement("Did you mean {}?", name, quote_identifier(nearest_name)), *hints)
    if known_names:
        name_list = format_list(map(quote_identifier, known_names), max_items=_MAX_NAMES_LISTED)
        hints = (*hints, f"The {noun}s are {name_list}.")
    code = _UNKNOWN_NAME_CODES.get(noun, ErrorCode.INVALID_ARGUMENT)
    error = UnknownNameError(f"There is no {noun} {quote_identifier(name)}.", *hints, code=code, at=name)
    error.nearest_name = nearest_name
    return error


def require_name(noun: str, name: str, known_names: Collection[str], *hints: str) -> str:
    """Resolve `name` as `find_name` does, and raise `UnknownNameError` if there is no match."""
    match = find_name(name, known_names)
    if match is None:
        raise make_unknown_name_error(noun, name, known_names, *hints)
    return match


def make_unique_name(name: str, used_names: Container[str]) -> str:
    """Return the first of `name`, `name_1`, `name_2`, … that is not in `used_names`."""
    candidate, suffix = name, 0
    while candidate in used_names:
        suffix += 1
        candidate = f"{name}_{suffix}"
    return candidate


def generate_temp_column_name(purpose: str, *used_names: Container[str]) -> str:
    """Return a name for an intermediate column of a plan that is in none of `used_names`."""
    name = f"~{purpose}"
    while any(name in names for names in used_names):
        name = f"~{name}"
    return name

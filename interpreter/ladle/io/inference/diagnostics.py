"""Explains why a column that resembles numbers or dates was inferred as text."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from itertools import filterfalse, islice

from ladle.io.inference.candidates import detect_candidates, is_missing_marker
from ladle.io.inference.cell_parsers import TEXT_CANDIDATES, AmbiguityKind, ProvisionalTextParser, compute_shapes
from ladle.io.inference.column_state import UntypedColumn
from ladle.io.inference.evidence import format_answer_clause
from ladle.io.text_rows import is_placeholder_cell
from ladle.lazy_regex import compile_lazily
from ladle.notes import Note, NoteKind
from ladle.plan.names import quote_identifier
from ladle_grammar.ast import ReadOptions

_MAX_COLUMNS_INSPECTED = 100
_MAX_SHAPES_INSPECTED = 50
_MAX_OUTLIER_SHAPES = 3
_MAX_NOTES = 3
_LEADING_ZERO = compile_lazily("0[0-9]{1,20}(?:[.,][0-9]{1,20})?")
# A digit other than zero shows real data in an unknown format. Databases write a missing date as 0000-00-00.
_MISSING_MARKER_CANDIDATE = compile_lazily('[^"\r\n1-9]{1,19}')
_LATER_HEADER_HINT = "If that row is the header of another table, add `stopping before the row that starts with …`."
_DATE_WITHOUT_DAY = compile_lazily(r"(?i)\s*[^\W\d_]{3,10}\W{0,2}\d{4}\s*")


def explain_text_columns(
    samples: Mapping[str, Sequence[str]], invalid_cells: Mapping[str, str], options: ReadOptions
) -> list[Note]:
    """Return a note for each text column in `samples` that a few cells kept from having another type.

    `invalid_cells` has, for some columns, a cell in the column's format that is no valid value, such as 30 February.
    """
    notes: list[Note] = []
    has_row_of_names = cache(partial(_has_row_of_names, samples))
    for name, values in islice(samples.items(), _MAX_COLUMNS_INSPECTED):
        if reason := _explain_text_column(name, values, invalid_cells.get(name), options, has_row_of_names):
            prefix = f"{quote_identifier(name)} is text, because"
            if name in values:  # A repeated header explains every column.
                return [Note(NoteKind.SUSPICIOUS_DATA, f'{prefix} a row repeats the header: it has "{name}".')]
            notes.append(Note(NoteKind.SUSPICIOUS_DATA, f"{prefix} {reason}"))
            if len(notes) == _MAX_NOTES:
                break
    return notes


def suggest_parse_fixes(column: UntypedColumn, cell: str, options: ReadOptions, *, is_first_cell: bool) -> list[str]:
    """Return the hints for a `cell` that does not fit the requested type of `column`."""
    name, type_name = quote_identifier(column.name), column.requested_type
    if cell == column.name or _is_possible_header(cell, is_first_cell=is_first_cell):
        return [_suggest_header_clause(options)]
    if _is_capitalized_word(cell):
        return [_LATER_HEADER_HINT, f"Otherwise correct it in the file, or add `with {name} as text`."]
    if type_name == "date" and re.fullmatch("[2-6][0-9]{4}", cell):  # Excel's serial numbers of 1954 to 2091.
        formula = f"Create the column {name} as date(1899, 12, 30) + {name} days"
        return [f"If it is a spreadsheet's day number, load {name} as a number and then type: {formula}"]
    if type_name in ("date", "datetime") and re.search("[1-9]", cell):
        return [
            f'Give the layout of its dates, as in `with {name} as date written as "DD.MM.YYYY"`.',
            f"If the cell is mistyped, correct it in the file, or add `with {name} as text`.",
        ]
    candidates = detect_candidates([cell])
    is_number_expected = type_name in ("number", "decimal", "float", "money", "percent")
    if is_number_expected and not options.decimal_mark and candidates.possible_answers == {","}:
        return [f"If its comma is a decimal mark, add `{format_answer_clause(',')}`."]
    conversion = f"load {name} as text and then type: Convert {name} to {type_name} leaving bad values missing"
    return [f'Add `treating "{cell}" as missing`, or {conversion}']


def _is_possible_header(cell: str, *, is_first_cell: bool) -> bool:
    return is_first_cell and _may_be_name(cell)


def _may_be_name(cell: str) -> bool:
    return not any(map(str.isdigit, cell)) and not is_placeholder_cell(cell)


def _is_capitalized_word(cell: str) -> bool:
    return _may_be_name(cell) and cell[0].isupper() and not cell.isupper()


def _has_row_of_names(samples: Mapping[str, Sequence[str]]) -> bool:
    """Return whether several columns of numbers or dates each have a different word, as a header has."""
    outliers = map(_find_outlier, islice(samples.values(), _MAX_COLUMNS_INSPECTED))
    return len({outlier for outlier in outliers if outlier and _may_be_name(outlier)}) > 1


def _suggest_header_clause(options: ReadOptions) -> str:
    if options.header is False:
        return "If that row is the header, leave out `with no header`."
    return f"If that row belongs to the header, add `with {(options.header_rows or 1) + 1} header rows`."


def _explain_text_column(
    name: str,
    values: Sequence[str],
    invalid_cell: str | None,
    options: ReadOptions,
    has_row_of_names: Callable[[], bool],
) -> str | None:
    candidates = detect_candidates(values)
    kind, possible = candidates.ambiguity_kind, candidates.possible_answers
    explicit_answer = kind.get_explicit_answer(options) if kind else None
    if explicit_answer and possible and explicit_answer not in possible:
        return f"not all of it can be read {format_answer_clause(explicit_answer)}."
    pair = _find_incompatible_pair(values)
    if kind and not possible and not pair:
        conflict = "dates both day first and month first" if kind is AmbiguityKind.DATE_ORDER else "both decimal marks"
        return f"it has {conflict}."
    if possible == {","} and not explicit_answer:
        example = next(value for value in values if "," in value)
        clause = f"with {quote_identifier(name)} as number"
        return f'the comma in "{example}" may separate a list. If it is a decimal comma, add `{clause}`.'
    if outlier := _find_outlier(values) or invalid_cell:
        reason = f'it has "{outlier[:40]}".'
        if _is_possible_header(outlier, is_first_cell=outlier == values[0]):
            return f"{reason} {_suggest_header_clause(options)}"
        if _is_capitalized_word(outlier) or (_may_be_name(outlier) and has_row_of_names()):
            return f"{reason} {_LATER_HEADER_HINT}"
        if _DATE_WITHOUT_DAY.fullmatch(outlier):
            return f"{reason} For the month's first day, add `with {quote_identifier(name)} as date`."
        if _MISSING_MARKER_CANDIDATE.fullmatch(outlier):
            return f'{reason} If that means no value, add `treating "{outlier}" as missing`.'
        return reason
    if padded := _find_leading_zero_outlier(values):
        return f'"{padded}" has a leading zero. If it is a number, add `with {quote_identifier(name)} as number`.'
    return f'no type holds both "{pair[0]}" and "{pair[1]}".' if pair else None


def _find_outlier(values: Sequence[str]) -> str | None:
    """Return the first of a few text cells among `values` that would otherwise be numbers or dates."""
    first_values = islice(filterfalse(is_missing_marker, values), 2)
    if not any(value[0].isdigit() or value[-1].isdigit() for value in filter(None, map(str.strip, first_values))):
        return None
    distinct_count = len(values)
    values = [value for value in values if not is_missing_marker(value)]
    text_shapes = {
        shape
        for shape in compute_shapes(values)[:_MAX_SHAPES_INSPECTED]
        if not _is_typed([shape]) and not shape.replace(".", "", 1).isdigit()
    }
    if not text_shapes or len(text_shapes) > _MAX_OUTLIER_SHAPES:
        return None
    outliers = [value for value in values if compute_shapes([value])[0] in text_shapes]
    if not outliers or (len(outliers) * 3 > distinct_count and outliers != values[-1:]):
        return None
    other_values = [value for value in values if value not in outliers]
    return outliers[0] if other_values and _is_typed(other_values) else None


def _find_leading_zero_outlier(values: Sequence[str]) -> str | None:
    """Return the first of a few zero-padded cells among numbers of varying length.

    A column of codes is not reported: its cells have one length, or many of them are padded.
    """
    if not any(value[0].isdigit() for value in values[:2]):
        return None
    padded = set(filter(_LEADING_ZERO.fullmatch, values))
    if not padded:
        return None
    unpadded = [value for value in values if value not in padded and not is_missing_marker(value)]
    is_outlier = len(padded) * 3 <= len(unpadded) and len(set(map(len, unpadded))) > 1 and _is_typed(unpadded)
    return next(value for value in values if value in padded) if is_outlier else None


def _find_incompatible_pair(values: Sequence[str]) -> tuple[str, str] | None:
    """If each of `values` has a type, return two that have no common type, such as `$5` and `€5`."""
    values = [value for value in values if not is_missing_marker(value)]
    if not values or not _is_typed(values[:1]):
        return None
    representatives = {compute_shapes([value])[0]: value for value in values}.values()
    if not all(_is_typed([value]) for value in representatives):
        return None
    return next(((values[0], value) for value in representatives if _is_incompatible_pair(values[0], value)), None)


def _is_incompatible_pair(first: str, second: str) -> bool:
    candidates = detect_candidates([first, second])
    # Cells that differ only in their decimal mark have a parser for each mark. Cells with different units do not.
    has_different_units = (
        candidates.ambiguity_kind is AmbiguityKind.DECIMAL_MARK
        and not candidates.possible_answers
        and len(candidates.parsers) < 2
    )
    return has_different_units or not _is_typed([first, second])


def _is_typed(values: Sequence[str]) -> bool:
    candidates = detect_candidates(values)
    return candidates != TEXT_CANDIDATES and not isinstance(candidates.parsers.get(""), ProvisionalTextParser)

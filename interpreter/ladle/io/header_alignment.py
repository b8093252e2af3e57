"""Stops a load when a missing or surplus separator in the header would put names above the wrong columns."""

from collections.abc import Sequence

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count
from ladle.io.readings.reading import format_skip_clause
from ladle.io.readings.vocabulary import is_usual_name, split_words
from ladle.io.text_rows import Row, get_column_cells, is_word_cell, truncate_text
from ladle.lazy_regex import compile_lazily

_NUMBER = compile_lazily(r"^(?![^\W\d]+-\d+$)\D{0,10}\d")  # With a currency or month, but no code such as `MG-12`.
_VALUE_PATTERN_BY_NAME = {
    **dict.fromkeys(("date", "time", "year", "age", "qty", "quantity", "price", "cost", "amount", "balance"), _NUMBER),
    "url": compile_lazily(r"://|^\s*/|^\S+\.\w\S*$"),
    "email": compile_lazily("@"),
}
_JOINED_NAMES = compile_lazily(r'\w"\w')  # Two names, of which at least one was quoted.
_ANY_SEPARATOR = compile_lazily(r"[\s,;|]+")
# A name that ends in one of these may well be a compound, such as `CustomerName`.
_COMPOUND_ENDS = frozenset(
    {"name", "id", "code", "key", "number", "no", "type", "date", "time", "count", "price", "value"}
)
_SPLIT_NAME = compile_lazily(r" [^\W\dA-Z]")  # The second half of `Price, net`.


def reject_shifted_names(
    label: str, sample: Sequence[Row], header_index: int, first_line: int, *, has_row_labels: bool
) -> None:
    """Raise an error if the header, the first row of `sample`, differs in width from every row and is misaligned.

    The width alone is no evidence: rows may omit their last cells, have a label, or end with a separator.
    """
    header, *rows = sample
    if not rows or any(len(row) != len(rows[0]) for row in rows) or len(rows[0]) == len(header):
        return
    width = len(rows[0])
    if width < len(header):
        problem = _describe_surplus_separator(header, width) or _describe_shifted_name(header, rows, 0, -1)
    elif width > len(header) + 1 and len(_ANY_SEPARATOR.split(header[0])) >= width > 2:
        problem = "its names seem to have another separator"
    elif joined_name := _find_joined_name(header, rows):
        problem = f"`{truncate_text(joined_name)}` looks like two names"
    else:
        problem = _describe_shifted_name(header, rows, int(has_row_labels), int(not has_row_labels))
    if not problem:
        return
    headerless_clause = f"{format_skip_clause(header_index + 1)} with no header"
    raise LadleError(
        f"{label}, line {first_line + header_index}: the header has {format_count(len(header), 'cell')} "
        f"and every row has {width}, and {problem}. Names would be above the wrong columns.",
        f"Correct the header's separators in the file, or add `{headerless_clause}` and rename the columns.",
        "If the names are where they belong, add `with a header`.",
        code=ErrorCode.AMBIGUOUS_INPUT,
        choices=[headerless_clause, "with a header"],
    )


def _find_joined_name(header: Row, rows: Sequence[Row]) -> str | None:
    """Return a name that looks like two with no separator, unless `rows` may as well start with a row label."""
    has_repeated_labels = len({row[0] for row in rows}) < len(rows)
    is_numbered = [row[0] for row in rows] == [str(number + 1) for number in range(len(rows))]
    if not any(row[-1].strip() for row in rows):  # The rows may just end with a separator.
        return next(filter(_JOINED_NAMES.search, header), None)
    camel_case_names = [name for name in header if len(split_words(name)) > len(split_words(name.lower()))]
    for name in header:
        halves = [(name[:index], name[index:]) for index in range(2, min(len(name), 40) - 1)]
        ends = [
            right.lower()
            for left, right in halves
            if left[-1].isalpha() and right[0].isalpha() and is_usual_name(left) and is_usual_name(right)
        ]
        if has_repeated_labels:
            is_joined = bool(ends) or camel_case_names == [name]
        else:
            is_joined = not is_numbered and len(camel_case_names) < 2 and not _COMPOUND_ENDS.issuperset(ends)
        if is_joined or _JOINED_NAMES.search(name):
            return name
    return None


def _describe_surplus_separator(header: Row, width: int) -> str | None:
    if not "".join(header[width:]).strip():
        return None
    blank_indexes = [index for index, cell in enumerate(header) if not cell.strip()]
    if len(header) - len(blank_indexes) == width:
        return f"its cell {blank_indexes[0] + 1} is empty"
    split_names = list(filter(_SPLIT_NAME.match, header[1:]))
    if len(header) - len(split_names) == width > 1:
        return f'"{truncate_text(split_names[0])}" looks like the end of the name before it'
    return None


def _describe_shifted_name(header: Row, rows: Sequence[Row], offset: int, other_offset: int) -> str | None:
    """Describe a name such as `Price` whose usual values are not in its column at `offset`, but at `other_offset`."""
    for index, name in enumerate(header):
        pattern = _VALUE_PATTERN_BY_NAME.get(name.strip().lower())
        if pattern and index + other_offset >= 0:
            cells, other_cells = (get_column_cells(rows, index + shift) for shift in (offset, other_offset))
            is_absent = not any(map(pattern.search, cells)) and any(map(is_word_cell, cells))
            if is_absent and other_cells and all(map(pattern.search, other_cells)):
                return f'{name.strip()} would have the value "{truncate_text(cells[0])}"'
    return None

"""What the data rows of a table look like, and cheap tests for the rows that may not be data.

A suspect row may be a total or a header. The loader flags suspects in the pass that reads the cells, and only
a table that has one is examined further.
"""

from collections.abc import Collection, Iterable, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from ladle.io.text_rows import CODE_FENCE, RULER_MARKS, Row, is_blank_row, is_numeric_cell, is_placeholder_cell
from ladle.lazy_regex import compile_lazily
from ladle.plan.expressions import TRUE, Column, Expr, Op, make_call, make_if, make_is_null, make_predicate, make_text
from ladle.plan.predicates import build_conjunction, build_disjunction, coalesce_to_false, negate_condition
from ladle.plan.text_patterns import escape_regex
from ladle.plan.types import TEXT

_TOTAL = (
    "(?:grand[ _]?|sub[- ]?|sous-)?tot(?:als?|ale|aal|aux|alt)"
    "|(?:zwischen|gesamt|end)?summe|(?:ins)?gesamt(?:betrag|kosten|wert)?|(?:gesamt|teil)?ergebnis"
)
_LONE_TOTAL = "sum|summa|suma|razem|合计|合計|小计|小計|总计|[Ии]того"  # These are no label beside another word.
_PADDING = "[ \t\xa0*:.=#()\\[\\]-]*"
TOTAL_LABEL = f"^{_PADDING}(?i:{_TOTAL}|{_LONE_TOTAL}){_PADDING}$"
TRAILING_TOTAL_LABEL = f"[ (_-](?i:{_TOTAL}){_PADDING}$"  # As in `West Total`.
LEADING_TOTAL_LABEL = (
    f"^{_PADDING}(?i:{_TOTAL}|sum of)[ \xa0:,(0-9_-]"  # As in `Total West`, but also `Total Energies`.
)
ANY_TOTAL_LABEL = f"{TOTAL_LABEL}|{TRAILING_TOTAL_LABEL}|{LEADING_TOTAL_LABEL}"
_TOTAL_STEMS = ("ota[lau]", "esamt", "rgebnis", "azem")
_SUM_ENDING = "(?:[^a-z]|m[ae]|a|$)"
NON_ASCII_TOTAL_WORDS = ("计", "計", "того")
# Part of every label in a usual letter case. Few literals let the regex engine search with SIMD, several times faster.
# `re` is four times as fast if every alternative starts with a literal.
TOTAL_WORD = "|".join(
    [
        *_TOTAL_STEMS,
        *map(str.upper, _TOTAL_STEMS),
        *(word + _SUM_ENDING for word in ("Sum", "sum", "SUM")),
        *NON_ASCII_TOTAL_WORDS,
    ]
)
# With `NON_ASCII_TOTAL_WORDS`, these cover `TOTAL_WORD`. PCRE2 uses SIMD only if it searches for each by itself.
ASCII_TOTAL_WORDS = (*(f"(?i){stem}" for stem in _TOTAL_STEMS), f"(?i:sum){_SUM_ENDING}")
MARGIN_LABEL = "All"  # The label of the last row that pandas adds to a pivot table.
RULER_START = f"^[ +|:]*(?:{'|'.join((*RULER_MARKS, CODE_FENCE))})"
HEADER_PADDING = ' \t\ufeff"'  # Around a repeated name. Concatenated files leave a byte order mark before a quote.

_MAX_TESTED_LABEL_COLUMNS = 60  # A row is suspect if this many of the label columns are empty.
_WORD_START = r"^[^\x00-@\[-`{-¿₠-⃀]"  # Close to a letter, and much faster to compile than the Unicode class.
_MISSING_MARKERS = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None")
_CELLS_PER_COLUMN = 3
_AMOUNT = compile_lazily(
    r"[^\w,.]*(?:[A-Z]{1,3}[$ ])?[^\w,.]*[0-9.,][0-9.,'’\s]*(?:[eE][-+]?[0-9]+)?[^\w,.]*\w{0,3}\W*"
)
DURATION = r"^\s*-?[0-9]{1,6}(?::[0-5][0-9]){1,2}\s*$"
_DURATION = compile_lazily(DURATION)
_DOTTED_DATE = compile_lazily(r"\s*[0-9]{1,2}\.[0-9]{1,2}\.[0-9]+\s*")


class RowProfile(NamedTuple):
    """The roles of a table's columns. If total rows are to be kept, those for totals are unset."""

    header_rows: tuple[dict[str, str], ...] = ()  # The trimmed cells of each header row, by column name.
    searched_columns: tuple[str, ...] = ()  # Those in which a total's label is looked for.
    label_columns: tuple[str, ...] = ()  # If there are any, a row in which all are empty has no label.
    amount_columns: tuple[str, ...] = ()
    non_additive_columns: frozenset[str] = frozenset()  # The amount columns that number the rows, or hold rates.
    may_have_total_labels: bool = True  # False if a search of the lines replaces that of the cells.
    numeric_column: str | None = None  # A word in this column may belong to the header of another table.
    has_margin_row: bool = False  # Whether `MARGIN_LABEL` is a total's label in this table.
    has_suspect_end: bool = False  # Whether the last rows may be footnotes, or may have another header.
    data_start: int = 0  # The number of rows of the file or sheet above the data rows.

    def rename_columns(self, new_names: dict[str, str]) -> RowProfile:
        """Return the profile after each column is given its name in `new_names`."""
        return self._replace(
            header_rows=tuple({new_names[name]: cell for name, cell in row.items()} for row in self.header_rows),
            searched_columns=tuple(new_names[name] for name in self.searched_columns),
            label_columns=tuple(new_names[name] for name in self.label_columns),
            amount_columns=tuple(new_names[name] for name in self.amount_columns),
            non_additive_columns=frozenset(new_names[name] for name in self.non_additive_columns),
            numeric_column=new_names[self.numeric_column] if self.numeric_column else None,
        )


def build_row_profile(
    names: Sequence[str], retained: Collection[str], header_rows: Sequence[Row], head: Sequence[Row]
) -> RowProfile:
    """Profile the `retained` ones of the columns `names` from the first data rows, `head`."""
    headers = tuple(
        {name: cell.strip(HEADER_PADDING) for name, cell in zip(names, row, strict=False) if name in retained}
        for row in header_rows
        if any(cell.strip() and not is_numeric_cell(cell) for cell in row)
    )
    rows = [row for row in head if not is_blank_row(row) and row not in header_rows]
    indexes = {name: index for index, name in enumerate(names) if name in retained}
    texts, dates, times, amounts, empty, counters, rates = [], [], [], [], [], set(), set()
    for name, index in indexes.items():
        cells = list(islice(_iter_values(rows, index), _CELLS_PER_COLUMN))
        if not cells:
            empty.append(name)
        elif 2 * sum(map(_is_amount, cells)) > len(cells):
            amounts.append(name)
            if _is_counter(cells) and _is_counter(list(filter(str.isdecimal, _iter_values(rows, index)))):
                counters.add(name)
            elif cells[0].endswith("%"):
                rates.add(name)
        elif cells[0][-3:-2] == ":" and _DURATION.match(cells[0]):
            times.append(name)
        elif is_numeric_cell(cells[0]):
            dates.append(name)
        else:
            texts.append(name)
    numeric_column = next(iter([*amounts, *dates, *times]), None) if headers and len(indexes) > 1 else None
    first_name = next(iter(indexes))
    # A time in the first column is a time of day. Any other may be a duration, and have a total.
    dates += [name for name in times if name == first_name]
    amounts += [name for name in times if name != first_name]
    if not amounts or len(indexes) < 2:
        return RowProfile(headers, numeric_column=numeric_column)
    # Where most rows have no text, as with a column of remarks, a date or a key identifies a row.
    label_sets = (texts, [*texts, *dates], [*texts, *dates, first_name] if texts else [])
    labels = next((group for group in label_sets if _has_labels(rows, [indexes[name] for name in group])), [])
    searched = dict.fromkeys([first_name, *texts, *dates, *empty])
    return RowProfile(
        headers,
        tuple(searched),
        tuple(dict.fromkeys(labels)),
        (*amounts, *empty),
        frozenset(counters | rates if len(counters | rates) < len(amounts) else counters),
        numeric_column=numeric_column,
    )


def _iter_values(rows: Sequence[Row], index: int) -> Iterable[str]:
    for row in rows:
        cell = row[index] if index < len(row) else ""
        if cell and (cell[0].isdigit() or not is_placeholder_cell(cell)):
            yield cell


def _is_amount(cell: str) -> bool:
    return cell.isdecimal() or (len(cell) < 40 and bool(_AMOUNT.fullmatch(cell)) and not _DOTTED_DATE.fullmatch(cell))


def _is_counter(cells: Sequence[str]) -> bool:
    is_integer = len(cells) > 1 and all(cell.isdecimal() and len(cell) < 20 for cell in cells)
    return is_integer and all(right == left + 1 for left, right in pairwise(map(int, cells)))


def _has_labels(rows: Sequence[Row], indexes: Sequence[int]) -> bool:
    """Return whether at least half of `rows` have a value at one of `indexes`."""
    if not indexes:
        return False
    unlabelled = rows
    for index in indexes:
        unlabelled = [row for row in unlabelled if index >= len(row) or not row[index].strip()]
    return 2 * len(unlabelled) <= len(rows)


def build_match_predicate(names: Iterable[str], pattern: str) -> Expr:
    """Build the condition that one of the text columns `names` matches the regex `pattern`."""
    matches = [make_predicate(Op.MATCHES, Column(name, TEXT), option=pattern) for name in names]
    return coalesce_to_false(build_disjunction(matches))


def build_unlabelled_predicate(label_columns: Iterable[str]) -> Expr:
    return build_conjunction([_build_no_label_predicate(Column(name, TEXT)) for name in label_columns])


def _build_no_label_predicate(cell: Expr) -> Expr:
    """Build the condition that `cell` is null or has only spaces and tabs.

    Other white space is a label, so that the first byte rules out most cells, here and in the line regex.
    """
    starts_with_space = make_predicate(Op.LESS, cell, make_text("!"))
    has_only_spaces = make_predicate(Op.MATCHES, make_if(starts_with_space, cell), option="^[ \t]*$")
    return build_disjunction([make_is_null(cell), coalesce_to_false(has_only_spaces)])


def find_header_key(header_row: dict[str, str]) -> tuple[str, str] | None:
    """Return the first column that has a cell in `header_row`, with a regex for that cell, or its start if long."""
    name = next((name for name, cell in header_row.items() if cell), None)
    if name is None:
        return None
    cell = header_row[name]
    return name, f"^[{HEADER_PADDING}]*{escape_regex(cell[:50])}{'' if len(cell) > 50 else f'[{HEADER_PADDING}]*$'}"


def _list_header_patterns(profile: RowProfile) -> list[tuple[str, str]]:
    """Return columns with a regex for their own name: the first, and a numeric one whose name is a year."""
    keys = list(filter(None, map(find_header_key, profile.header_rows)))
    if (name := profile.numeric_column) and (cell := profile.header_rows[-1].get(name, "")).isdecimal():
        keys.append((name, f"^{cell}$"))
    return keys


def build_word_predicate(name: str) -> Expr:
    """Build the condition that the text column `name` has a word, other than a usual marker of a missing value."""
    is_marker = make_predicate(Op.IS_IN, Column(name, TEXT), option=_MISSING_MARKERS)
    return build_conjunction([build_match_predicate([name], _WORD_START), negate_condition(is_marker)])


def build_later_header_predicate(profile: RowProfile) -> Expr:
    """Build a condition for the rows that have a name of the header, or a word in the numeric column."""
    conditions = [build_match_predicate([name], pattern) for name, pattern in _list_header_patterns(profile)]
    if profile.numeric_column:
        conditions.append(build_word_predicate(profile.numeric_column))
    return build_disjunction(conditions)


def build_suspect_predicate(profiles: Sequence[RowProfile]) -> Expr:
    """Build a condition that holds for every row that is suspect under one of `profiles`, which share a schema."""
    patterns: dict[str, dict[str, None]] = {}
    for profile in profiles:
        keys = _list_header_patterns(profile)
        searched_columns = profile.searched_columns if profile.may_have_total_labels else ()
        keys += [(name, RULER_START) for name in profile.searched_columns[:1] or [name for name, _ in keys[:1]]]
        for name, pattern in (*keys, *((name, ANY_TOTAL_LABEL) for name in searched_columns)):
            patterns.setdefault(name, {})[pattern] = None
    conditions = [build_match_predicate([name], "|".join(alternatives)) for name, alternatives in patterns.items()]
    if label_sets := [set(profile.label_columns) for profile in profiles if profile.label_columns]:
        labels = [Column(name, TEXT) for name in sorted(set.intersection(*label_sets))[:_MAX_TESTED_LABEL_COLUMNS]]
        conditions.append(_build_no_label_predicate(make_call(Op.COALESCE, *labels)) if labels else TRUE)
    return build_disjunction(conditions)

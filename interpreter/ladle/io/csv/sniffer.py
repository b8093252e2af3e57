"""Detects the dialect of a delimited file from its first rows."""

import re
from collections.abc import Iterable
from itertools import islice, pairwise

from ladle.errors import ErrorCode, LadleError
from ladle.io.csv.dialect import USUAL_SEPARATORS, Dialect, format_quote_clause, has_explicit_separator
from ladle.io.csv.records import SAMPLE_ROW_COUNT, iter_lines, sample_rows, unquote_line
from ladle.io.text_rows import (
    RULER_CHARACTERS,
    get_nonblank_cells,
    is_numeric_cell,
    truncate_text,
)
from ladle.lazy_regex import compile_lazily
from ladle_grammar.ast import ReadOptions

_SEPARATOR_DIRECTIVE = compile_lazily(r'"?sep=(.)"?[,;\t]*(\r\n?|\n)', re.IGNORECASE)
_DECIMAL_COMMA = compile_lazily(r"[^\w,]*[0-9][0-9. ]*(,[0-9]+)?[^\w,]*")
_LINE_IN_APOSTROPHES = compile_lazily(r"'(?:[^']|'')*+'(?:[,;\t|] ?(?:'(?:[^']|'')*+')?)*+\s*")
_QUOTED_AFTER_SPACE = compile_lazily(r'(?<=[,;|] )"(?:[^"\n]|"")+"(?=[,;|] |\r?$)', re.MULTILINE)
_LEADING_APOSTROPHE = compile_lazily(r"'(?<![^,;\t|\r\n ]')")


def parse_separator_directive(text: str) -> str | None:
    """Return the separator that a first line such as Excel's `sep=;` declares."""
    match = _SEPARATOR_DIRECTIVE.match(text)
    return match[1] if match else None


def sniff_dialect(label: str, text: str, options: ReadOptions, stated: Dialect, *, is_declared: bool) -> Dialect:
    """Complete the `stated` dialect from `text`, the start of the file. Raise an error if two readings are close.

    The separator of `stated` is only the default for the file's suffix, unless a clause gives it or `is_declared`.
    If a space follows every separator, it is part of the result.
    """
    skip_rows = options.skip_rows or 0
    is_separator_known = is_declared or has_explicit_separator(options)
    if options.quote is None and not (stated.fixed_widths or stated.splits_on_spaces) and ("|" in text or '"' in text):
        separators = [stated.separator] if is_separator_known else _find_candidates(text)
        lines = list(islice(filter(str.strip, islice(iter_lines(text), skip_rows, None)), SAMPLE_ROW_COUNT))
        if "|" in separators and _has_borders(lines):
            return stated._replace(separator="|", has_borders=True)
        if '"' in text and (separator := _find_separator_in_quoted_lines(lines, separators)):
            return stated._replace(separator=separator, has_quoted_lines=True)
    may_have_apostrophes = (
        options.quote is None and not stated.fixed_widths and "'" in text and _LEADING_APOSTROPHE.search(text)
    )
    if may_have_apostrophes and _has_first_line_in_apostrophes(text, skip_rows):
        stated = stated.with_quote("'")
    dialect = stated if is_separator_known else _sniff_separator(label, text, options, stated)
    if not may_have_apostrophes or dialect.quote == "'":
        return dialect
    separators = [dialect.separator] if is_separator_known else [dialect.separator, *_find_candidates(text)]
    alternatives = [stated.with_quote("'")._replace(separator=separator) for separator in separators]
    return _choose_quote(label, text, skip_rows, dialect, alternatives)


def _find_candidates(text: str) -> list[str]:
    return [separator for separator in USUAL_SEPARATORS if separator in text]


def _has_borders(lines: list[str]) -> bool:
    """Return whether a ruler is below a line with padded or outer bars, as in Markdown and the output of SQL shells."""
    return any(
        (" | " in names or names.startswith("|"))
        and not ruler.strip(f"{RULER_CHARACTERS}\r\n")
        and ("--" in ruler or ":-" in ruler or "-:" in ruler or "==" in ruler)
        and ("|" in ruler or "+" in ruler)
        for names, ruler in pairwise(lines)
    )


def _find_separator_in_quoted_lines(lines: list[str], separators: list[str]) -> str | None:
    """Return the separator that gives a regular table once the quotes around whole lines are taken off.

    A spreadsheet writes those after opening the file as one column: around every line, or around those with a quote.
    """
    texts = list(map(unquote_line, lines))
    unquoted = [text for text, line in zip(texts, lines, strict=True) if text != line]
    if not unquoted or (len(unquoted) < len(lines) - 1 and not all('"' in text for text in unquoted)):
        return None
    for separator in separators:
        rows = sample_rows("".join(texts), Dialect(separator), 0)[: SAMPLE_ROW_COUNT - 1]
        is_regular = len(rows) > 1 and {len(row) for row in rows} == {len(rows[0])} != {1}
        if is_regular and not _is_single_column(rows) and not any(map(_is_split_phrase, rows[:2])):
            return separator
    return None


def _is_split_phrase(row: list[str]) -> bool:
    """Return whether the separators that gave `row` are punctuation, as in `Lee, Ann` or `Size (w,h)`."""
    has_open_bracket = row[0].count("(") > row[0].count(")")
    return has_open_bracket or all(cell.startswith(" ") for cell in row[1:]) or not any(map(str.isalnum, "".join(row)))


def _sniff_separator(label: str, text: str, options: ReadOptions, default: Dialect) -> Dialect:
    candidates, skip_rows = _find_candidates(text), options.skip_rows or 0
    if len(candidates) == 1 and not skip_rows:
        (separator,) = candidates
        if f"{separator} " not in text and text.find(separator) < text.find("\n") and separator != default.quote:
            return default._replace(separator=separator)
    if any(f'{separator} "' in text for separator in candidates):
        text = _QUOTED_AFTER_SPACE.sub("text", text)
    dialects = [default._replace(separator=separator) for separator in candidates if separator != default.quote]
    samples = _sample_dialects(text, skip_rows, dialects)
    last_line = text[: text.rstrip().rfind("\n") + 1].rstrip().rpartition("\n")[2]
    best = _find_evident_dialect(samples, last_line)
    if best is None and dialects:
        from ladle.io.csv.rival_dialects import choose_separator  # Deferred: most files have no rival.

        best = choose_separator(label, text, options, samples, dialects, default.separator)
    if best is None:
        return default
    separator, rows = best.separator, samples[best]
    if separator == "," and len(rows[0]) == 1 and _is_single_column(rows[1:]):
        return default._replace(separator=next((other for other in USUAL_SEPARATORS if other not in candidates), ","))
    return default._replace(separator=f"{separator} " if _has_space_after_separator(rows, separator) else separator)


def _sample_dialects(text: str, skip_rows: int, dialects: Iterable[Dialect]) -> dict[Dialect, list[list[str]]]:
    """Return the first rows under each of `dialects` that splits one of them."""
    samples = {dialect: sample_rows(text, dialect, skip_rows) for dialect in dialects}
    return {dialect: rows for dialect, rows in samples.items() if any(len(row) > 1 for row in rows)}


def _find_evident_dialect(samples: dict[Dialect, list[list[str]]], last_line: str) -> Dialect | None:
    """Return the only dialect that splits the first row, if it gives all rows that width and splits `last_line`."""
    dialects = [dialect for dialect, rows in samples.items() if len(rows[0]) > 1]
    if len(dialects) != 1 or dialects[0].separator not in last_line:
        return None
    rows = samples[dialects[0]]
    return dialects[0] if len(set(map(len, rows))) == 1 and not rows[0][1].startswith(" ") else None


def _has_first_line_in_apostrophes(text: str, skip_rows: int) -> bool:
    """Return whether apostrophes enclose every cell of the first line, and at least two cells of the first two."""
    lines = list(islice(filter(str.strip, islice(iter_lines(text), skip_rows, None)), 2))
    if not lines or not _LINE_IN_APOSTROPHES.fullmatch(lines[0]) or not any(map(str.isalnum, lines[0])):
        return False
    return bool(re.search(r"'[,;\t|] ?'", lines[0])) or any(map(_LINE_IN_APOSTROPHES.fullmatch, lines[1:]))


def _choose_quote(label: str, text: str, skip_rows: int, standard: Dialect, alternatives: list[Dialect]) -> Dialect:
    """Return the best of `alternatives`, which quote with apostrophes, if the text is written so. Else `standard`."""
    if re.search(f'(?m)(?:^|{re.escape(standard.separator)})"', text):
        return standard
    from ladle.io.csv.rival_dialects import rank_dialects

    samples = _sample_dialects(text, skip_rows, alternatives)
    dialect = next(iter(rank_dialects(samples, standard.separator)), alternatives[0])
    raw_rows = sample_rows(text, dialect.with_quote(""), skip_rows)
    rows = sample_rows(text, dialect, skip_rows, is_strict=True)
    if len(rows) < 2:
        return standard
    table_rows = [row for row in rows if len(row) > 1]
    standard_widths = {len(row) for row in sample_rows(text, standard, skip_rows) if len(row) > 1}
    if len(rows) == len(raw_rows) and len(standard_widths) > len(set(map(len, table_rows))) == 1:
        return dialect
    raw_rows = [row for row in raw_rows if len(row) > 1] or raw_rows
    if all(map(_is_in_apostrophes, raw_rows[0])):
        return dialect
    words = [cell for row in raw_rows[1:] for cell in get_nonblank_cells(row) if not is_numeric_cell(cell)]
    if len(words) > 1 and all(map(_is_in_apostrophes, words)):
        hints = {format_quote_clause("'"): "enclose values", format_quote_clause('"'): "are part of the text"}
        raise LadleError(
            f"{label} has apostrophes around every text, such as {truncate_text(words[0])}.",
            *(f"If they {meaning}, add `{clause}`." for clause, meaning in hints.items()),
            code=ErrorCode.AMBIGUOUS_INPUT,
            choices=list(hints),
        )
    return standard


def _is_in_apostrophes(cell: str) -> bool:
    return cell.startswith("'") and cell.endswith("'") and any(map(str.isalnum, cell))


def _has_space_after_separator(rows: list[list[str]], separator: str) -> bool:
    later_cells = [cell for row in rows for cell in row[1:] if cell and (cell[0] == " " or separator not in cell)]
    return separator != "\t" and bool(later_cells) and all(cell.startswith(" ") for cell in later_cells)


def _is_single_column(rows: list[list[str]]) -> bool:
    """Return whether the commas that split `rows` are decimal marks or punctuation.

    Some spreadsheets do not quote such values in a file of one column.
    """
    if all(_DECIMAL_COMMA.fullmatch(",".join(row)) for row in rows):
        return True
    return _has_space_after_separator(rows, ",") and not any(is_numeric_cell(cell) for row in rows for cell in row)

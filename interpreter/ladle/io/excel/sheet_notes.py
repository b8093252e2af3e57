"""Notes on the error cells, formulas, hidden rows and text numbers of a loaded sheet."""

import polars as pl
from msgspec.structs import replace

from ladle.engines.base import Engine
from ladle.formatting import format_count
from ladle.io.excel.cell_ranges import format_column_label
from ladle.io.excel.grid import SheetGrid
from ladle.io.excel.sheet_prescan import NUMBER_TEXT
from ladle.io.fragments import Fragment
from ladle.io.inference.cell_parsers import ProvisionalTextParser, compute_shapes
from ladle.io.inference.number_detection import detect_number_candidates
from ladle.io.quoted_numbers import LEADING_ZERO, describe_typed_columns, drop_missing_markers, has_requested_type
from ladle.notes import Note, NoteKind
from ladle.plan.operators import select_columns
from ladle_grammar.ast import ReadOptions
from ladle_grammar.ast.formatting import join_words, quote_text

_MAX_SAMPLED_CELLS = 100
_MAX_LISTED_ERRORS = 10
_FRACTION_BY_DECIMAL_MARK = {".": r"\.(\d+) *$", ",": r",(\d+) *$", None: r"(?:\.(\d+)|,(\d\d?|\d{4,})) *$"}


def describe_error_cells(errors: pl.DataFrame, options: ReadOptions) -> list[Note]:
    text = pl.col("text")
    errors = errors.filter(text.str.starts_with("#") & ~text.is_in(["#N/A", *options.missing_marks]))
    if errors.is_empty():
        return []
    errors = errors.sort("row", maintain_order=True)
    first = errors.row(0, named=True)
    marks = join_words(map(quote_text, errors["text"].unique(maintain_order=True).head(_MAX_LISTED_ERRORS)))
    message = (
        f"Kept {format_count(errors.height, 'error cell')} as text, from {first['text']} in {_format_address(first)}. "
        f"To load without, add `treating {marks} as missing`."
    )
    return [Note(NoteKind.SUSPICIOUS_DATA, message)]


def describe_uncomputed_formulas(cells: pl.DataFrame) -> list[Note]:
    if cells.is_empty():
        return []
    address = _format_address(cells.sort("row", maintain_order=True).row(0, named=True))
    message = (
        f"The workbook has no result for {format_count(cells.height, 'formula')} (from {address}), "
        "so those values are missing. To get them, open it in a spreadsheet program and save it."
    )
    return [Note(NoteKind.SUSPICIOUS_DATA, message)]


def describe_hidden_rows(row_count: int, *, is_skipped: bool) -> list[Note]:
    if not row_count:
        return []
    rows = format_count(row_count, "hidden row")
    if is_skipped:
        return [Note(NoteKind.SKIPPED_COUNT, f"Left out {rows}.")]
    return [Note(NoteKind.SUSPICIOUS_DATA, f"Loaded {rows}. To load without, add `skipping hidden rows`.")]


def classify_text_numbers(
    fragment: Fragment, grid: SheetGrid, data_rows: pl.Series, options: ReadOptions, engine: Engine
) -> Fragment:
    """Note the columns whose text cells become numbers, and keep as text those that would lose a trailing zero.

    `data_rows` are the rows of `grid` below the header.
    """
    assert fragment.grid_layout is not None
    names_by_type: dict[str, list[str]] = {"text": [], "numbers": []}
    for column, rows in grid.text_number_rows.items():
        name = fragment.grid_layout.names.get(column)
        if name not in fragment.untyped_columns or has_requested_type(name, options):
            continue
        texts = grid.cells[column].gather(rows.filter(rows.is_in(data_rows.implode())))
        cells = drop_missing_markers(engine.collect(select_columns(fragment.plan, [name])).to_series(), options)
        if len(texts) and _is_number_column(cells):
            loses_zero = _has_trailing_zero(texts, options) and _count_decimals(cells, options).n_unique() > 1
            names_by_type["text" if loses_zero else "numbers"].append(name)
    notes = [
        *describe_typed_columns(names_by_type["numbers"], "numbers", "the workbook stores some as text"),
        *describe_typed_columns(names_by_type["text"], "text", "as numbers, its text cells would lose trailing zeros"),
    ]
    return replace(fragment, text_columns=frozenset(names_by_type["text"]), notes=(*fragment.notes, *notes))


def _is_number_column(cells: pl.Series) -> bool:
    """Return whether inference reads `cells` as numbers. `007`, `31.01.2020` and `+441234567` are none."""
    if not cells.str.contains(f"^{NUMBER_TEXT}$").all() or cells.str.contains(LEADING_ZERO).any():
        return False
    sample = cells.drop_nulls().head(_MAX_SAMPLED_CELLS).to_list()
    candidates = detect_number_candidates(sample, compute_shapes(sample), None)
    return candidates is not None and not isinstance(candidates.parsers.get(""), ProvisionalTextParser)


def _extract_fractions(cells: pl.Series, options: ReadOptions) -> pl.Series:
    groups = cells.alias("cell").str.extract_groups(_FRACTION_BY_DECIMAL_MARK[options.decimal_mark]).struct.unnest()
    return groups.select(pl.coalesce(pl.all(), pl.lit(""))).to_series()


def _has_trailing_zero(cells: pl.Series, options: ReadOptions) -> bool:
    return _extract_fractions(cells, options).str.ends_with("0").any()


def _count_decimals(cells: pl.Series, options: ReadOptions) -> pl.Series:
    return _extract_fractions(cells, options).str.len_bytes()


def _format_address(cell: dict[str, str]) -> str:
    return f"{format_column_label(int(cell['column']))}{int(cell['row']) + 1}"

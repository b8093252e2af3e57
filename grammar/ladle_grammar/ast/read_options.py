"""The clauses that control how files are parsed, and how the columns of stacked tables are matched."""

from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta

from ladle_grammar.ast.actions import (
    Options,
    Repeated,
    partition_children,
    register_action,
    register_constant,
    register_flags,
    register_options,
)
from ladle_grammar.ast.base import Node
from ladle_grammar.ast.fields import (
    ColumnName,
    QuotedText,
    Separator,
    TypeName,
)
from ladle_grammar.ast.formatting import (
    Formatter,
    format_row_count,
    join_words,
    pluralize_noun,
    quote_text,
)
from ladle_grammar.errors import ParseError
from ladle_grammar.spans import SpannedStr

_SEPARATOR_ALIASES = {"tabs": "\t", "commas": ",", "semicolons": ";", "\\t": "\t", "tab": "\t"}
_CANONICAL_TYPE_NAMES = {
    "string": "text",
    "int": "integer",
    "whole number": "integer",
    "bool": "boolean",
    "currency": "money",
    "percentage": "percent",
    "timestamp": "datetime",
}
_COLUMN_POLICY_CLAUSES = {
    "all": "keeping all columns",
    "shared": "keeping only shared columns",
    "position": "matching columns by position",
}

type NotationOptions = ReadOptions  # Only `date_order` and `decimal_mark` are set.


class ReadOptions(Node, frozen=True):
    """The clauses that control how a file is parsed. A field that is None is detected.

    The field names are stored in the catalog and in YAML logs.
    """

    separator: Separator | None = None
    encoding: Annotated[str, Meta(examples=["cp1252", "utf-16"])] | None = None
    header: bool | None = None
    skip_rows: int | None = None
    skip_last_rows: int | None = None
    stop_before: QuotedText | None = None
    cells: Annotated[str, Meta(examples=["A5:F15"])] | None = None
    date_order: Literal["day/month/year", "month/day/year", "year/month/day"] | None = None
    decimal_mark: Literal[",", "."] | None = None
    column_types: tuple[tuple[ColumnName, TypeName], ...] = ()
    all_text: bool = False
    missing_marks: tuple[QuotedText, ...] = ()
    keep_empty_rows: bool = False
    header_rows: Annotated[int, Meta(ge=1)] | None = None
    split_on_spaces: bool = False  # The separator is a run of spaces.
    fixed_widths: tuple[Annotated[int, Meta(ge=1, le=1000)], ...] = ()
    quote: Annotated[str, Meta(examples=["'", '"', ""])] | None = None  # "" means that no character quotes.
    backslash_escapes: bool = False
    skip_malformed_rows: bool = False
    ignore_trailing_separators: bool = False
    total_rows: Literal["skip", "keep"] | None = None
    keep_repeated_headers: bool = False
    skip_hidden_rows: bool = False
    date_layouts: tuple[tuple[ColumnName, QuotedText], ...] = ()  # Columns of type date, each with its layout.
    unguarded: bool = False  # Keep the apostrophe that `Save` puts before formula-like text.

    @property
    def has_end_clause(self) -> bool:
        """Whether `skipping the last` or `stopping before` says where the table ends."""
        return bool(self.skip_last_rows) or self.stop_before is not None

    def format_clauses(self, formatter: Formatter) -> Iterator[str]:
        if self.separator is not None:
            yield format_separator_clause(self.separator)
        yield from self._format_dialect_clauses()
        if self.encoding is not None:
            yield f"with the encoding {formatter.format_label(self.encoding)}"
        if self.header is not None:
            yield "with a header" if self.header else "with no header"
        if self.header_rows is not None:
            yield f"with {self.header_rows} header {pluralize_noun('row', self.header_rows)}"
        if self.skip_rows is not None:
            yield f"skipping {format_row_count(self.skip_rows)}"
        if self.skip_last_rows is not None:
            yield f"skipping the last {format_row_count(self.skip_last_rows)}"
        if self.stop_before is not None:
            yield f"stopping before the row that starts with {quote_text(self.stop_before)}"
        if self.cells is not None:
            yield f"from the cells {self.cells}"
        if self.date_order is not None:
            yield f"with dates as {self.date_order}"
        if self.decimal_mark is not None:
            yield f"with decimal {'commas' if self.decimal_mark == ',' else 'points'}"
        for column, type_name in self.column_types:
            yield f"with {formatter.format_name(column)} as {type_name}"
        for column, layout in self.date_layouts:
            yield f"with {formatter.format_name(column)} as date written as {quote_text(layout)}"
        if self.all_text:
            yield "with all columns as text"
        if self.missing_marks:
            yield f"treating {join_words(map(quote_text, self.missing_marks))} as missing"
        yield from self._format_row_clauses()
        if self.unguarded:
            yield "with formulas unguarded"

    def _format_dialect_clauses(self) -> Iterator[str]:
        if self.split_on_spaces:
            yield "separated by spaces"
        if self.fixed_widths:
            yield f"with fixed widths {join_words(map(str, self.fixed_widths))}"
        if self.quote is not None:
            yield f"quoted with {quote_text(self.quote)}" if self.quote else "with no quoting"
        if self.backslash_escapes:
            yield "with backslash escapes"

    def _format_row_clauses(self) -> Iterator[str]:
        if self.keep_empty_rows:
            yield "keeping empty rows"
        if self.skip_malformed_rows:
            yield "skipping malformed rows"
        if self.ignore_trailing_separators:
            yield "ignoring trailing separators"
        if self.total_rows is not None:
            yield "skipping total rows" if self.total_rows == "skip" else "keeping total rows"
        if self.keep_repeated_headers:
            yield "keeping repeated headers"
        if self.skip_hidden_rows:
            yield "skipping hidden rows"


register_options("encoding", "skip_rows", "stop_before", "cells", "date_order", "header_rows", "quote")
register_flags("all_text", "keep_empty_rows", "split_on_spaces", "backslash_escapes")
register_flags("skip_malformed_rows", "ignore_trailing_separators", "keep_repeated_headers", "skip_hidden_rows")
register_constant("no_quoting", quote="")
register_constant("skip_total_rows", total_rows="skip")
register_constant("keep_total_rows", total_rows="keep")
register_constant("no_header", header=False)
register_constant("with_header", header=True)
register_constant("decimal_commas", decimal_mark=",")
register_constant("decimal_points", decimal_mark=".")


@register_action("separator")
def _build_separator(text: str) -> Options:
    return Options(separator=_SEPARATOR_ALIASES.get(text, text))


@register_action("fixed_widths")
def _build_fixed_widths(widths: tuple[str, ...]) -> Options:
    return Options(fixed_widths=tuple(map(int, widths)))


@register_action("skip_last_rows")
def _build_skip_last_rows(row_count: int = 1) -> Options:
    return Options(skip_last_rows=row_count)


@register_action("missing_marks")
def _build_missing_marks(marks: tuple[str, ...]) -> Options:
    return Options(missing_marks=Repeated(marks))


@register_action("type")
def _normalize_type_name(keyword: str) -> str:
    return _CANONICAL_TYPE_NAMES.get(keyword, keyword)


@register_action("typed_columns")
def _build_typed_columns(columns: tuple[str, ...], type_name: str, layout: SpannedStr | None = None) -> Options:
    if layout is None:
        return Options(column_types=Repeated((column, type_name) for column in columns))
    if type_name not in ("date", "datetime"):
        raise ParseError(f"`written as` gives the layout of a date, and the type is {type_name}.", span=layout)
    return Options(date_layouts=Repeated((column, layout) for column in columns))


@register_action("column_types")
def _build_column_types(*groups: Options) -> Options:
    _, merged = partition_children(groups)
    return Options({field: Repeated(pairs) for field, pairs in merged.items()})


def format_separator_clause(separator: str) -> str:
    return "separated by tabs" if separator == "\t" else f"separated by {quote_text(separator)}"


class ColumnMatchOptions(Node, frozen=True):
    """The clauses that control how the columns of concatenated tables are matched."""

    columns: Literal["same", "all", "shared", "position"] = "same"
    same_columns: tuple[tuple[ColumnName, ColumnName], ...] = ()  # `treating old as new`

    def format_clauses(self, formatter: Formatter) -> Iterator[str]:
        if self.columns in _COLUMN_POLICY_CLAUSES:
            yield _COLUMN_POLICY_CLAUSES[self.columns]
        for old_name, new_name in self.same_columns:
            yield f"treating {formatter.format_name(old_name)} as {formatter.format_name(new_name)}"


register_constant("same_names", columns="same")
register_constant("all_columns", columns="all")
register_constant("shared_columns", columns="shared")
register_constant("columns_by_position", columns="position")


@register_action("same_columns")
def _build_same_columns(*pairs: tuple[str, str]) -> Options:
    return Options(same_columns=Repeated(pairs))

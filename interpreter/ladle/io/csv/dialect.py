"""How a text file separates and quotes its cells, and the clauses that state it."""

import json
from typing import NamedTuple

from ladle.errors import ErrorCode, LadleError
from ladle_grammar.ast import ReadOptions
from ladle_grammar.ast.formatting import quote_text

STANDARD_QUOTE = '"'
USUAL_SEPARATORS = (",", ";", "\t", "|")
RARE_SEPARATORS = (":", "~", "^", "¦", "\x01", "\x1f")


class Dialect(NamedTuple):
    separator: str = ","  # One character followed by a space means that spaces after the character are skipped.
    quote: str = STANDARD_QUOTE  # "" if no character quotes.
    has_backslash_escapes: bool = False
    allows_inner_quotes: bool = False  # Whether a single quote character in the middle of a quoted value is literal.
    splits_on_spaces: bool = False
    fixed_widths: tuple[int, ...] = ()
    has_quoted_lines: bool = False  # Whether a line that is one quoted value holds the text of a row.
    has_borders: bool = False  # Whether the separators are drawn lines, with padding around them, as in Markdown.

    @property
    def skips_leading_spaces(self) -> bool:
        return self.splits_on_spaces or self.separator[1:] == " "

    @property
    def is_scannable(self) -> bool:
        """Whether an engine can scan a well-formed file of this dialect, once any skipped spaces are removed."""
        has_other_syntax = any(
            (
                self.has_backslash_escapes,
                self.splits_on_spaces,
                self.fixed_widths,
                self.has_quoted_lines,
                self.has_borders,
            )
        )
        has_one_byte = self.separator.isascii() and self.separator[1:] in ("", " ") and self.separator != "  "
        return has_one_byte and self.quote in (STANDARD_QUOTE, "") and not has_other_syntax

    def with_quote(self, quote: str) -> Dialect:
        """Return the dialect that the clause `quoted with` gives for `quote`."""
        return self._replace(quote=quote, allows_inner_quotes=bool(quote))


def format_quote_clause(quote: str) -> str:
    if quote == STANDARD_QUOTE:
        return "quoted with '\"'"
    return f"quoted with {quote_text(quote)}" if quote else "with no quoting"


def has_explicit_separator(options: ReadOptions) -> bool:
    return options.separator is not None or options.split_on_spaces or bool(options.fixed_widths)


def build_dialect(options: ReadOptions, default_separator: str) -> Dialect:
    """Validate the dialect clauses in `options`, and return the dialect that they state."""
    if (options.separator is not None) + options.split_on_spaces + bool(options.fixed_widths) > 1:
        raise LadleError(
            "`separated by` and `with fixed widths` each say where a cell ends, so only one such clause may be given.",
            code=ErrorCode.INVALID_ARGUMENT,
        )
    if 0 in options.fixed_widths:
        raise LadleError("The fixed width 0 is invalid: a width is at least 1.", code=ErrorCode.INVALID_ARGUMENT)
    dialect = Dialect(
        " " if options.split_on_spaces else _parse_separator(options.separator) or default_separator,
        has_backslash_escapes=options.backslash_escapes,
        splits_on_spaces=options.split_on_spaces,
        fixed_widths=options.fixed_widths,
    )
    if options.quote is None:
        return dialect
    if len(options.quote) > 1 or (options.quote and options.quote in f"{dialect.separator} \\\r\n"):
        raise LadleError(
            f"The quote {json.dumps(options.quote, ensure_ascii=False)} is invalid: "
            "it must be one character other than the separator, a space or a backslash.",
            at=options.quote,
            code=ErrorCode.INVALID_ARGUMENT,
        )
    return dialect.with_quote(str(options.quote))


def _parse_separator(option: str | None) -> str | None:
    """Return the separator that the clause `separated by` names, or None if there is no clause."""
    if option is None:
        return None
    if not option or set(option) & set('"\r\n'):
        reason = "it contains a quote or a line break" if option else "it is empty"
        raise LadleError(
            f"The separator {json.dumps(option, ensure_ascii=False)} is invalid: {reason}.",
            'Give one such as ";", "|" or "tab".',
            at=option,
            code=ErrorCode.INVALID_ARGUMENT,
        )
    return "\t" if option.lower() in ("\\t", "tab", "tabs") else str(option)

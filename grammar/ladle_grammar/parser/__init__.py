"""Parses text to AST nodes.

Lark only generates the LALR table (`parse_table`). The lexer (`lexer`) and the backtracking driver (`lalr_driver`) are
Ladle's own, and `ast_builder` applies the semantic actions to the first complete parse.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ladle_grammar.ast import Command, Step
from ladle_grammar.errors import ParseError
from ladle_grammar.parser.ast_builder import build_ast, check_actions, create_nesting_error
from ladle_grammar.parser.lalr_driver import BacktrackingParser, ParserLimitError

type Sentence = Step | Command

MAX_STATEMENT_LENGTH = 500_000


class Statement(NamedTuple):
    """The source text of one sentence or wizard statement."""

    text: str
    line: int  # The 1-based number of its first line.


def split_statements(recipe: str) -> Iterator[Statement]:
    """Yield the statements of `recipe`. An indented line continues the statement above, across comments and blanks."""
    lines = re.split(r"\r\n?|\n", recipe.removeprefix("\ufeff"))
    first_index = last_index = indent = -1
    for index, line in enumerate(lines):
        content = line.lstrip()
        is_continuation = first_index >= 0 and len(line) - len(content) > indent
        is_table_row = is_continuation and re.match(r"#\S", content) and is_inline_table_start(lines[first_index])
        if not content or (content.startswith("#") and not is_table_row):
            continue
        if not is_continuation:
            if first_index >= 0:
                yield Statement("\n".join(lines[first_index : last_index + 1]), first_index + 1)
            first_index, indent = index, len(line) - len(content)
        last_index = index
    if first_index >= 0:
        yield Statement("\n".join(lines[first_index : last_index + 1]), first_index + 1)


def is_inline_table_start(line: str) -> bool:
    """Return whether `line` is the first of a `Create the dataset X:`, below which `#1,red` is a row."""
    return re.fullmatch(r"(?i)\s*create\s[^#]*:\s*(?:#.*)?", line) is not None


def parse_sentence(text: str, diagnoses_errors: bool = True) -> Sentence:
    """Parse one sentence or wizard statement. Raise `ParseError` if `text` is invalid."""
    if len(text) > MAX_STATEMENT_LENGTH:
        raise ParseError(f"This step is too long: a step has at most {MAX_STATEMENT_LENGTH:,} characters.", "Split it.")
    check_actions()
    try:
        parser = BacktrackingParser(text)
    except ParserLimitError:
        raise create_nesting_error() from None
    if parser.actions is None:
        if not diagnoses_errors:
            raise ParseError("This is not a canonical sentence.")
        # Imported on demand: diagnostics load difflib and tomllib, which a valid recipe never needs.
        from ladle_grammar.parser.diagnostics import diagnose_syntax_error

        raise diagnose_syntax_error(parser)
    sentence: Sentence = build_ast(text, parser.actions)
    return sentence

"""Edits of the recipe's text. Each changes one statement, and leaves comments and all other lines as they are."""

from collections.abc import Sequence
from textwrap import dedent, indent
from typing import NamedTuple

from ladle.runtime.step_request import SourceStatement
from ladle_grammar.english.words import find_comments


class EditedText(NamedTuple):
    text: str
    cursor_line: int  # The last line that was written.


def get_last_line(statement: SourceStatement) -> int:
    return (statement.line or 1) + statement.text.count("\n")


def insert_statement(text: str, previous: SourceStatement | None, sentence: str) -> EditedText:
    """Insert `sentence` after the statement `previous` or, if that is None, at the end."""
    lines = text.removesuffix("\n").split("\n") if text else []
    index = get_last_line(previous) if previous else len(lines)
    new_lines = indent(sentence, _get_indentation(previous) if previous else "").split("\n")
    lines[index:index] = new_lines
    return EditedText("\n".join(lines) + "\n", index + len(new_lines))


def replace_statement(text: str, statement: SourceStatement, sentences: Sequence[str]) -> EditedText:
    """Put `sentences` in place of `statement`. Its comments are added back, unless `sentences` has them."""
    new_text = "\n".join(map(dedent, sentences))
    comments = [comment for comment in find_comments(statement.text) if comment not in new_text]
    if comments and "\n" not in statement.text + new_text:
        new_text += f"  {comments[0]}"
    else:
        new_text = "\n".join([*comments, new_text])
    lines, start = text.split("\n"), (statement.line or 1) - 1
    new_lines = indent(new_text, _get_indentation(statement)).split("\n")
    lines[start : get_last_line(statement)] = new_lines
    return EditedText("\n".join(lines), start + len(new_lines))


def _get_indentation(statement: SourceStatement) -> str:
    return statement.text.removesuffix(statement.text.lstrip())

"""What the editor shows in and beside the text: token styles, row counts, notes, and errors with their fixes.

Lines count from 1. Columns count from 0, in UTF-16 code units as JavaScript does.
"""

from typing import Any

from ladle.authoring.token_styles import highlight_sentence
from ladle.dispatch.deferred import parse_or_defer
from ladle.dispatch.suggestions.edits import apply_edit
from ladle.errors import AmbiguousSentenceError, LadleError
from ladle.formatting import format_count
from ladle.runtime.step_request import SourceStatement
from ladle.studio.preview import RecipePreview
from ladle.studio.text_edits import get_last_line
from ladle.suggestions import Edit, EditKind, SuggestionHint
from ladle_grammar.ast import StartWizard
from ladle_grammar.parser import split_statements


def count_code_units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def list_tokens(text: str, first_line: int, last_line: int) -> list[tuple[int, int, int, str]]:
    """Return the line, start column, end column and style of each token from `first_line` to `last_line`."""
    lines = text.split("\n")
    fragments_by_line = {
        number: [("muted", line)]
        for number, line in enumerate(lines[first_line - 1 : last_line], first_line)
        if line.lstrip().startswith("#")
    }
    for statement in split_statements(text):
        if statement.line <= last_line and statement.line + statement.text.count("\n") >= first_line:
            fragments_by_line.update(enumerate(highlight_sentence(statement.text), statement.line))
    tokens = []
    for number, fragments in sorted(fragments_by_line.items()):
        end = 0
        for style, fragment in fragments:
            start, end = end, end + count_code_units(fragment)
            if style:
                tokens.append((number, start, end, style))
    return tokens


def build_annotations(preview: RecipePreview) -> dict[str, Any]:
    """Return the argument of the editor's `setAnnotations`."""
    steps = [
        {
            "firstLine": result.first_line,
            "lastLine": get_last_line(result.statement),
            "count": "" if result.row_count is None else format_count(result.row_count, "row"),
            "reading": result.reading,
            "notes": list(result.notes),
        }
        for result in preview.results
    ]
    statement, error = preview.failed_statement, preview.error
    if not (statement and error):
        return {"steps": steps, "failure": None}
    failure = {
        "lastLine": get_last_line(statement),
        "isQuestion": bool(error.choices) or isinstance(error, AmbiguousSentenceError),
        "errors": [_describe_error(member, statement) for member in (error, *error.others)],
    }
    return {"steps": steps, "failure": failure}


def _describe_error(error: LadleError, statement: SourceStatement) -> dict[str, Any]:
    """Each `fix` is the list of sentences that replace `statement`. The dispatcher has verified them."""
    location, cause, hints = error.place, error.cause, error.hints
    # The error may lie in an applied recipe, or in the canonical reading of `statement`.
    is_in_statement = location is None or (location.source == statement.source and location.text in statement.text)

    def build_fix(edit: Edit) -> list[str] | None:
        return apply_edit(statement.text, edit) if is_in_statement else None

    choices = [{"text": clause, "fix": build_fix(Edit(EditKind.ADD_CLAUSE, clause))} for clause in error.choices]
    if isinstance(error, AmbiguousSentenceError):
        cause, hints = "This can mean several things. Choose one:", ()
        choices = [{"text": sentence, "fix": [sentence]} for sentence in error.sentences]
    if isinstance(parse_or_defer(statement), StartWizard):
        cause, hints = "This step needs its settings.", ("For the wizard, delete this line and click Combine.", *hints)
    if location and location.line and is_in_statement:
        line, start = location.line, count_code_units(location.text[: location.column - 1])
        end = count_code_units(location.text[: location.column - 1 + location.width])
    else:
        line, start, end = statement.line or 1, 0, count_code_units(statement.text.partition("\n")[0])
        cause = f"{location}: {cause}" if location and location.source != statement.source else cause
    return {
        "line": line,
        "start": start,
        "end": end,
        "cause": cause,
        "hints": [
            {"text": str(hint), "fix": build_fix(hint.edit) if isinstance(hint, SuggestionHint) else None}
            for hint in hints
        ],
        "choices": [choice for choice in choices if choice["fix"]],
    }

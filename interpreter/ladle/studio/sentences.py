"""Writes the sentence for each action of the page."""

import re
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from ladle.errors import ErrorCode, LadleError
from ladle.runtime.step_request import SourceStatement
from ladle.storage.records import Version
from ladle.studio.grid_data import GridColumn
from ladle.studio.preview import RecipePreview, parse_record
from ladle.studio.text_edits import EditedText, insert_statement, replace_statement
from ladle.user_paths import make_relative_path
from ladle_grammar import ast
from ladle_grammar.ast.fields import TypeName
from ladle_grammar.formatter.expressions import SourceFormatter, quote_text
from ladle_grammar.formatter.statements import format_step

TYPE_NAMES: list[str] = get_args(TypeName.__value__)[1].examples
TEXT_COMPARISONS = ("is", "is not", "contains", "starts with", "ends with")
ORDER_COMPARISONS = ("is", "is not", ">", ">=", "<", "<=")
MISSING_TESTS = ("is missing", "is not missing")
_NUMBER_PATTERN = re.compile(r"[-+]?[$€£¥]?(?:\d+|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d+)?%?")


def format_load(path: Path, directory: Path) -> str:
    return format_step(ast.Load((make_relative_path(path, directory),)))


def format_filter(column: GridColumn, comparison: str, value: str) -> str:
    """Return the step that keeps the rows whose `column` satisfies `comparison` with the typed `value`."""
    operand = "" if comparison in MISSING_TESTS else f" {_format_literal(column, value)}"
    sentence = f"Keep the rows where {SourceFormatter().format_name(column.name)} {comparison}{operand}"
    return format_step(SourceStatement(sentence, "filter").parse_step())


def _format_literal(column: GridColumn, value: str) -> str:
    literal = value.strip()
    if not value:
        raise LadleError('Type a value, or choose "is missing".', code=ErrorCode.INVALID_ARGUMENT)
    if column.is_number and not _NUMBER_PATTERN.fullmatch(literal):
        raise LadleError("Type a number, such as 1250.50.", code=ErrorCode.INVALID_ARGUMENT)
    if column.type == "boolean" and literal.lower() not in ("true", "false", "yes", "no"):
        raise LadleError("Type true or false.", code=ErrorCode.INVALID_ARGUMENT)
    return literal if column.is_number or column.type == "boolean" else quote_text(value)


def build_ref(preview: RecipePreview, version: Version) -> ast.DatasetRef:
    """Return the reference to `version` at the end of the recipe: if possible the name alone, which follows edits."""
    is_latest = False
    for record in preview.list_records():
        if record.output and record.output.name == version.name:
            is_latest = record.output == version
        elif record.renamed_from == version.name:
            is_latest = False
    return ast.DatasetRef(version.name, None if is_latest else version.number)


def format_selection(preview: RecipePreview, cursor_line: int) -> str:
    """Return the line that makes the data at `cursor_line` current at the end of the recipe. It is empty if that is."""
    version = (preview.list_results(cursor_line) or preview.results[:1])[-1].version
    if version is None or version == preview.results[-1].version:
        return ""
    return format_step(ast.Use(build_ref(preview, version))) + "\n"


def insert_step(preview: RecipePreview, cursor_line: int | None, sentence: str) -> EditedText:
    """Insert `sentence` after the last valid step up to `cursor_line`, before any saves and commands that follow it."""
    results = preview.list_results(cursor_line) or preview.results[:1]
    previous = next((result.statement for result in reversed(results) if result.row_count is not None), None)
    return insert_statement(preview.text, previous, sentence)


def append_step(preview: RecipePreview, sentence: str) -> EditedText:
    """Insert `sentence` at the end of the recipe or, if a statement failed, after the last valid one."""
    previous = preview.results[-1].statement if preview.error and preview.results else None
    return insert_statement(preview.text, previous, sentence)


def rename_dataset(preview: RecipePreview, step_number: int, version: Version, new_name: str) -> EditedText:
    """Change the name in the step that created the dataset or, if a later statement uses the name, add a step."""
    result = preview.find_step_result(step_number)
    step = parse_record(preview.list_records()[step_number - 1])
    later_lines = preview.text.split("\n")[result.first_line + result.statement.text.count("\n") :]
    is_mentioned = version.name.casefold() in "\n".join(later_lines).casefold()
    if version.number == 1 and result.is_one_step and not is_mentioned and step.naming is not ast.Naming.NONE:
        return replace_statement(preview.text, result.statement, [format_step(replace(step, name=new_name))])
    return append_step(preview, format_step(ast.RenameDataset(ast.DatasetRef(version.name), new_name)))

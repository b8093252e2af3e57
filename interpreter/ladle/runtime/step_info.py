"""Helpers that describe a step without executing it: the default name of a load, and the size of a result."""

import re
from pathlib import PurePath

from ladle.formatting import format_count
from ladle.storage.records import Result
from ladle_grammar import ast

# Not a `type` alias, since `isinstance` and `singledispatch` need the union itself.
AnyLoad = ast.Load | ast.LoadFromDatabase | ast.LoadFrame


def get_default_name(step: AnyLoad) -> str:
    """Return the dataset name for a load that gives none: its frame, table, sheet, file stem or directory."""
    if isinstance(step, ast.LoadFrame):
        return step.frame
    if isinstance(step, ast.LoadFromDatabase):
        return step.table or "Query"
    if step.table:
        return step.table
    if len(step.sheets) == 1 and (sheet := re.sub(r"[*?]", "", step.sheets[0]).strip()):
        return sheet if re.search(r"[*?]", step.sheets[0]) else step.sheets[0]
    path = PurePath(re.sub(r"(?i)\.zip(?=/)", "", step.paths[0]))
    stem = PurePath(path.name.removesuffix(".gz")).stem
    if re.search(r"[*?{]", stem):  # Remove wildcards and placeholders.
        stem = re.sub(r"[*?]|\{.*?\}", "", stem).strip(" _-.")
    literal_directories = (part for part in reversed(path.parent.parts) if re.fullmatch(r"[^*?{/\\.]+", part))
    return stem.strip() or next(literal_directories, "Files")


def format_table_size(result: Result) -> str:
    return f"{format_count(result.row_count, 'row')}, {format_count(len(result.schema), 'column')}"

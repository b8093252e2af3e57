"""`Save` to a workbook: its sheets, their names and their titles."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ladle.engines.base import Engine
from ladle.errors import ErrorCode, LadleError
from ladle.io.excel.cells import MAX_CELL_LENGTH
from ladle.io.excel.writer import Sheet, write_workbook
from ladle.io.partitioned_output import (
    MISSING_NAME,
    OutputPartition,
    deduplicate_names,
    describe_renames,
    partition_by_keys,
    sanitize_sheet_name,
)
from ladle.notes import Note, NoteKind
from ladle.plan.names import find_name, make_unknown_name_error, require_name
from ladle_grammar.ast import Save


class WorkbookTarget(NamedTuple):
    path: Path  # For `Save.sheet`, the file starts with the workbook's present content, if there is any.
    label: str


def save_workbook(
    step: Save,
    partitions: dict[str, OutputPartition],
    target: WorkbookTarget,
    variables: Mapping[str, str],
    engine: Engine,
) -> list[Note]:
    """Write one sheet per dataset, or per dataset and `with a sheet for each` key, and return notes."""
    sheets: list[tuple[tuple[str | None, ...], Sheet]] = []  # Each with the parts of its name.
    for name, dataset in partitions.items():
        keys = [require_name("column", key, dataset.plan.schema) for key in step.sheet_for_each]
        values = {**variables, **dict(zip(step.file_for_each, dataset.key_values, strict=True))}
        if keys and dataset.row_count:
            prefix = (name,) if len(partitions) > 1 else ()
            for partition in partition_by_keys(engine, dataset.plan, keys):
                title = _fill_title(step.title, values | dict(zip(keys, partition.key_values, strict=True)))
                rows = partition._replace(presentation=dataset.presentation)
                sheets.append((prefix + partition.key_values, Sheet(rows, title)))
        else:
            sheets.append(((name,), Sheet(dataset, _fill_title(step.title, values | dict.fromkeys(keys)))))
    if step.sheet is not None:
        return _save_one_sheet(step.sheet, sheets[0][1], target, engine)
    requested_names = [" ".join(value or MISSING_NAME for value in name_parts) for name_parts, _ in sheets]
    names = deduplicate_names(requested_names, sanitize_sheet_name)
    renamed = {
        name: name_parts
        for name, requested_name, (name_parts, _) in zip(names, requested_names, sheets, strict=True)
        if name != requested_name or None in name_parts
    }
    notes = write_workbook(engine, {name: sheet for name, (_, sheet) in zip(names, sheets, strict=True)}, target.path)
    return [*describe_renames("sheet", renamed), *notes]


def _save_one_sheet(name: str, sheet: Sheet, target: WorkbookTarget, engine: Engine) -> list[Note]:
    from ladle.io.excel.sheet_update import save_sheet  # An ordinary save needs no XML parser.

    if sanitize_sheet_name(name) != name.strip():
        raise LadleError(
            f'The sheet name "{name}" is invalid: it takes up to 31 characters, and none of [ ] : * ? / \\.',
            f'For example: "{sanitize_sheet_name(name)}"',
            code=ErrorCode.INVALID_ARGUMENT,
            at=name,
        )
    if target.path.stat().st_size:
        return save_sheet(engine, str(name), sheet, target.path, target.label)
    if not target.label.lower().endswith(".xlsx"):
        cause = f"There is no workbook {target.label}."
        raise LadleError(cause, "For a new workbook, end the name in .xlsx.", code=ErrorCode.FILE_NOT_FOUND)
    notes = write_workbook(engine, {str(name): sheet}, target.path)
    return [Note(NoteKind.OUTPUT, f"There was no {target.label}, so this is a new workbook."), *notes]


def _fill_title(title: str | None, values: Mapping[str, str | None]) -> str | None:
    """Replace each `{Name}` in `title` with the value of that variable or `for each` key."""

    def get_value(placeholder: re.Match[str]) -> str:
        if (name := find_name(placeholder[1], values)) is None:
            hint = "In a title, braces hold a variable, or a column named after `for each`."
            error = make_unknown_name_error("variable", placeholder[1], list(values), hint)
            error.at = title
            raise error
        return values[name] or ""

    text = title and re.sub(r"\{([^{}]+)\}", get_value, title)
    if text and len(text.encode("utf-16-le")) // 2 > MAX_CELL_LENGTH:
        cause = f"The title is too long: a cell holds {MAX_CELL_LENGTH:,} characters."
        raise LadleError(cause, code=ErrorCode.LIMIT_EXCEEDED)
    return text

"""`Save` to files: the output paths, their format, and the rows that go into each."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ladle.engines.base import Engine
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_list
from ladle.io.csv.writer import add_byte_order_mark, compress_file, prepare_csv_columns, write_csv_plan
from ladle.io.partitioned_output import (
    OutputPartition,
    deduplicate_names,
    describe_renames,
    partition_by_keys,
    sanitize_file_name,
)
from ladle.notes import Note, NoteKind
from ladle.plan.names import find_name, quote_identifier, require_name
from ladle.plan.operators import MaterializedTable, Project
from ladle.plan.presentation import Presentation
from ladle.system_errors import add_file_name_to_errors, translate_rust_os_errors
from ladle.user_paths import normalize_user_path
from ladle_grammar.ast import Save

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".txt": "\t", ".psv": "|"}
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_URL = re.compile(r"[A-Za-z][A-Za-z0-9]+://")


class _FileFormat(NamedTuple):
    suffix: str
    extension: str  # As typed, including any `.gz`.
    is_gzipped: bool


def save_files(
    step: Save,
    path: str,
    tables: dict[str, MaterializedTable],
    directory: Path,
    engine: Engine,
    stage: Callable[[Path], Path],
    presentations: Mapping[str, Presentation] | None = None,
    variables: Mapping[str, str] | None = None,
) -> list[Note]:
    """Write the output files of `step`, and return notes.

    `path` is relative to `directory`. `stage` maps each final path to the temporary path to write until the run
    commits. Only a workbook uses `presentations`, by dataset name, and the text of `variables`, for its title.
    """
    if _URL.match(path):
        raise LadleError(
            "Save writes to files, not to web addresses.",
            "Save a file, and then upload it.",
            code=ErrorCode.UNSUPPORTED,
            at=step.path,
        )
    file_format = _detect_format(path, step)
    _check_options(step, file_format, len(tables))
    files, notes = _partition_into_files(step, normalize_user_path(path), file_format, tables, engine)
    if file_format.suffix in _SEPARATORS:
        (table,) = tables.values()
        columns, escaping_notes = prepare_csv_columns(engine, table, should_escape_formulas=not step.unguarded)
        notes += escaping_notes
    for name, partitions in files.items():
        target = stage(directory / name)
        plan = next(iter(partitions.values())).plan
        with add_file_name_to_errors(name), translate_rust_os_errors():
            if file_format.suffix in _SEPARATORS:
                separator = step.separator or _SEPARATORS[file_format.suffix]
                write_csv_plan(engine, Project(plan, columns), target, separator)
                if step.for_excel:
                    add_byte_order_mark(target, engine.temp_directory)
            elif file_format.suffix in _JSON_SUFFIXES:
                from ladle.io.json.writer import write_json

                write_json(engine, plan, target, as_lines=file_format.suffix != ".json")
            elif file_format.suffix == ".parquet":
                from ladle.io.parquet import write_parquet

                write_parquet(engine, plan, target)
            else:
                from ladle.io.workbook_saver import WorkbookTarget, save_workbook  # Slow to import.

                for dataset_name, presentation in (presentations or {}).items():
                    if dataset_name in partitions:
                        partitions[dataset_name] = partitions[dataset_name]._replace(presentation=presentation)
                notes += save_workbook(step, partitions, WorkbookTarget(target, name), variables or {}, engine)
            if file_format.is_gzipped:
                compress_file(target, engine.temp_directory)
    return list(dict.fromkeys(notes))


def _detect_format(path: str, step: Save) -> _FileFormat:
    """Return the format that the extension of `path` selects."""
    match = re.search(r"(?i)(\.[a-z0-9]+)(\.gz)?$", path)
    suffix, is_gzipped = (match[1].lower(), bool(match[2])) if match else ("", False)
    is_text = suffix in _SEPARATORS or suffix in _JSON_SUFFIXES
    if match and (is_text or (suffix in (".xlsx", ".parquet") and not is_gzipped)):
        return _FileFormat(suffix, match[0], is_gzipped)
    if match and suffix == ".xlsm" and step.sheet is not None and not is_gzipped:  # Its macros stay as they are.
        return _FileFormat(".xlsx", match[0], is_gzipped)
    if suffix in _DATABASE_SUFFIXES:
        hint = f"For a database, type: Save to the table sales in the database {path}"
    elif suffix in (".xls", ".xlsm", ".xlsb", ".ods", ".xlsx"):
        hint = "For a workbook, end the name in .xlsx."
    elif match and step.separator and suffix != ".parquet":  # Any other extension, such as .dat.
        return _FileFormat(".txt", match[0], is_gzipped or suffix == ".gz")
    else:
        hint = (
            "End the name in .csv, .tsv, .txt, .xlsx, .parquet, .json or .jsonl; text formats also take .gz after that."
        )
    cause = f"Ladle cannot save {match[0]} files." if match else f"The name {path} does not say which format to save."
    raise LadleError(cause, hint, code=ErrorCode.UNSUPPORTED, at=step.path)


def _check_options(step: Save, file_format: _FileFormat, dataset_count: int) -> None:
    """Reject the clauses of `step` that `file_format` does not support."""
    if step.sheet is not None and (dataset_count > 1 or step.sheet_for_each):
        raise LadleError(
            f"The sheet {step.sheet} holds one table.",
            "Save each dataset to its sheet in a step of its own, without `with a sheet for each`.",
            code=ErrorCode.INVALID_ARGUMENT,
            at=step.sheet,
        )
    if file_format.suffix != ".xlsx":
        if step.sheet is not None or step.title is not None:
            raise LadleError(
                f"A {file_format.suffix} file has no {'title' if step.sheet is None else 'sheets'}.",
                "End the name in .xlsx.",
                code=ErrorCode.INVALID_ARGUMENT,
                at=step.path,
            )
        if dataset_count > 1:
            raise LadleError(
                f"A {file_format.suffix} file holds one dataset.",
                "Save each dataset in a step of its own, or end the name in .xlsx for a sheet each.",
                code=ErrorCode.INVALID_ARGUMENT,
                at=step.path,
            )
        if step.sheet_for_each:
            key = step.sheet_for_each[0]
            example = f'Save as "{{{key}}}{file_format.extension}" for each {quote_identifier(key)}'
            raise LadleError(
                f"A {file_format.suffix} file has no sheets.",
                f"End the name in .xlsx, or type: {example}",
                code=ErrorCode.INVALID_ARGUMENT,
                at=step.path,
            )
    if step.for_excel and file_format.suffix not in (*_SEPARATORS, ".xlsx"):
        raise LadleError(
            f"`for Excel` does not apply to a {file_format.suffix} file.",
            "End the name in .csv or .xlsx, or leave out `for Excel`.",
            code=ErrorCode.INVALID_ARGUMENT,
            at=step.path,
        )
    if step.separator is None:
        return
    if file_format.suffix not in _SEPARATORS:
        raise LadleError(
            f"A {file_format.suffix} file has no separator.",
            "Leave out `separated by`.",
            code=ErrorCode.INVALID_ARGUMENT,
            at=step.separator,
        )
    if len(step.separator.encode()) != 1 or step.separator in '"\r\n':
        raise LadleError(
            f'The separator "{step.separator}" is invalid: use one ASCII character, not a quote or line break.',
            'For example: separated by ";"',
            code=ErrorCode.INVALID_ARGUMENT,
            at=step.separator,
        )


def _partition_into_files(
    step: Save, path: str, file_format: _FileFormat, tables: dict[str, MaterializedTable], engine: Engine
) -> tuple[dict[str, dict[str, OutputPartition]], list[Note]]:
    """Return each output path's partitions by dataset name, and notes on the paths that were sanitized."""
    stem = path.removesuffix(file_format.extension)
    key_indexes = _resolve_placeholders(step, stem, file_format)
    if not step.file_for_each:
        return {path: {name: OutputPartition((), table, table.row_count) for name, table in tables.items()}}, []
    partitions: dict[tuple[str | None, ...], dict[str, OutputPartition]] = {}
    for name, table in tables.items():
        keys = [require_name("column", key, table.schema) for key in step.file_for_each]
        for partition in partition_by_keys(engine, table, keys):
            partitions.setdefault(partition.key_values, {})[name] = partition
    if not partitions:
        return {}, [Note(NoteKind.OUTPUT, "There are no rows, so no file was written.")]

    def fill_placeholders(values: Sequence[str | None]) -> str:
        return _PLACEHOLDER.sub(lambda match: values[key_indexes[match[1]]] or "", stem)

    stems = [fill_placeholders([sanitize_file_name(value) for value in values]) for values in partitions]
    names = deduplicate_names(stems, lambda name, counter_suffix: name + counter_suffix + file_format.extension)
    renamed = {
        name: values
        for name, values in zip(names, partitions, strict=True)
        if name != fill_placeholders(values) + file_format.extension
    }
    return dict(zip(names, partitions.values(), strict=True)), describe_renames("file", renamed)


def _resolve_placeholders(step: Save, stem: str, file_format: _FileFormat) -> dict[str, int]:
    """Map each `{placeholder}` in `stem` to the index of its `for each` key. Every key must be used."""
    keys = list(step.file_for_each)
    key_indexes = {}
    for placeholder in _PLACEHOLDER.findall(stem):
        key = find_name(placeholder, keys) or find_name(placeholder.strip().removeprefix("[").removesuffix("]"), keys)
        if key is None:
            suggested_keys = format_list(map(quote_identifier, [*keys, placeholder]))
            raise LadleError(
                f"{{{placeholder}}} is neither a variable nor a column named after `for each`.",
                f"For a file for each value of a column, add: for each {suggested_keys}",
                code=ErrorCode.INVALID_PATH,
                at=step.path,
            )
        key_indexes[placeholder] = keys.index(key)
    if unused := [key for index, key in enumerate(keys) if index not in key_indexes.values()]:
        placeholders = format_list(f"{{{key}}}" for key in unused)
        example = stem + "".join(f"_{{{key}}}" for key in unused) + file_format.extension
        workbook_hints = [f"For one workbook, type: with a sheet for each {format_list(map(quote_identifier, keys))}"]
        raise LadleError(
            f"The file name must have {placeholders} in it, so that each group has its own.",
            f'For example: "{example}"',
            *(workbook_hints if file_format.suffix == ".xlsx" else []),
            code=ErrorCode.INVALID_PATH,
            at=step.path,
        )
    return key_indexes

"""The source rows of a value, with their file, sheet and line."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

import polars as pl

from ladle.engines.table_sources import make_table
from ladle.io.row_origins import find_lines
from ladle.lineage.answers import Source
from ladle.lineage.row_selection import sample_rows, select_rows
from ladle.plan.casting import cast_to
from ladle.plan.expressions import Column, Expr, make_null
from ladle.plan.names import make_unique_name
from ladle.plan.operators import MaterializedTable, PositionalJoin, PositionalJoinInput, Project, UnionAll
from ladle.plan.row_origin import RowOrigin
from ladle.plan.type_promotion import find_common_type
from ladle.plan.types import COUNT, TEXT, DataType, Schema
from ladle.plan.value_formatting import format_as_text
from ladle.rendering.display_table import DisplayColumn
from ladle.runtime.paths import has_glob
from ladle.runtime.session import Session
from ladle.storage.records import Result, StepRecord, Version
from ladle.user_paths import make_relative_path

_LOCATION_SCHEMA = {"File": TEXT, "Sheet": TEXT, "Line": COUNT}


class SourceRows(NamedTuple):
    """Rows of a dataset that no step derived from another."""

    version: Version
    record: StepRecord | None  # The step that loaded or generated it, unless its run has been forgotten.
    rows: pl.DataFrame  # As in a `CellSet`.
    supplies_value: bool


def describe_source(session: Session, source: SourceRows) -> Source:
    """Fetch the first rows of `source`, after their locations."""
    sample = sample_rows(session, source.version, source.rows["row"])
    first_rows = source.rows.head(len(sample.table.row_numbers or ()))
    locations = _locate_rows(session, source, first_rows["row"])
    has_lines = not locations["Line"].has_nulls()
    if (source.rows["count"] > 1).any():
        locations = locations.with_columns(first_rows["count"].alias("Times counted"))
    columns = [
        DisplayColumn(values.name, values.cast(pl.String).to_list(), is_number=values.dtype.is_integer())
        for values in locations
        if values.count()
    ]
    row_numbers = None if has_lines else sample.table.row_numbers
    table = sample.table._replace(columns=[*columns, *sample.table.columns], row_numbers=row_numbers)
    return Source(sample._replace(table=table), source.supplies_value, has_lines)


def build_source_table(session: Session, sources: Sequence[SourceRows]) -> MaterializedTable:
    """Stack all rows of `sources` after their locations, each as many times as it counts."""
    engine = session.engine
    tables = [session.get_table(source.version) for source in sources]
    indexes = [source.rows.select(pl.col("row").repeat_by("count").explode()).to_series() for source in sources]
    locations = [_locate_rows(session, source, rows) for source, rows in zip(sources, indexes, strict=True)]
    has_sheets = any(frame["Sheet"].count() for frame in locations)
    location_schema = {name: type_ for name, type_ in _LOCATION_SCHEMA.items() if has_sheets or name != "Sheet"}
    schema = _merge_schemas([table.schema for table in tables])
    used_names = {*schema, *location_schema}
    output_names = {name: make_unique_name(name, used_names) if name in location_schema else name for name in schema}
    parts = []
    for table, rows, frame in zip(tables, indexes, locations, strict=True):
        columns = {output_names[name]: _align_column(name, table.schema, type_) for name, type_ in schema.items()}
        values = engine.materialize(Project(select_rows(table, rows, list(table.schema)), columns))
        sides = (make_table(location_schema, frame.select(list(location_schema))), values)
        inputs = tuple(PositionalJoinInput(side, {name: name for name in side.schema}) for side in sides)
        parts.append(PositionalJoin(inputs, len(rows)))
    if not parts:
        return make_table(location_schema, pl.DataFrame(schema={"File": pl.String, "Line": pl.Int64}))
    return engine.materialize(UnionAll(tuple(parts)))


def _merge_schemas(schemas: Sequence[Schema]) -> Schema:
    """Return every column of `schemas`. Where types differ, use an exact common type, or else text."""
    types: dict[str, list[DataType]] = {}
    for schema in schemas:
        for name, type_ in schema.items():
            types.setdefault(name, []).append(type_)
    common_types = {name: find_common_type(column_types) for name, column_types in types.items()}
    return {
        name: type_ if type_.is_exact or set(types[name]) == {type_} else TEXT for name, type_ in common_types.items()
    }


def _align_column(name: str, schema: Schema, type_: DataType) -> Expr:
    if name not in schema:
        return make_null(type_)
    column = Column(name, schema[name])
    return format_as_text(column) if type_ == TEXT else cast_to(column, type_)


def _locate_rows(session: Session, source: SourceRows, row_indexes: pl.Series) -> pl.DataFrame:
    """Return the columns of `_LOCATION_SCHEMA` for the ascending `row_indexes`, with null for what is not known."""
    paths = _list_loaded_paths(session, source.record) if source.record else []
    result = session.results.describe(source.version)
    paths_by_name: dict[str, list[str]] = {}
    for path in sorted(paths, key=len):
        paths_by_name.setdefault(PurePath(path).name, []).append(path)
    frames, start = [], 0
    for origin in result.origins or [_infer_origin(result, paths)]:
        first_index, end_index = row_indexes.search_sorted(pl.Series([start, start + origin.row_count]))
        if end_index > first_index:
            candidates = paths_by_name.get(PurePath(origin.file).name, [])
            path = next((path for path in candidates if f"/{path}".endswith(f"/{origin.file}")), origin.file)
            if len(paths) == 1 and paths[0].lower().endswith(".zip") and result.origins:
                path = f"{paths[0]}/{origin.file}"
            lines = find_lines(origin, row_indexes[first_index:end_index] - start)
            frames.append(
                pl.select(File=pl.lit(path or None, pl.String), Sheet=pl.lit(origin.sheet, pl.String), Line=lines)
            )
        start += origin.row_count
    return pl.concat(frames)


def _infer_origin(result: Result, paths: Sequence[str]) -> RowOrigin:
    """Return what is certain about a table with no recorded origins, such as one of format 1."""
    if len(paths) != 1:
        return RowOrigin("", result.row_count)
    first_line = result.csv_dialect.skip_lines + 1 if result.csv_dialect else None  # It is the file, a row to a line.
    return RowOrigin(paths[0], result.row_count, first_line)


def _list_loaded_paths(session: Session, record: StepRecord) -> list[str]:
    """Return the files that `record` loaded: as its sentence names them or, for a pattern, from its directory."""
    if len(record.paths) == len(record.loaded_files) and not has_glob(record.paths):
        return [path.replace("\\", "/") for path in record.paths]
    workspace = session.workspace
    directory = workspace.from_stored_path(record.directory)
    return [make_relative_path(workspace.from_stored_path(file.path), directory) for file in record.loaded_files]

"""The JSON and JSON Lines writer: one object per row, with every digit of each number."""

import json
from pathlib import Path

import polars as pl

from ladle.engines.base import Engine
from ladle.engines.dtypes import select_column
from ladle.io.dtype_mapping import encode_as_json
from ladle.plan.expressions import make_column_refs
from ladle.plan.operators import Plan, Project
from ladle.plan.types import DataType, TypeKind
from ladle.plan.value_formatting import format_as_text

_ARRAY_SEPARATOR = ",\n"


def write_json(engine: Engine, plan: Plan, path: Path, as_lines: bool) -> None:
    """Write the rows of `plan` to `path`: one object per line if `as_lines`, and otherwise an array of objects."""
    text_plan = Project(plan, {name: format_as_text(value) for name, value in make_column_refs(plan.schema).items()})
    tokens: list[pl.Expr] = []
    for name, type_ in plan.schema.items():
        key = ("," if tokens else "{") + json.dumps(name, ensure_ascii=False) + ":"
        tokens += [pl.lit(key), _to_json_literal(select_column(name), type_).fill_null("null")]
    objects = pl.concat_str(*tokens, pl.lit("}"))
    row_terminator = "\n" if as_lines else _ARRAY_SEPARATOR
    with path.open("wb", buffering=0) as file:
        file.write(b"" if as_lines else b"[\n")
        for batch in engine.iter_batches(text_plan):
            rows = batch.lazy().select(objects)
            rows.sink_csv(file, include_header=False, quote_style="never", line_terminator=row_terminator)
    if not as_lines:
        with path.open("r+b") as ending:  # Overwrite the comma after the last row.
            ending.seek(max(len("["), path.stat().st_size - len(_ARRAY_SEPARATOR)))
            ending.write(b"\n]\n")


def _to_json_literal(text: pl.Expr, type_: DataType) -> pl.Expr:
    if type_.kind in (TypeKind.INTEGER, TypeKind.DECIMAL, TypeKind.BOOLEAN):
        return text
    if type_.kind is TypeKind.FLOAT:
        return text.replace({"inf": '"inf"', "-inf": '"-inf"'})  # JSON has no literal for infinity.
    if type_.has_date or type_.kind is TypeKind.TIME:
        return pl.concat_str(pl.lit('"'), text, pl.lit('"'))
    return encode_as_json(text)

"""Checksums: hashes of single columns, which verify a table that is too large to fingerprint after every step.

A checksum depends only on the column's values and their order: not on the engine, the batches or the hash functions of
Polars. Checksums are stored, so their definition must never change.
"""

from collections.abc import Collection

import polars as pl
from xxhash import xxh3_64

from ladle.engines.base import Engine
from ladle.engines.dtypes import to_polars_dtype
from ladle.plan.csv_table import CsvTable
from ladle.plan.expressions import Column
from ladle.plan.operators import MaterializedTable, Project, Slice, select_columns

_POSITION_MULTIPLIER = 0x9E3779B97F4A7C15
_MIX_MULTIPLIER = 0xBF58476D1CE4E5B9
_NULL_WORD = 0x94D049BB133111EB
_IGNORED_FLOAT_BITS = 22  # Leaves nine decimal digits, as in a fingerprint.
_POSITION = "position"  # The other columns are labelled with numbers.
_SEPARATOR = "\x1f"
_SAMPLE_ROW_COUNT = 1000


def compute_checksums(engine: Engine, table: MaterializedTable, column_names: Collection[str]) -> dict[str, str]:
    """Return the checksum of each of the columns `column_names` of `table`."""
    if not column_names:
        return {}
    columns = {str(index): Column(name, table.schema[name]) for index, name in enumerate(column_names)}
    plan = Project(table, dict(columns))
    text_digests = {label: xxh3_64() for label in columns}
    words = dict.fromkeys(columns, 0)
    row_count = 0
    # The texts of a batch are joined in memory, so only other values can be reduced in batches of any size.
    has_text = any(to_polars_dtype(column.type) == pl.String for column in columns.values())
    for batch in map(pl.DataFrame.lazy, engine.iter_batches(plan)) if has_text else engine.iter_lazy_batches(plan):
        query = _reduce_batch(batch, row_count)
        reductions = query.collect(engine="in-memory" if has_text else "streaming").row(0, named=True)
        batch_row_count = reductions.pop(_POSITION)
        for label, value in reductions.items() if batch_row_count else ():
            if isinstance(value, bytes):
                text_digests[label].update(value)
                text_digests[label].update(_SEPARATOR.encode())
            else:
                words[label] ^= value
        row_count += batch_row_count
    return {column.name: f"{text_digests[label].intdigest() ^ words[label]:016x}" for label, column in columns.items()}


def compute_sample_checksums(engine: Engine, table: MaterializedTable, column_names: Collection[str]) -> dict[str, str]:
    """Return the checksums of `column_names` over the first rows of `table`, without parsing its other rows."""
    sample = engine.materialize(Slice(select_columns(table, list(column_names)), 0, _SAMPLE_ROW_COUNT))
    return compute_checksums(engine, sample, column_names)


def choose_sample_columns(csv_table: CsvTable) -> list[str]:
    """Return one column for each combination of type and cell format, since those determine how a cell is parsed."""
    columns = zip(csv_table.file_schema.items(), csv_table.dialect.cell_formats, strict=True)
    return list({(type_.kind, cell_format): name for (name, type_), cell_format in columns}.values())


def _reduce_batch(batch: pl.LazyFrame, first_row_index: int) -> pl.LazyFrame:
    """Reduce text to its joined bytes, and other values to the XOR of their 64-bit words mixed with their positions.

    The row count is in the column `_POSITION`.
    """
    offset = (pl.col(_POSITION).cast(pl.UInt64) + _make_word(first_row_index)) * _make_word(_POSITION_MULTIPLIER)
    mixed_words: list[pl.Expr] = []
    reductions = [pl.len().alias(_POSITION)]
    for label, dtype in batch.collect_schema().items():
        column = pl.col(label)
        if dtype == pl.String:
            reductions.append(column.fill_null("").str.join(_SEPARATOR).cast(pl.Binary))
        else:
            word = _convert_to_word(column, dtype).fill_null(_make_word(_NULL_WORD))
            mixed_words.append(((word + offset) * _make_word(_MIX_MULTIPLIER)).alias(label))
            reductions.append((column.xor(column // _make_word(2**32)) * _make_word(_MIX_MULTIPLIER)).bitwise_xor())
    return batch.with_row_index(_POSITION).with_columns(mixed_words).select(reductions)


def _convert_to_word(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.Float64:
        bits = pl.when(column == 0).then(0.0).otherwise(column).reinterpret(dtype=pl.UInt64)  # -0.0 equals 0.0.
        return (bits + _make_word(2 ** (_IGNORED_FLOAT_BITS - 1))) // _make_word(2**_IGNORED_FLOAT_BITS)
    return column.to_physical().cast(pl.UInt64, wrap_numerical=True)


def _make_word(value: int) -> pl.Expr:
    return pl.lit(value, pl.UInt64)

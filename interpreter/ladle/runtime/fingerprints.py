"""Fingerprints: hashes of a table's values that are the same for every engine and every library version."""

from xxhash import xxh3_128

from ladle.engines.base import Engine
from ladle.plan.expressions import Column, Expr
from ladle.plan.operators import MaterializedTable, Project
from ladle.plan.types import TypeKind
from ladle.plan.value_formatting import format_as_text, has_plain_text_format

_INPUT_FLOAT_DIGITS = 17
_COMPUTED_FLOAT_DIGITS = 9  # Fewer, since engines sum floats in different orders.


def compute_fingerprint(engine: Engine, table: MaterializedTable, is_input: bool, is_small: bool) -> str:
    """Hash the column names and types of `table`, then its rows as quoted CSV with each value formatted as saved.

    `is_input` selects how many significant digits of a float count. With `is_small`, the rows are read in one batch.
    """
    columns: dict[str, Expr] = {}
    for index, (name, data_type) in enumerate(table.schema.items()):
        column = Column(name, data_type)
        columns[str(index)] = column if has_plain_text_format(data_type) else format_as_text(column)
    digest = xxh3_128("\0".join(f"{name}\0{data_type}" for name, data_type in table.schema.items()).encode())
    plan = Project(table, columns)
    has_floats = any(data_type.kind is TypeKind.FLOAT for data_type in table.schema.values())
    float_digits = _INPUT_FLOAT_DIGITS if is_input else _COMPUTED_FLOAT_DIGITS
    batches = [engine.collect(plan)] if is_small else engine.iter_batches(plan)
    for batch in batches:
        text = batch.write_csv(
            include_header=False,
            quote_style="non_numeric",
            datetime_format="%Y-%m-%d %H:%M:%S%.6f",
            time_format="%H:%M:%S%.6f",
            float_scientific=has_floats or None,
            float_precision=float_digits - 1 if has_floats else None,
        )
        digest.update(text.encode())
    return digest.hexdigest()

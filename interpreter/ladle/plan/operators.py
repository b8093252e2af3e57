"""The logical operators that every sentence compiles to. Each defines its schema and its row order without data."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ladle.file_content import FileContent, ensure_path
from ladle.plan.expressions import AggregateCall, Expr, make_column_refs
from ladle.plan.table_source import TableSource
from ladle.plan.types import TEXT, Schema


class _Operator(Struct, frozen=True, dict=True, eq=False):
    pass


class MaterializedTable(_Operator, frozen=True):
    """Rows that are already computed and counted. `source` may have more columns than `schema`.

    Every engine accepts the sources in `ladle.engines.table_sources`, and also has sources of its own.
    """

    schema: Schema
    row_count: int
    source: TableSource


class SourceScan(_Operator, frozen=True):
    """The rows of a source whose row count is unknown. Engines use it for their intermediate results."""

    schema: Schema
    source: TableSource


class CsvScan(_Operator, frozen=True):
    """The rows of a well-formed UTF-8 file after its first `skip_lines` lines, as text. An empty cell is null.

    A short row or a blank line is padded with nulls. A long row is malformed if all columns are read.
    """

    content: FileContent
    names: tuple[str, ...]
    separator: str
    skip_lines: int
    has_quotes: bool = True  # If False, a quote is an ordinary character, and the scan is faster.
    has_quoted_empty_cells: bool = True  # False if it is known that no cell is `""`.
    has_quoted_newlines: bool = True  # False if each line is known to be one row. Engines may ignore it.

    @property
    def path(self) -> Path:
        """A file that has `content`. That of a `MemoryFile` is written on first use."""
        return ensure_path(self.content)

    @cached_property
    def schema(self) -> Schema:
        return dict.fromkeys(self.names, TEXT)


class _SchemaPreservingOperator(_Operator, frozen=True):
    input: Plan

    @cached_property
    def schema(self) -> Schema:
        return self.input.schema


class Project(_Operator, frozen=True):
    """The expressions `columns`, evaluated for every row."""

    input: Plan
    columns: dict[str, Expr]

    @cached_property
    def schema(self) -> Schema:
        return {name: expr.type for name, expr in self.columns.items()}


class Filter(_SchemaPreservingOperator, frozen=True):
    """The rows where `condition` is true."""

    condition: Expr


class Slice(_SchemaPreservingOperator, frozen=True):
    """At most `length` rows, after the first `offset`."""

    offset: int
    length: int


class Distinct(_SchemaPreservingOperator, frozen=True):
    """The first or last of the rows with equal `keys`, in input order. Null equals null."""

    keys: tuple[str, ...]
    keep: Literal["first", "last"] = "first"
    # A hint that the last key is distinct in the rows whose other keys are all null, and null in all other rows.
    separates_keyless_rows: bool = False


class SortKey(Struct, frozen=True):
    column: str
    descending: bool = False


class Sort(_SchemaPreservingOperator, frozen=True):
    """A stable sort, with nulls last and text ordered by code point."""

    keys: tuple[SortKey, ...]
    # A hint that `input` is a `UnionAll` of plans that are each sorted by the one key, a row number.
    merges_sorted_inputs: bool = False


class UnionAll(_Operator, frozen=True):
    """The rows of `inputs`, which have the same schema, concatenated in order."""

    inputs: tuple[Plan, ...]

    @cached_property
    def schema(self) -> Schema:
        return self.inputs[0].schema


class PositionalJoinInput(Struct, frozen=True):
    """One side of a `PositionalJoin`: `leading_nulls` null rows, `table` without its first `skip_rows`, then fill."""

    table: MaterializedTable
    names: dict[str, str]  # Maps each output column name to the column name in `table`.
    skip_rows: int = 0
    leading_nulls: int = 0
    fill_mode: Literal["empty", "cycle", "last"] = "empty"

    def compute_segment_lengths(self, row_count: int) -> tuple[int, int, int]:
        """Return the numbers of leading null rows, table rows and fill rows, which add up to `row_count`."""
        null_count = min(self.leading_nulls, row_count)
        data_count = max(0, min(self.table.row_count - self.skip_rows, row_count - null_count))
        return null_count, data_count, row_count - null_count - data_count


class PositionalJoin(_Operator, frozen=True):
    """Tables joined by row index, each truncated or padded to `row_count` rows."""

    inputs: tuple[PositionalJoinInput, ...]
    row_count: int

    @property
    def is_aligned(self) -> bool:
        """Whether no input is shifted, truncated or padded."""
        return all(
            side.table.row_count == self.row_count and not (side.skip_rows or side.leading_nulls)
            for side in self.inputs
        )

    @cached_property
    def schema(self) -> Schema:
        return {
            output_name: side.table.schema[input_name]
            for side in self.inputs
            for output_name, input_name in side.names.items()
        }


class _KeyedJoin(_Operator, frozen=True):
    """The sides have no column name in common, the keys of a pair have the same type, and a null key never matches."""

    left: Plan
    right: Plan
    keys: tuple[tuple[str, str], ...]


class Join(_KeyedJoin, frozen=True):
    """An equi-join, ordered by left row and then right row. Unmatched right rows come last.

    An inner join may have no `keys`, which makes it a cross join.
    """

    how: Literal["inner", "left", "right", "full", "semi", "anti"]
    expected_row_count: int = 0  # If the join multiplies rows, their number. It is only for planning memory.
    allows_any_order: bool = False  # A hint that the rows will be sorted, so that an engine need not order them.

    @cached_property
    def schema(self) -> Schema:
        return self.left.schema if self.how in ("semi", "anti") else self.left.schema | self.right.schema


class AsOfJoin(_KeyedJoin, frozen=True):
    """Every left row, in order, with the right row of equal `keys` that has the largest `on` at most its own.

    With `forward`, it is the smallest `on` at least its own. The right rows are unique in `keys` and `on`.
    """

    on: tuple[str, str]
    forward: bool

    @cached_property
    def schema(self) -> Schema:
        return self.left.schema | self.right.schema


class Aggregate(_Operator, frozen=True):
    """One row per group, in order of first appearance. Without `keys` there is one row, even for empty input."""

    input: Plan
    keys: tuple[str, ...]
    columns: dict[str, AggregateCall]

    @cached_property
    def schema(self) -> Schema:
        key_schema = {key: self.input.schema[key] for key in self.keys}
        return key_schema | {name: call.type for name, call in self.columns.items()}


class Window(_Operator, frozen=True):
    """The input in its own order, plus `columns` computed per group of `keys` after a stable sort by `order`."""

    input: Plan
    columns: dict[str, AggregateCall]
    keys: tuple[str, ...] = ()
    order: tuple[SortKey, ...] = ()

    @cached_property
    def schema(self) -> Schema:
        return self.input.schema | {name: call.type for name, call in self.columns.items()}


class Unpivot(_Operator, frozen=True):
    """For every input row in order, one row per name in `columns`, which have the same type."""

    input: Plan
    columns: tuple[str, ...]
    name_column: str
    value_column: str

    @cached_property
    def schema(self) -> Schema:
        schema, unpivoted_names = self.input.schema, set(self.columns)
        id_schema = {name: type_ for name, type_ in schema.items() if name not in unpivoted_names}
        return id_schema | {self.name_column: TEXT, self.value_column: schema[self.columns[0]]}


class Explode(_SchemaPreservingOperator, frozen=True):
    """For every input row in order, one row per element of its value in `column`, with the element in that column.

    With a `separator`, the elements are the parts of a text, and null has one element, null. Otherwise the value is
    a count, never null or negative, and the elements are the integers from 0 to one less than it.
    """

    column: str
    estimated_row_count: int
    separator: str | None = None


type Plan = (
    MaterializedTable
    | SourceScan
    | CsvScan
    | Project
    | Filter
    | Slice
    | Distinct
    | Sort
    | UnionAll
    | PositionalJoin
    | Join
    | AsOfJoin
    | Aggregate
    | Window
    | Unpivot
    | Explode
)


def with_columns(plan: Plan, columns: dict[str, Expr]) -> Project:
    """Replace the existing columns named in `columns`, keeping their positions, and append the new ones."""
    return Project(plan, make_column_refs(plan.schema) | columns)


def select_columns(plan: Plan, names: Iterable[str]) -> Project:
    """Project `plan` to the columns `names`, in that order."""
    columns = make_column_refs(plan.schema)
    return Project(plan, {name: columns[name] for name in names})

"""The answers of the commands that explain a result, as data for any front end. Their text is not escaped."""

from collections.abc import Sequence
from typing import NamedTuple

from ladle.rendering.display_table import DisplayTable
from ladle.storage.records import Version


class StepLabel(NamedTuple):
    number: int
    sentence: str
    run: int | None = None  # None for the current run.


class RowSample(NamedTuple):
    """The first of `row_count` rows of `version`."""

    version: Version
    row_count: int
    table: DisplayTable


class Operand(NamedTuple):
    """A column, variable or summary that a calculation reads. `values` has the first of its `value_count` values."""

    name: str
    values: Sequence[str | None]
    value_count: int = 1


class CalculatedCell(NamedTuple):
    row_number: int  # In the result of the step, from 1.
    value: str | None
    operands: Sequence[Operand]


class Calculation(NamedTuple):
    """The cells of `column` that a step computed on the way to a value. `cells` has the first of `cell_count`."""

    column: str
    formula: str | None  # None if the sentence has none, as in `Trim`.
    cells: Sequence[CalculatedCell]
    cell_count: int


class ExplainedStep(NamedTuple):
    step: StepLabel
    calculations: Sequence[Calculation] = ()
    variables: Sequence[Operand] = ()  # Those that the step sets, or reads outside its calculations.


class Source(NamedTuple):
    """The rows of one loaded or generated dataset. The first columns of `rows.table` are their file, sheet and line."""

    rows: RowSample
    supplies_value: bool  # False if the rows were only joined to those that do.
    has_lines: bool


class Explanation(NamedTuple):
    version: Version
    column: str
    row_number: int
    value: str | None
    steps: Sequence[ExplainedStep]  # In the order in which they ran.
    sources: Sequence[Source]


class DroppedRows(NamedTuple):
    """Rows of one input of a step that are not in its result or, if `is_kept`, are there without a match."""

    rows: RowSample
    reason: str
    is_kept: bool = False


class DroppedRowsReport(NamedTuple):
    step: StepLabel
    inputs: Sequence[DroppedRows]
    load_notes: Sequence[str] | None = None  # For a step that loads a file: its notes, which count what it left out.


class TracedStep(NamedTuple):
    step: StepLabel
    output: Version | None  # None if the step read the rows' dataset, but took no rows from it.
    output_row_count: int = 0  # The number of rows that the traced rows went into.
    dropped: Sequence[DroppedRows] = ()


class RowTrace(NamedTuple):
    start: RowSample
    steps: Sequence[TracedStep]
    results: Sequence[RowSample]  # For each version that is the newest of its dataset, or was saved.


class Difference(NamedTuple):
    """One thing in two runs. `old` or `new` is None if that run lacks it."""

    name: str
    old: str | None
    new: str | None
    change: str = ""  # The new number minus the old one, or what else changed.


class DatasetDifferences(NamedTuple):
    name: str
    measures: Sequence[Difference]  # The row count, and columns' totals. Empty if only other values differ.


class RunComparison(NamedTuple):
    old_run: int
    new_run: int
    steps: Sequence[tuple[StepLabel | None, StepLabel | None]]
    variables: Sequence[Difference]
    files: Sequence[Difference]
    datasets: Sequence[DatasetDifferences]

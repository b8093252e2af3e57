"""The inputs, variables and engine that a compile function uses, and the notes that it produces."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple, cast

from ladle.compiler.row_scope import ComputedValue
from ladle.engines.base import Engine
from ladle.errors import ErrorCode, LadleError, raise_errors
from ladle.formatting import format_count
from ladle.notes import Note, NoteKind
from ladle.plan.aggregates import make_aggregate
from ladle.plan.expressions import AggregateFunction, Column, Constant
from ladle.plan.names import find_name, make_unknown_name_error, quote_identifier
from ladle.plan.operators import MaterializedTable
from ladle.plan.presentation import Presentation
from ladle.plan.types import Schema, TypeKind
from ladle_grammar.ast import DatasetRef, GroupKey, OrderKey


class InputDataset(NamedTuple):
    """One version of a dataset that a step reads."""

    name: str
    version: int
    table: MaterializedTable
    presentation: Presentation = MappingProxyType({})


class CompileContext:
    """The environment of one step.

    `inputs` maps each dataset reference in the step to its dataset. A step on the current dataset finds that one under
    the key None.
    """

    def __init__(
        self, engine: Engine, inputs: Mapping[DatasetRef | None, InputDataset], variables: Mapping[str, Constant]
    ) -> None:
        self.engine = engine
        self.inputs = inputs
        self.variables = variables
        self.notes: list[Note] = []
        self.window_order: tuple[OrderKey, ...] = ()  # The `in order of` clause of the step.
        self.computed_values: list[ComputedValue] = []  # Of the rows of the current dataset.

    @property
    def current(self) -> InputDataset:
        """The current dataset. Only a `CurrentDatasetStep` has one."""
        return self.inputs[None]

    @property
    def table(self) -> MaterializedTable:
        """The table of the current dataset."""
        return self.inputs[None].table

    def get_labels(self, refs: Iterable[DatasetRef]) -> list[str]:
        """Return the dataset name for each of `refs`, with the version if several versions of it are referenced."""
        datasets = [self.inputs[ref] for ref in refs]
        versions: dict[str, set[int]] = {}
        for dataset in datasets:
            versions.setdefault(dataset.name, set()).add(dataset.version)
        return [f"{name}, version {version}" if len(versions[name]) > 1 else name for name, version, *_ in datasets]

    def resolve_column(self, name: str) -> Column:
        """Return the column of the current dataset that `name` refers to."""
        (resolved_name,) = self.resolve_names([name])
        return Column(resolved_name, self.table.schema[resolved_name])

    def resolve_names(self, names: Iterable[str]) -> tuple[str, ...]:
        """Apply `resolve_column_names` to the schema of the current dataset."""
        return resolve_column_names(names, self.table.schema)

    def count_missing(self, table: MaterializedTable, names: Iterable[str]) -> dict[str, int]:
        """Return the number of missing values in each of the columns `names` of `table`, in one query."""
        aggregates = {name: make_aggregate(AggregateFunction.COUNT, Column(name, table.schema[name])) for name in names}
        present_counts = self.engine.compute_counts(table, *aggregates.values()) if aggregates else []
        return {name: table.row_count - count for name, count in zip(aggregates, present_counts, strict=True)}

    def add_note(self, kind: NoteKind, text: str) -> None:
        self.notes.append(Note(kind, text))

    def report_dropped_rows(self, input_row_count: int, output_row_count: int, noun: str = "row") -> None:
        self.add_note(NoteKind.ROWS_DROPPED, f"Dropped {format_count(input_row_count - output_row_count, noun)}.")

    def report_added_rows(self, added_count: int) -> None:
        self.add_note(NoteKind.ROWS_ADDED, f"Added {format_count(added_count, 'row')}.")

    def report_type_changes(self, output_schema: Schema) -> None:
        """Add a note for each typed column of the current dataset that has another type in `output_schema`."""
        for name, old_type in self.table.schema.items():
            new_type = output_schema.get(name, old_type)
            if old_type.kind is not TypeKind.NONE and str(new_type) != str(old_type):
                self.add_note(NoteKind.TYPE_CHANGED, f"{quote_identifier(name)} is now {new_type}; it was {old_type}.")


def get_key_names(keys: Iterable[GroupKey]) -> tuple[str, ...]:
    """Return `keys` as names. `evaluate_step` replaces each `ComputedKey` before a compile function runs."""
    return cast(tuple[str, ...], tuple(keys))


def resolve_column_names(names: Iterable[str], schema: Schema, *hints: str) -> tuple[str, ...]:
    """Return the column in `schema` that each of `names` refers to.

    All unknown and repeated names are reported in one error. `hints` are added for each unknown name.
    """
    resolved_names: dict[str, None] = {}
    errors: list[LadleError] = []
    for name in names:
        if (resolved_name := find_name(name, schema)) is None:
            errors.append(make_unknown_name_error("column", name, schema, *hints))
        elif resolved_name in resolved_names:
            cause = f"{quote_identifier(resolved_name)} is named twice."
            errors.append(LadleError(cause, at=name, code=ErrorCode.DUPLICATE_NAME))
        else:
            resolved_names[resolved_name] = None
    raise_errors(errors)
    return tuple(resolved_names)

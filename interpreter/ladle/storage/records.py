"""The records that the catalog stores as JSON.

Their stored field names are part of the workspace format. Add a field only with a default, and rename an attribute
only with `field(name=...)`.
"""

import datetime as dt
from decimal import Decimal
from enum import StrEnum, auto
from typing import Any

from msgspec import Struct, convert, field, to_builtins

from ladle.plan.csv_table import CsvDialect
from ladle.plan.expressions import Constant
from ladle.plan.presentation import ColumnPresentation
from ladle.plan.row_origin import RowOrigin
from ladle.plan.types import DataType, Schema, TypeKind
from ladle_grammar.ast import ReadOptions

_PYTHON_TYPES: dict[TypeKind, Any] = {
    TypeKind.INTEGER: int,
    TypeKind.DECIMAL: Decimal,
    TypeKind.MONEY: Decimal,
    TypeKind.PERCENT: Decimal,
    TypeKind.FLOAT: float,
    TypeKind.DATE: dt.date,
    TypeKind.DATETIME: dt.datetime,
    TypeKind.TIME: dt.time,
}


class Record(Struct, frozen=True, omit_defaults=True):
    pass


class Version(Record, frozen=True):
    name: str
    number: int
    key: str  # The key of its `Result`.
    run: int | None = None  # None in the run that made it.

    def __str__(self) -> str:
        return f"{self.name}, version {self.number}" + (f" from run {self.run}" if self.run else "")


class Variable(Record, frozen=True):
    name: str
    type: DataType
    value: str | bool | None

    @classmethod
    def from_constant(cls, name: str, constant: Constant) -> Variable:
        value = constant.value
        is_stored_as_text = isinstance(value, str) or (constant.type.is_number and value is not None)
        return cls(str(name), constant.type, str(value) if is_stored_as_text else to_builtins(value))

    def to_constant(self) -> Constant:
        if self.value is None or self.type.kind not in _PYTHON_TYPES:
            return Constant(self.value, self.type)
        python_type = _PYTHON_TYPES[self.type.kind]
        return Constant(python_type(self.value) if self.type.is_number else convert(self.value, python_type), self.type)


class Derivation(Record, frozen=True):
    """Everything that is needed to recompute a result."""

    sentence: str
    inputs: tuple[Version, ...]  # The current dataset if the step works on it, then each that the sentence names.
    variables: tuple[Variable, ...] = ()


class Result(Record, frozen=True):
    """The metadata of a table. Its key is the hash of everything that determines its values."""

    schema: Schema
    row_count: int = field(name="rows")
    build_id: str = field(name="release")
    derivation: Derivation | None = None  # None for an input, which is always stored.
    notes: tuple[str, ...] = ()
    read_options: ReadOptions | None = field(name="found", default=None)
    fingerprint: str | None = None
    csv_dialect: CsvDialect | None = field(name="text_form", default=None)  # Set if the stored file is CSV.
    # For a large computed table, by name: the columns that show what its step computed. There may be none.
    checksums: dict[str, str] | None = None
    sample_checksums: dict[str, str] = {}  # For a table that is stored as CSV: those of its first rows, once parsed.
    presentation: dict[str, ColumnPresentation] = {}
    origins: tuple[RowOrigin, ...] = ()  # For a table that was loaded from files: where its rows came from.

    @property
    def is_verifiable(self) -> bool:
        """False for a large table of format 1, which recorded nothing about its values."""
        return self.fingerprint is not None or self.checksums is not None

    @property
    def input_keys(self) -> list[str]:
        return [version.key for version in self.derivation.inputs] if self.derivation else []


class FileRecord(Record, frozen=True):
    path: str  # As `Workspace.to_stored_path` returns it.
    hash: str


class SaveRecord(Record, frozen=True):
    files: tuple[FileRecord, ...]
    notes: tuple[str, ...]


class StepRecord(Record, frozen=True):
    """One executed step of a run."""

    sentence: str  # Canonical text, with references to other runs pinned.
    directory: str = field(name="folder")  # The base of its relative paths.
    origin: str | None = None  # The path of its recipe.
    unpinned_sentence: str | None = field(name="unpinned", default=None)  # With references as typed, if that differs.
    inputs: tuple[Version, ...] = field(name="reads", default=())  # In the order of `Derivation.inputs`.
    output: Version | None = field(name="made", default=None)
    selected: Version | None = field(name="used", default=None)  # The version that `Use` made current.
    renamed_from: str | None = field(name="renamed", default=None)  # The old name in `Rename the dataset`.
    variable: Variable | None = None
    variables_read: tuple[str, ...] = ()
    paths: tuple[str, ...] = field(name="sources", default=())  # Loaded or saved, with variables substituted.
    absolute_paths: tuple[str, ...] = field(name="absolute", default=())  # As typed, if a variable made them absolute.
    loaded_files: tuple[FileRecord, ...] = field(name="loaded", default=())
    excluded_paths: tuple[str, ...] = field(name="left_out", default=())  # Output files that its pattern excludes.
    loads_own_output: bool = False  # Whether it loaded a file just as an earlier step had saved it.
    saved_files: tuple[FileRecord, ...] = field(name="saved", default=())
    notes: tuple[str, ...] = ()


class RunPosition(Record, frozen=True):
    """The state of a run after its first `step_count` steps."""

    run: int
    step_count: int = field(name="steps")


class UndoLinks(Record, frozen=True):
    """The targets of `Undo` and `Redo` in a run made by an edit. They apply while it has at most `step_count` steps."""

    step_count: int = field(name="steps", default=0)
    undo: RunPosition | None = None
    redo: RunPosition | None = None
    undo_is_edit: bool = False  # Whether `Undo` takes back an edit, rather than the last step.
    continued_run: int | None = None  # The finished run whose steps this one inherited at the prompt.


class Preview(Record, frozen=True):
    """The step that `Apply` executes, provided that the run is still at `position`."""

    sentence: str
    directory: str = field(name="folder")
    position: RunPosition | None = field(name="point")


class RunKind(StrEnum):
    """How a run was made. A recipe's run never gets more steps."""

    TYPED = auto()  # At the prompt, with `ladle do`, or by an edit.
    RECIPE = auto()
    REPLAY = auto()


class RunRecord(Record, frozen=True):
    number: int
    started: str
    title: str
    step_count: int = field(name="steps")
    arguments: tuple[str, ...] = ()  # Each `--set NAME=VALUE` and `--input NAME=FILE` that the run was given.

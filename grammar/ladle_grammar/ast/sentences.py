"""The base classes of sentences, with the traits that the interpreter reads in place of testing for node types."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import Annotated, Any, ClassVar, Self, get_args, get_origin, override

from msgspec import Struct
from msgspec.structs import fields, replace

from ladle_grammar.ast.actions import Options, register_action
from ladle_grammar.ast.base import Node
from ladle_grammar.ast.clauses import DatasetRef
from ladle_grammar.ast.fields import DatasetName, NewColumnName
from ladle_grammar.ast.formatting import Formatter
from ladle_grammar.ast.traversal import find_all


class Effect(Enum):
    """What a sentence does to the state of a run."""

    LOADS = auto()  # Creates a dataset from a file, a database or a data frame.
    GENERATES = auto()  # Creates a dataset from its sentence alone.
    SAVES = auto()  # Writes a file or a database table, and changes no dataset.
    SELECTS_DATASET = auto()  # Selects or renames a dataset, and computes nothing.
    SETS_VARIABLE = auto()
    CHECKS = auto()  # Fails or passes, and changes no dataset.
    CHANGES_ROWS = auto()  # Keeps the schema. Removes, adds, reorders or edits rows.
    SELECTS_COLUMNS = auto()  # Removes or reorders columns.
    CHANGES_COLUMNS = auto()  # Creates, renames or retypes the columns that it names.
    RESHAPES = auto()  # Derives a table with another schema from the current dataset.
    COMBINES = auto()  # Derives a table from several named datasets.
    INCLUDES_RECIPE = auto()  # Stands for the statements of another recipe.
    INSPECTS = auto()  # Only displays something.
    EDITS_RUN = auto()  # Changes the steps of the run.
    CONTROLS_SESSION = auto()  # Previews, applies, quits or starts an interactive editor.


class Naming(Enum):
    """Where a step's canonical sentence states `Step.name`."""

    SUFFIX = auto()  # `format_step` appends `and call it Name`.
    AS_CLAUSE = auto()  # `format_sentence` includes `as Name`: see `Formatter.format_named_sentence`.
    NONE = auto()  # The step has no result to name.


class HelpTopic(Struct, frozen=True, eq=False, kw_only=True, forbid_unknown_fields=True):
    """An entry of `Help` and of docs/reference.md. The tests run its examples on the sample data."""

    title: str
    group: str  # The section heading. A new string creates a new section.
    keywords: tuple[str, ...]  # The words that a user might type for this topic, the sentence's own verb first.
    description: str
    examples: tuple[str, ...]  # Sentences, each optionally followed by two spaces and a comment.
    setup: str = ""  # Steps to run before each example.
    files: dict[str, str] = {}  # The contents, by path, of input files that the sample data lacks.
    expected_csv: str = ""  # The current dataset after the first example.
    expected_output: str = ""  # A substring of what the first example prints. `…` matches any text.
    position: int = 1_000  # The sort key within the group. Groups are sorted by their lowest position.


class SentenceNode(Node, frozen=True):
    """A complete sentence. A subclass must set `effect`, and one of `help_topics` and `documented_in`."""

    is_abstract = True
    effect: ClassVar[Effect]
    help_topics: ClassVar[tuple[HelpTopic, ...]] = ()
    documented_in: ClassVar[str | None] = None  # The title of another node's topic that covers this sentence.

    @property
    def is_recorded(self) -> bool:
        """Whether a run records this sentence as a step."""
        return False


class Command(SentenceNode, frozen=True):
    """A sentence that a run does not record."""

    is_abstract = True


class Step(SentenceNode, frozen=True, kw_only=True):
    """A sentence that a run records. A subclass must also define `format_sentence`."""

    name: DatasetName | None = None  # The name that the user gave to the result.

    is_abstract = True
    naming: ClassVar[Naming] = Naming.SUFFIX
    result_suffix: ClassVar[str | None] = None  # If set, the result is a new dataset named `<first input>_<suffix>`.
    wizard_heading: ClassVar[str | None] = None  # The heading of the step's wizard statement, if it has one.
    reports_type_changes: ClassVar[bool] = False  # A column whose type changes gets a note.
    has_data_dependent_columns: ClassVar[bool] = False  # The result's column names depend on the input's values.
    drops_unnamed_columns: ClassVar[bool] = False  # Only the input columns that the sentence names are read.
    has_untracked_io: ClassVar[bool] = False  # It reads or writes something that no file hash covers.
    # A column name that two inputs share gets the suffix `_<dataset name>` in place of `_1`.
    suffixes_duplicates_with_dataset_name: ClassVar[bool] = False

    @property
    @override
    def is_recorded(self) -> bool:
        return True

    @property
    def output_path(self) -> str | None:
        """The path of the file that the step writes."""
        return None

    @property
    def ignores_absent_columns(self) -> bool:
        """Whether a selector may select nothing."""
        return False

    def format_sentence(self, formatter: Formatter) -> str:
        """Return the canonical text. It is stored in logs and hashed into cache keys, so it must never change."""
        raise NotImplementedError

    def to_canonical(self) -> Self:
        """Return the step that the canonical text parses to: reset any field that only records an alias."""
        return self

    def get_input_refs(self) -> list[DatasetRef | None]:
        """Return the datasets that the step reads, in order. None is the current dataset."""
        return list(find_all(self, DatasetRef))

    def get_column_source(self, field: str) -> DatasetRef | None:
        """Return the input whose columns a selector in `field` chooses from: by default, the first."""
        return self.get_input_refs()[0]

    def get_result_name(self, first_input_name: str) -> str:
        """Return the name of the dataset that a step with inputs creates or updates."""
        if self.name:
            return self.name
        return f"{first_input_name}_{self.result_suffix}" if self.result_suffix else first_input_name

    def get_created_columns(self) -> list[str]:
        """Return the created columns whose names need no schema: by default, the values annotated `NewColumnName`."""
        return list(_find_new_column_names(self, type(self)))

    def get_retyped_columns(self) -> tuple[str, ...]:
        """Return the existing columns that the step converts to another type."""
        return ()

    def get_wizard_values(self) -> dict[str, object]:
        """Return the value of each wizard setting, by `WizardSetting.key`."""
        return {field: getattr(self, field) for field in self.__struct_fields__}


class CurrentDatasetStep(Step, frozen=True):
    """A step whose first input is the current dataset."""

    is_abstract = True

    @override
    def get_input_refs(self) -> list[DatasetRef | None]:
        return [None, *find_all(self, DatasetRef)]


def _find_new_column_names(value: Any, annotation: Any) -> Iterator[str]:
    """Yield the strings in `value` that `annotation`, its declared type, marks as `NewColumnName`."""
    arguments = get_args(annotation)
    if annotation is NewColumnName:
        if isinstance(value, str):
            yield value
    elif isinstance(value, Node):
        for field in fields(value):
            yield from _find_new_column_names(getattr(value, field.name), field.type)
    elif hasattr(annotation, "__value__"):  # Another type alias.
        yield from _find_new_column_names(value, annotation.__value__)
    elif get_origin(annotation) is Annotated:
        yield from _find_new_column_names(value, arguments[0])
    elif get_origin(annotation) is tuple:
        for index, item in enumerate(value if isinstance(value, tuple) else ()):
            yield from _find_new_column_names(item, arguments[0 if arguments[-1] is ... else index])
    else:  # The members of a union.
        for member in arguments:
            yield from _find_new_column_names(value, member)


@register_action("named")
def _apply_result_name(step: Step, options: Options | None = None) -> Step:
    return replace(step, **options) if options else step

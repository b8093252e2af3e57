"""Builds the question for each wizard setting: its text, its options and its default."""

from collections.abc import Callable, Sequence
from functools import cached_property

from ladle.authoring.symbols import DatasetInfo, SymbolTable
from ladle.authoring.wizard_choices import (
    Option,
    Question,
    build_choice_question,
    build_column_options,
    format_name,
    resolve_items,
    truncate_help_line,
)
from ladle.authoring.wizard_pivot_questions import build_pivot_question
from ladle.errors import ErrorCode, LadleError
from ladle.plan.names import normalize_name, quote_identifier
from ladle.plan.predicates import can_compare
from ladle.plan.schema_alignment import LabeledColumns, align_by_name, describe_absent_columns
from ladle.plan.types import Schema
from ladle.runtime.step_request import parse_dataset_ref
from ladle_grammar.ast import DatasetRef
from ladle_grammar.ast.formatting import join_words
from ladle_grammar.formatter.expressions import SourceFormatter
from ladle_grammar.wizards import Answers, WizardSetting

_MAX_HELP_LINES = 4
_MAX_LISTED_VERSIONS = 20
DATASET_KEYS = ("datasets", "left", "right", "main", "tables", "first", "second")
_QUESTION_BY_KEY = {
    "datasets": "which are to be stacked, in the order that you tick them?",
    "remove_duplicates": "what happens to a row that equals an earlier one?",
    "columns": "which does the result have?",
    "same_columns": "was one renamed? Type Old as New, or leave this empty.",
    "source_column": "name a column for each row's dataset, or leave this empty.",
    "left": "whose rows come first?",
    "right": "whose rows follow?",
    "main": "which one gets more columns?",
    "tables": "whose columns go to its right?",
    "variable_names": "which become columns?",
    "filling": "what goes below a table that is too short?",
    "row_count": "how many rows does the result have?",
    "defining": "which one?",
    "first": "which goes on the left?",
    "second": "which goes on the right?",
    "alignment": "6 with 1 puts row 6 of the first beside row 1 of the second.",
    "overlap_only": "leave out rows with nothing beside them?",
    "first_fields": "which columns does it give?",
    "second_fields": "which columns does it give?",
    "join_keys": "which columns must match? For example: Id, or Code = Id, or the nearest Day, or Name approximately",
    "join_condition": "what else must hold for a pair of rows? For example: Days is between Low and High",
    "ignore_case": "do upper and lower case count as equal?",
    "repeats": "what if a key is in several rows?",
    "keep_all": "which rows does the result have?",
    "pivot_column": "whose values become the new columns?",
    "pivot_value": "what goes into each cell?",
    "pivot_rows": "which columns identify a row?",
}
_CHOICE_DESCRIPTIONS = {
    "same": "they must all have the same names",
    "all": "missing values where a dataset lacks a column",
    "shared": "only those that every dataset has",
    "by position": "first with first, under the first dataset's names",
    "Leave empty": "missing values; a variable fills row 1 only",
    "Repeat all rows": "it starts again from row 1",
    "Repeat the last row": "its last row, again and again",
    "With maximum data set": "as many as the longest table",
    "With minimum data set": "as many as the shortest table",
    "Data set defined": "as many as a table that you choose",
    "on one side": "a row may match several, but a key must not repeat in both datasets",
    "many matches": "every pair of rows with an equal key",
    "one to one": "each row is used at most once",
    "matched rows": "rows without a match are left out, and counted",
    "all rows of the first": "a left join",
    "all rows of the second": "a right join",
    "all rows": "a full join",
}
_OVERLAP_DESCRIPTIONS = {
    "yes": "only the rows where both sides have one",
    "no": "every row of both, with missing values beside some",
}


class QuestionBuilder:
    """`answers` holds the answers to the preceding settings, by label.

    `find_error` tries the step with only those answers, so that no default is one that would fail.
    """

    def __init__(
        self,
        symbols: SymbolTable,
        settings: Sequence[WizardSetting],
        answers: Answers,
        find_error: Callable[[], LadleError | None],
    ) -> None:
        self._find_error = find_error
        self._symbols = symbols
        self._answer_by_key = {setting.key: answers.get(setting.label, ()) for setting in settings}
        self._setting_by_key = {setting.key: setting for setting in settings}

    def build_question(self, setting: WizardSetting, previous: tuple[str, ...] | None) -> Question | None:
        """Return None if `setting` does not apply. Its `previous` answer, if there is one, becomes the default."""
        key = setting.key
        text = f"{setting.label}: {_QUESTION_BY_KEY.get(key, '')}"
        variables = self._symbols.state.variables
        if setting.choices:
            return self._build_fixed_choice_question(text, setting, previous)
        match key:
            case "datasets":
                default = previous or (self._recent_datasets * 2)[:2]  # A sole dataset is paired with itself.
                return self._build_dataset_question(text, default, allows_multiple=True, min_count=2)
            case "left" | "main" | "first":
                return self._build_dataset_question(text, previous or self._recent_datasets[:1])
            case "right":
                default = previous or self._choose_unitable_dataset()
                return self._build_dataset_question(text, default, allows_multiple=True)
            case "second":
                return self._build_dataset_question(text, previous or self._choose_other_dataset())
            case "join_keys":
                shared_names = self._find_shared_columns(*self._input_refs)
                default = [format_name(name) for name in shared_names[:1]] if previous is None else previous
                return Question(text, self._describe_input_columns(), default_text=join_words(default))
            case "join_condition":
                has_keys = bool(self._answer_by_key["join_keys"])
                help_lines = [*self._describe_input_columns(), *(["Leave this empty for none."] if has_keys else [])]
                return Question(text, help_lines, default_text="".join(previous or ()), is_required=not has_keys)
            case "pivot_column" | "pivot_value" | "pivot_rows" if current := self._symbols.current_dataset:
                return build_pivot_question(key, text, current.schema, self._answer_by_key, previous)
            case "tables":
                default = self._choose_other_dataset() if previous is None else previous
                min_count = 0 if variables else 1
                return self._build_dataset_question(text, default, allows_multiple=True, min_count=min_count)
            case "variable_names" if variables:
                options = {format_name(name): Option(name, f"{variable.value}") for name, variable in variables.items()}
                default = resolve_items(previous, variables)
                min_count = 0 if self._answer_by_key["tables"] else 1
                return build_choice_question(
                    text, options, default, allows_multiple=True, min_count=min_count, is_ordered=True
                )
            case "defining" if self._get_choice_value("row_count") == "defined":
                options = {item: self._build_dataset_option(item) for item in self._input_refs}
                default = [item for item in previous or () if item in options] or self._input_refs[:1]
                return build_choice_question(text, options, default)
            case "first_fields" | "second_fields":
                return self._build_columns_question(text, self._answer_by_key[key.removesuffix("_fields")][0], previous)
            case "alignment":
                default_text = previous[0] if previous else "1 with 1"
                return Question(text, self._describe_input_sizes(), default_text=default_text)
            case "same_columns" if (previous or self._missing_column_lines) and (
                self._get_choice_value("columns") != "position"
            ):
                return Question(text, self._missing_column_lines, default_text=", ".join(previous or ()))
            case "source_column":
                return Question(text, default_text="".join(previous or ()))
        return None

    @cached_property
    def _input_refs(self) -> list[str]:
        """The source text of each dataset reference in the answers."""
        return [item for key in DATASET_KEYS for item in self._answer_by_key.get(key, ())]

    @cached_property
    def _missing_column_lines(self) -> list[str]:
        inputs: list[LabeledColumns] = [
            (self._build_dataset_option(ref_text).text, list(dataset.schema))
            for ref_text in self._input_refs
            if (dataset := self._find_dataset(ref_text))
        ]
        lines = describe_absent_columns(inputs, align_by_name(inputs))[:_MAX_HELP_LINES]
        return [truncate_help_line(line) for line in lines]

    @cached_property
    def _recent_datasets(self) -> list[str]:
        """The two most recently used datasets, in order of creation."""
        datasets = self._symbols.datasets
        versions = (record.output or record.selected for record in reversed(self._symbols.state.records))
        used_names = [version.name for version in versions if version and version.name in datasets]
        recent_names = list(dict.fromkeys([*used_names, *datasets]))[:2]
        return [format_name(name) for name in datasets if name in recent_names]

    def _choose_other_dataset(self) -> list[str]:
        """Return a recent dataset that is not an input yet, or else the first input."""
        unused_refs = [ref_text for ref_text in reversed(self._recent_datasets) if ref_text not in self._input_refs]
        return unused_refs[:1] or self._input_refs[:1]

    def _choose_unitable_dataset(self) -> list[str]:
        """Return the newest other dataset with the same columns as the first input, if there is one."""
        (left,) = self._input_refs
        for ref_text in map(format_name, reversed(self._symbols.datasets)):
            column_counts = {len(self._get_schema(ref_text)), len(self._get_schema(left))}
            if ref_text != left and column_counts == {len(self._find_shared_columns(left, ref_text))}:
                return [ref_text]
        return []

    def _find_shared_columns(self, first_ref: str, second_ref: str) -> list[str]:
        """Return the columns that both datasets have, with comparable types."""
        types = {normalize_name(name): type_ for name, type_ in self._get_schema(second_ref).items()}
        return [
            name
            for name, type_ in self._get_schema(first_ref).items()
            if (other_type := types.get(normalize_name(name))) and can_compare(type_, other_type)
        ]

    def _get_schema(self, ref_text: str) -> Schema:
        dataset = self._find_dataset(ref_text)
        return dataset.schema if dataset else {}

    def _describe_input_columns(self) -> list[str]:
        return [
            truncate_help_line(f"{ref_text}: {', '.join(map(quote_identifier, self._get_schema(ref_text)))}")
            for ref_text in self._input_refs
        ]

    def _get_choice_value(self, key: str) -> object:
        return self._setting_by_key[key].choices[self._answer_by_key[key][0]]

    def _find_dataset(self, ref_text: str) -> DatasetInfo | None:
        return self._symbols.find_dataset(parse_dataset_ref(ref_text))

    def _build_dataset_option(self, ref_text: str) -> Option:
        ref, dataset = parse_dataset_ref(ref_text), self._find_dataset(ref_text)
        is_unqualified = ref == DatasetRef(ref.name)
        return Option(ref.name if is_unqualified else ref_text, dataset.size_label if dataset else "")

    def _describe_size(self, ref_text: str) -> str:
        option = self._build_dataset_option(ref_text)
        return f"{option.text}: {option.description}"

    def _describe_input_sizes(self) -> list[str]:
        return [self._describe_size(ref_text) for ref_text in self._input_refs[:_MAX_HELP_LINES]]

    def _build_fixed_choice_question(
        self, text: str, setting: WizardSetting, previous: tuple[str, ...] | None
    ) -> Question:
        descriptions = _OVERLAP_DESCRIPTIONS if setting.key == "overlap_only" else _CHOICE_DESCRIPTIONS
        options = {choice: Option(choice, descriptions.get(choice, "")) for choice in setting.choices}
        default, help_lines = next(iter(options)), self._describe_input_sizes()
        match setting.key:
            case "remove_duplicates" | "ignore_case":
                help_lines = []
            case "columns":
                help_lines = self._missing_column_lines
                default = "all" if help_lines else default
            case "repeats" if not previous and (error := self._find_error()) and error.code is ErrorCode.DUPLICATE_KEY:
                default, help_lines = "many matches", [error.cause]
        return build_choice_question(text, options, previous or [default])._replace(help_lines=help_lines)

    def _build_dataset_question(
        self, text: str, default_items: Sequence[str], allows_multiple: bool = False, min_count: int = 1
    ) -> Question:
        """Offer the latest version of every dataset, then the older versions in the current run."""
        state = self._symbols.state
        options = {}
        for name, dataset in self._symbols.datasets.items():
            run_suffix = f", from run {dataset.version.run}" if dataset.version.run else ""
            options[format_name(name)] = Option(name, dataset.size_label + run_suffix)
        for name in state.get_latest_versions():
            for version in state.versions[name][-_MAX_LISTED_VERSIONS:-1]:
                ref_text = SourceFormatter().format_ref(DatasetRef(name, version.number))
                options[ref_text] = self._build_dataset_option(ref_text)._replace(text=str(version))
        options |= {item: self._build_dataset_option(item) for item in default_items if item not in options}
        return build_choice_question(text, options, default_items, allows_multiple, min_count, is_ordered=True)

    def _build_columns_question(self, text: str, ref_text: str, previous: tuple[str, ...] | None) -> Question:
        schema = self._get_schema(ref_text)
        options = build_column_options(schema)
        default_items = resolve_items(previous, schema) or list(options)
        question = build_choice_question(text, options, default_items, allows_multiple=True)
        return question._replace(help_lines=[self._describe_size(ref_text)])

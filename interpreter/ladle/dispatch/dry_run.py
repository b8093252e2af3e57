"""`ladle check`: executes a recipe on the real data, recovers from each error, and rolls everything back.

Recovery reports every independent error in one pass, without the errors that only follow from an earlier one:

- A step with an unknown name is retried with the nearest known name.
- The result of a step that still fails is replaced by a placeholder (see `placeholder_schema`).
- A version from either of those is *speculative*, as is every version derived from it. Its schema is trusted but its
  rows are not, so errors about its data are suppressed.
- A dataset whose schema cannot be approximated is *unresolved*. Sentences that read it are skipped, and so is plain
  English, which has no reading without its data.

What a sentence may have done is read from the traits of its AST node, so a new sentence needs no code here.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ladle.compiler.context import CompileContext, InputDataset
from ladle.compiler.errors import DataError
from ladle.compiler.functions import find_unknown_functions
from ladle.compiler.literals import PLACEHOLDER
from ladle.dispatch.deferred import DeferredSentence, is_resolvable
from ladle.dispatch.dispatcher import Dispatcher
from ladle.dispatch.placeholder_schema import build_placeholder_plan
from ladle.dispatch.recipes import list_planned_steps, plan_recipe
from ladle.dispatch.statements import RecipeParser
from ladle.dispatch.unparsed_statements import (
    can_create_dataset,
    can_update_dataset,
    has_any_name,
    is_invalid_for_any_data,
    list_defined_names,
)
from ladle.errors import ErrorCode, LadleError, raise_errors
from ladle.io.fragments import LoadResult
from ladle.plan.names import UnknownNameError, find_name, normalize_name
from ladle.plan.operators import Plan, select_columns
from ladle.plan.types import Schema, TypeKind
from ladle.runtime.options import RunOptions
from ladle.runtime.recipes import Recipe
from ladle.runtime.step_info import AnyLoad, get_default_name
from ladle.runtime.step_request import SourceStatement, StepRequest
from ladle.runtime.transaction import NewRun, RunTransaction, begin_transaction
from ladle.storage.hashing import hash_parts
from ladle.storage.records import StepRecord, Version
from ladle.suggestions import EditKind, SuggestionHint
from ladle_grammar import ast
from ladle_grammar.ast import DatasetRef, Effect, Step
from ladle_grammar.ast.traversal import find_all, rewrite_nodes
from ladle_grammar.parser import Sentence
from ladle_grammar.spans import SpannedStr

_MAX_ATTEMPTS = 5
_EQUALITY_OPERATORS = ("is", "is not", "=", "!=")


def check_recipe(
    dispatcher: Dispatcher, recipe: Recipe, inputs: Mapping[str, str], variables: Mapping[str, ast.Formula]
) -> list[LadleError]:
    """Return the errors of `recipe` in source order. Nothing is saved or recorded."""
    parser = RecipeParser(dispatcher.session.hashes, collect_errors=True)
    statements, syntax_errors = parser.parse_recipe(recipe), parser.errors
    actions = list(plan_recipe(recipe, statements, dispatcher.session, inputs, variables))
    options = RunOptions(planned_steps=list_planned_steps(actions), dry_run=True)
    with begin_transaction(dispatcher.session, NewRun("check"), options) as transaction:
        checker = _DryRunChecker(dispatcher, transaction)
        for action in actions:
            if isinstance(action, StepRequest):
                checker.check_step(action)
            elif action.statement in syntax_errors:
                checker.errors.append(syntax_errors[action.statement])
                checker.recover_from_syntax_error(action.statement)
            elif isinstance(action.sentence, DeferredSentence):
                checker.check_english(*action)
            else:
                checker.check_command(*action)
    return sorted(checker.errors, key=_get_source_position)


class _DryRunChecker:
    def __init__(self, dispatcher: Dispatcher, transaction: RunTransaction) -> None:
        self.errors: list[LadleError] = []
        self._dispatcher = dispatcher
        self._session = dispatcher.session
        self._transaction = transaction
        self._speculative_versions: set[Version] = set()
        self._unresolved_datasets: set[str] = set()  # Normalized names.
        self._is_current_unresolved = False
        self._has_unknown_dataset = False  # A failed statement may have created a dataset whose name is unknown.
        # Normalized names that a failed statement may have defined. Errors that mention them are suppressed.
        self._unresolved_names: set[str] = set()

    def check_step(self, request: StepRequest) -> None:
        step = request.step
        corrected_names: set[str] = set()
        for _ in range(_MAX_ATTEMPTS):
            if self._has_unresolved_input(step):
                break
            is_speculative = bool(corrected_names) or self._has_speculative_input(step)
            try:
                record = self._transaction.execute_step(replace(request, step=step), quiet=True)
            except LadleError as canonical_error:
                error = canonical_error if corrected_names else self._try_english(request, canonical_error)
                if error is None:
                    return
                self._dispatcher.finalize_hints(error, request.statement, request.directory, self._transaction)
                corrections = _suggest_corrections(self._report_errors(error, step, is_speculative, corrected_names))
                if not corrections:
                    break
                corrected_names.update(corrections.values())
                step = _apply_corrections(step, corrections)
            else:
                if version := record.output or record.selected:
                    self._record_result(step, version, is_speculative)
                return
        # Function names need no schema, so they are checked even in a step that was skipped.
        try:
            with request.statement.locate_errors():
                raise_errors(find_unknown_functions(step))
        except LadleError as error:
            self._report_errors(error, step, is_speculative=False)
        self._recover_from_failed_step(step)

    def check_english(self, sentence: Sentence, statement: SourceStatement, directory: Path) -> None:
        """Resolve a statement that is not canonical. While the data that it needs is unresolved, it has no reading."""
        step_count = len(self._transaction.state.records)
        is_speculative = self._transaction.state.current in self._speculative_versions
        try:
            if self._is_current_unresolved:
                statement.parse()  # It raises the syntax error.
            self._dispatcher.execute_statement(sentence, statement, directory, self._transaction)
        except LadleError as error:
            if not self._is_english_error_cascading(error, statement.text, is_speculative):
                self.errors.append(error)
            self.recover_from_syntax_error(replace(statement, text=_get_repaired_text(error) or statement.text))
        else:
            self._record_english_results(step_count, is_speculative)

    def _try_english(self, request: StepRequest, canonical_error: LadleError) -> LadleError | None:
        """Execute `request` as plain English if `canonical_error` allows it. Return the error that remains, if any."""
        if not is_resolvable(canonical_error, request.statement):
            return canonical_error
        step_count, is_speculative = len(self._transaction.state.records), self._has_speculative_input(request.step)
        try:
            self._dispatcher.execute_english(request.statement, request.directory, self._transaction, canonical_error)
        except LadleError as error:
            return error
        self._record_english_results(step_count, is_speculative)
        return None

    def _record_english_results(self, first_index: int, is_speculative: bool) -> None:
        for record in self._transaction.state.records[first_index:]:
            if version := record.output or record.selected:
                self._record_result(SourceStatement(record.sentence, "the log").parse_step(), version, is_speculative)

    def check_command(self, sentence: Sentence, statement: SourceStatement, directory: Path) -> None:
        is_export = isinstance(sentence, ast.Command) and sentence.effect is Effect.SAVES
        if self.errors and (is_export or isinstance(sentence, ast.Apply)):
            return  # These need every earlier sentence to have succeeded.
        reads_data = sentence.effect is not Effect.EDITS_RUN
        reads_current = reads_data and not any(find_all(sentence, DatasetRef))
        if self._has_unresolved_ref(sentence) or (reads_current and self._is_current_unresolved):
            return
        try:
            self._dispatcher.execute_statement(sentence, statement, directory, self._transaction)
        except LadleError as error:
            self._report_errors(error, sentence, is_speculative=reads_data and bool(self._speculative_versions))

    def recover_from_syntax_error(self, statement: SourceStatement) -> None:
        """Assume the worst that a sentence with the first words of `statement` could have done."""
        if can_create_dataset(statement.text):
            self._is_current_unresolved = self._has_unknown_dataset = True
        elif can_update_dataset(statement.text):
            if current := self._resolve_version(None):
                table = self._session.get_table(current)
                self._add_placeholder(current.name, select_columns(table, table.schema))
            else:
                self._is_current_unresolved = self._has_unknown_dataset = True
        self._unresolved_names |= list_defined_names(statement.text)

    def _is_english_error_cascading(self, error: LadleError, text: str, is_speculative: bool) -> bool:
        """Return whether the non-canonical `text` may have failed only for lack of an earlier step's result."""
        if not self.errors or (error.code is ErrorCode.SYNTAX and is_invalid_for_any_data(text, error)):
            return False
        if self._is_current_unresolved or (is_speculative and isinstance(error, DataError)):
            return True
        known_names = {normalize_name(name) for name in self._get_current_schema()}
        unresolved_names = (self._unresolved_names - known_names) | self._unresolved_datasets
        return has_any_name(text, unresolved_names | self._list_placeholder_words())

    def _get_current_schema(self) -> Schema:
        current = self._resolve_version(None)
        return self._session.results.describe(current).schema if current else {}

    def _list_placeholder_words(self) -> set[str]:
        """Return the normalized names, and their words, of the columns whose values a failed step would have made."""
        if self._transaction.state.current not in self._speculative_versions:
            return set()
        schema = self._get_current_schema()
        names = [normalize_name(name) for name, data_type in schema.items() if data_type.kind is TypeKind.NONE]
        return {word for name in names for word in (name, *name.split())}

    def _report_errors(
        self, first_error: LadleError, sentence: Sentence, is_speculative: bool, corrected_names: Collection[str] = ()
    ) -> list[LadleError]:
        """Record and return those of `first_error` and its `others` that no earlier error can have caused."""
        errors = [first_error, *first_error.others]
        first_error.others = []
        independent_errors = [
            error for error in errors if not self._is_cascading(error, sentence, is_speculative, corrected_names)
        ]
        reported_locations = {error.place for error in self.errors}  # A retry raises some errors again.
        self.errors += [error for error in independent_errors if error.place not in reported_locations]
        return independent_errors

    def _is_cascading(
        self, error: LadleError, sentence: Sentence, is_speculative: bool, corrected_names: Collection[str]
    ) -> bool:
        """Return whether `error` may be a consequence of an earlier error, or of the recovery from one."""
        if any(normalize_name(word) in self._unresolved_names for word in find_all(error.at or sentence, str)):
            return True
        if is_speculative and (error.at is None or isinstance(error, DataError)):
            return True
        if (
            isinstance(error, UnknownNameError)
            and not error.nearest_name
            and self._is_placeholder_value(sentence, error.at)
        ):
            return True
        if isinstance(error, UnknownNameError) or not corrected_names:
            return False
        # A correction may be wrong, so distrust any other error in the operation that contains it.
        return any(word in corrected_names for word in _find_operands(sentence, error.at))

    def _is_placeholder_value(self, sentence: Sentence, name: object) -> bool:
        """Return whether `name` is compared with a placeholder column, of which it may be an unquoted value."""
        placeholder_words = self._list_placeholder_words()
        return any(
            node.right == ast.Identifier(str(name))
            and isinstance(node.left, ast.Identifier)
            and normalize_name(node.left.name) in placeholder_words
            for node in find_all(sentence, ast.BinaryOperation)
            if node.operator in _EQUALITY_OPERATORS
        )

    def _record_result(self, step: Step, version: Version, is_speculative: bool) -> None:
        if not is_speculative:
            self._mark_resolved(version.name)
        elif step.has_data_dependent_columns:
            self._mark_unresolved(version.name)
        else:
            self._record_speculative_version(version)

    def _record_speculative_version(self, version: Version) -> None:
        self._mark_resolved(version.name)
        self._speculative_versions.add(version)

    def _recover_from_failed_step(self, step: Step) -> None:
        """Bring the run as close as possible to the state that `step` would have left."""
        if isinstance(step, ast.SetVariable):
            self._unresolved_names.add(normalize_name(step.variable))
        elif isinstance(step, AnyLoad):
            self._mark_unresolved(step.name or get_default_name(step))
        elif step.effect in (Effect.SELECTS_DATASET, Effect.GENERATES):
            self._mark_unresolved(step.get_result_name(""))
        elif step.effect is Effect.SAVES or (step.effect is Effect.CHECKS and not step.name):
            pass  # It would not have created a version.
        else:
            self._approximate_result(step)

    def _approximate_result(self, step: Step) -> None:
        """Add a placeholder for the result of `step`, or mark the result unresolved if its schema is unknown."""
        session, refs, versions = self._session, step.get_input_refs(), self._resolve_inputs(step)
        first_input = versions.get(refs[0]) or refs[0]
        result_name = step.get_result_name(first_input.name if first_input else "")
        if len(versions) < len(set(refs)) or step.has_data_dependent_columns:
            self._mark_unresolved(result_name)
            if not step.name and refs[0] not in versions:  # `result_name` derives from a name that may be wrong.
                self._has_unknown_dataset = True
            return
        inputs = {
            ref: InputDataset(version.name, version.number, session.get_table(version))
            for ref, version in versions.items()
        }
        self._add_placeholder(result_name, build_placeholder_plan(step, CompileContext(session.engine, inputs, {})))

    def _add_placeholder(self, name: str, plan: Plan) -> None:
        """Add the result of `plan` to the run as the next, speculative version of the dataset `name`."""
        state, table = self._transaction.state, self._session.engine.materialize(plan)
        version = state.make_next_version(name, hash_parts("placeholder", len(state.records)))
        self._session.results.add_input(version.key, LoadResult(table, ast.ReadOptions(), ()))
        state.add_record(StepRecord("", ".", output=version))
        self._record_speculative_version(version)

    def _mark_resolved(self, name: str) -> None:
        self._is_current_unresolved = False
        self._unresolved_datasets.discard(normalize_name(name))

    def _mark_unresolved(self, name: str) -> None:
        self._is_current_unresolved = True
        self._unresolved_datasets.add(normalize_name(name))

    def _resolve_version(self, ref: DatasetRef | None) -> Version | None:
        """Return the version that `ref` names (None is the current dataset), unless it is unknown or unresolved."""
        is_unresolved = self._has_unresolved_ref(ref) if ref else self._is_current_unresolved
        if not is_unresolved:
            with suppress(LadleError):
                return self._session.resolve_version(ref)
        return None

    def _resolve_inputs(self, step: Step) -> dict[DatasetRef | None, Version]:
        """Return those inputs of `step` that resolve to a version."""
        return {ref: version for ref in step.get_input_refs() if (version := self._resolve_version(ref))}

    def _has_speculative_input(self, step: Step) -> bool:
        if not self._speculative_versions:
            return False
        return not self._speculative_versions.isdisjoint(self._resolve_inputs(step).values())

    def _has_unresolved_input(self, step: Step) -> bool:
        paths = step.paths if isinstance(step, ast.Load) else ()
        path_variables = {normalize_name(name) for path in paths for name in PLACEHOLDER.findall(path)}
        return (
            not path_variables.isdisjoint(self._unresolved_names)
            or self._has_unresolved_ref(step)
            or (self._is_current_unresolved and None in step.get_input_refs())
        )

    def _has_unresolved_ref(self, node: ast.Node) -> bool:
        """Return whether `node` names a dataset of this run that is, or may be, unresolved."""
        return any(
            normalize_name(ref.name) in self._unresolved_datasets
            or (self._has_unknown_dataset and not find_name(ref.name, self._transaction.state.versions))
            for ref in find_all(node, DatasetRef)
            if ref.run is None
        )


def _get_source_position(error: LadleError) -> tuple[str, int, int]:
    return (error.place.source, error.place.line or 0, error.place.column) if error.place else ("", 0, 0)


def _get_repaired_text(error: LadleError) -> str | None:
    edits = (hint.edit for hint in error.hints if isinstance(hint, SuggestionHint))
    return next((edit.text for edit in edits if edit.kind is EditKind.RUN_INSTEAD), None)


def _suggest_corrections(errors: list[LadleError]) -> dict[object, str]:
    """Map each unknown name in `errors` to the nearest known name, if it has one."""
    return {
        error.at: error.nearest_name for error in errors if isinstance(error, UnknownNameError) and error.nearest_name
    }


def _apply_corrections(step: Step, corrections: Mapping[object, str]) -> Step:
    """Replace each key of `corrections` in `step`. The replacement keeps the source span of the original."""
    return rewrite_nodes(
        step, SpannedStr, lambda word: word.with_text(corrections[word]) if word in corrections else word
    )


def _find_operands(sentence: Sentence, culprit: object) -> list[SpannedStr]:
    """Return the words of the smallest node of `sentence` that contains `culprit` and has at least two words.

    For the `1` in `Name > 1 and Age > 2`, they are `Name` and `1`.
    """
    culprit_words = list(find_all(culprit, SpannedStr))
    if len(culprit_words) != 1:
        return culprit_words
    words_by_node = (list(find_all(node, SpannedStr)) for node in find_all(sentence, ast.Node))
    enclosing = (
        words
        for words in words_by_node
        if len(words) > 1 and any(word.start == culprit_words[0].start for word in words)
    )
    return min(enclosing, key=len, default=culprit_words)

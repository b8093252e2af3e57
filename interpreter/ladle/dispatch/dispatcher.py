"""Executes one statement at a time, for the REPL, `ladle do`, notebooks and recipes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self

from ladle.dispatch.deferred import DeferredSentence, is_resolvable, parse_or_defer
from ladle.dispatch.handlers import CommandContext
from ladle.dispatch.output import OutputSink
from ladle.dispatch.previews import PreviewStore
from ladle.dispatch.statements import ParsedStatement, RecipeParser
from ladle.errors import LadleError
from ladle.runtime.options import RunOptions
from ladle.runtime.session import Session
from ladle.runtime.settings import Settings
from ladle.runtime.step_request import SourceStatement, StepRequest
from ladle.runtime.transaction import RunTransaction, begin_transaction
from ladle_grammar.ast import ApplyRecipe, Effect, Plot, Show, ShowValues, Step
from ladle_grammar.parser import Sentence

if TYPE_CHECKING:
    from ladle.compiler.context import CompileContext
    from ladle_grammar.english.readings import Reading


class Dispatcher:
    """Owns a `Session`, and writes the results of its statements to `output`."""

    def __init__(self, settings: Settings, output: OutputSink) -> None:
        self.output = output
        self.session = Session(settings, output.write_status, _save_plot)
        self._previews = PreviewStore(self.session)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.session.close()

    def execute(self, statement: SourceStatement) -> Sentence:
        """Parse and execute `statement` outside a recipe, and return its AST. A step is committed immediately."""
        sentence = parse_or_defer(statement)
        self.execute_statement(sentence, statement, Path.cwd())
        return sentence

    def execute_statement(
        self, sentence: Sentence, statement: SourceStatement, directory: Path, transaction: RunTransaction | None = None
    ) -> Reading | None:
        """Execute `sentence`, the AST of `statement`, as `execute_action` does."""
        if isinstance(sentence, Step) and sentence.is_recorded:
            return self.execute_action(StepRequest(sentence, statement, directory), transaction)
        return self.execute_action(ParsedStatement(sentence, statement, directory), transaction)

    def execute_action(
        self, action: StepRequest | ParsedStatement, transaction: RunTransaction | None
    ) -> Reading | None:
        """Execute a step or a command. `transaction` is that of the enclosing recipe, if any.

        After a syntax or name error, resolve the statement as plain English, execute its reading and return that.
        """
        with (
            self.session.lock_workspace(),
            self._verify_suggestions(action.statement, action.directory, transaction),
            action.statement.locate_errors(),
        ):
            try:
                if isinstance(action, StepRequest):
                    self.execute_step(action, transaction)
                else:
                    self._execute_command(*action, transaction)
            except LadleError as error:
                if not is_resolvable(error, action.statement):
                    raise
                canonical_error = error
            else:
                return None
            return self.execute_english(action.statement, action.directory, transaction, canonical_error)

    @contextmanager
    def _verify_suggestions(
        self, statement: SourceStatement, directory: Path, transaction: RunTransaction | None
    ) -> Iterator[None]:
        """Finalize the hints of an error that `statement` raises in the block."""
        try:
            yield
        except LadleError as error:
            self.finalize_hints(error, statement, directory, transaction)
            raise

    def finalize_hints(
        self, error: LadleError, statement: SourceStatement, directory: Path, transaction: RunTransaction | None
    ) -> None:
        """Leave on `error`, which is about to be reported, only suggestions that run in the current state."""
        if error.has_suggestions or error.is_repairable:
            from ladle.dispatch.suggestions.verification import verify_suggestions

            with self.output.show_progress(statement.text):
                verify_suggestions(error, self.session, statement, directory, transaction)

    def execute_english(
        self,
        statement: SourceStatement,
        directory: Path,
        transaction: RunTransaction | None,
        canonical_error: LadleError,
    ) -> Reading:
        """Execute the only reading of `statement`, for which the canonical tier raised `canonical_error`."""
        from ladle.dispatch.english.statements import execute_reading, resolve_statement

        context = self._create_context(statement, directory, transaction)
        with self.output.show_progress(statement.text):
            reading = resolve_statement(self.session, statement, directory, transaction, canonical_error)
        execute_reading(reading, context)
        return reading

    def _execute_command(
        self, sentence: Sentence, statement: SourceStatement, directory: Path, transaction: RunTransaction | None
    ) -> None:
        """The handler modules are imported on first use, which keeps them out of a plain recipe's start-up time."""
        with statement.locate_errors():
            if isinstance(sentence, DeferredSentence):
                statement.parse()  # It raises the syntax error.
            elif isinstance(sentence, ApplyRecipe):
                self._apply_recipe(sentence, statement, directory, transaction)
            elif isinstance(sentence, Step) or sentence.effect is Effect.INSPECTS:  # An unrecorded step only displays.
                from ladle.dispatch.inspect_commands import inspect_data

                inspect_data(sentence, self.session, self.output)
                if isinstance(sentence, Show | ShowValues):
                    self._previews.record_shown_rows(sentence, statement, directory, transaction is not None)
            else:
                from ladle.dispatch.session_commands import execute_command

                execute_command(sentence, self._create_context(statement, directory, transaction))

    def _create_context(
        self, statement: SourceStatement, directory: Path, transaction: RunTransaction | None
    ) -> CommandContext:
        return CommandContext(
            self.session, self.output, self._previews, self.execute_steps, statement, directory, transaction
        )

    def execute_step(self, request: StepRequest, transaction: RunTransaction | None = None) -> None:
        """Execute `request` in `transaction` or, if that is None, in a new one that reports it after the commit."""
        self.execute_steps([request], transaction)

    def execute_steps(self, requests: Sequence[StepRequest], transaction: RunTransaction | None = None) -> None:
        """Execute `requests` as `execute_step` does, so that all of them are recorded or none."""
        options = RunOptions(report_at_commit=True)
        with (
            self.output.show_progress(requests[0].statement.text),
            nullcontext(transaction) if transaction else begin_transaction(self.session, options=options) as target,
        ):
            for request in requests:
                try:
                    target.execute_step(request, quiet=transaction is None)
                except LadleError as error:
                    if request is not requests[0]:  # Its suggestions need the earlier steps, before the rollback.
                        self.finalize_hints(error, request.statement, request.directory, target)
                    raise

    def _apply_recipe(
        self, command: ApplyRecipe, statement: SourceStatement, directory: Path, parent: RunTransaction | None
    ) -> None:
        """Execute the statements that `command` stands for, so that all of them are recorded or none."""
        statements = RecipeParser(self.session.hashes).expand_recipe(command, statement, directory)
        requests = [StepRequest(step, source, base) for step, source, base in statements if isinstance(step, Step)]
        options = RunOptions(planned_steps=requests)
        with nullcontext(parent) if parent else begin_transaction(self.session, options=options) as transaction:
            try:
                for parsed in statements:
                    self.execute_statement(*parsed, transaction)
            except LadleError as error:
                error.hints += (f"No step of {command.path} took effect.",)
                raise


def _save_plot(step: Plot, context: CompileContext, path: Path, suffix: str) -> None:
    """The `Session`'s plot callback. The runtime is a lower layer than `rendering`, so it cannot import it."""
    from ladle.rendering.plots import save_plot

    save_plot(step, context, path, suffix)

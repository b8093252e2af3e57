"""The read-eval-print loop. It reports every error and continues.

Modules that the first prompt does not need are imported inside methods, so that it appears quickly.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ladle.authoring.column_values import ColumnValueIndex
from ladle.authoring.multiline_input import parse_bare_heading, split_sentences
from ladle.authoring.preload import ModulePreloader
from ladle.authoring.symbols import SymbolTable
from ladle.dispatch.deferred import DeferredSentence, parse_or_defer
from ladle.dispatch.dispatcher import Dispatcher
from ladle.dispatch.output import create_default_sink
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count
from ladle.plan.names import quote_identifier
from ladle.redaction import redact_passwords
from ladle.repl.ansi_frontend import AnsiFrontend
from ladle.repl.dumb_frontend import DumbFrontend
from ladle.repl.frontend import PromptFrontend
from ladle.repl.history import WorkspaceHistory
from ladle.runtime.paths import rebase_step_paths
from ladle.runtime.session import Session
from ladle.runtime.settings import Settings
from ladle.runtime.step_request import SourceStatement
from ladle.system_errors import create_internal_error, translate_system_errors
from ladle.version import __version__
from ladle_grammar.ast import EditStep, Help, Pivot, Quit, StartWizard
from ladle_grammar.formatter.statements import format_step
from ladle_grammar.wizards import Answers, can_edit_in_wizard, get_wizard_answers

if TYPE_CHECKING:
    from ladle.authoring.completer import Suggestion
    from ladle.authoring.token_styles import StyledLine

_MAX_PROMPT_NAME_LENGTH = 24
_CANCELLED_MESSAGE = "Cancelled. Nothing is recorded."
_WELCOME_MESSAGE = f"""Ladle {__version__} combines and cleans tables. Type one step at a time, such as:

  Load the file sales.csv
  Keep the rows where Amount > 100
  Save as large.xlsx

Concatenate, Union, Column union, Horizontal merge, Join or Pivot alone starts a wizard.
Help lists every step, Undo takes one back, and Quit leaves.
"""


def run_repl(settings: Settings, start_new_run: bool) -> None:
    """Run until `Quit` or the end of input. The latest run is resumed unless `start_new_run` is true."""
    with ExitStack() as exit_stack:
        _Repl(settings, start_new_run, exit_stack).run()


class _Repl:
    def __init__(self, settings: Settings, start_new_run: bool, exit_stack: ExitStack) -> None:
        self._settings = settings
        self._start_new_run = start_new_run
        self._exit_stack = exit_stack
        self._output = create_default_sink()
        self._preloader = ModulePreloader()
        self._history = WorkspaceHistory(settings.workspace)
        on_idle = self._preloader.start
        self._frontend: PromptFrontend = (
            AnsiFrontend(self._history, on_idle, self._highlight_sentence)
            if _supports_ansi()
            else DumbFrontend(on_idle)
        )
        self._dispatcher: Dispatcher | None = None
        self._symbols = SymbolTable(None)
        self._values: ColumnValueIndex | None = None
        self._next_initial_text = ""
        self._should_show_rows = False  # Whether the last statement changed the current dataset without showing it.

    @property
    def _session(self) -> Session | None:
        return self._dispatcher.session if self._dispatcher else None

    def run(self) -> None:
        if self._settings.workspace.exists():
            self._open_dispatcher()
        self._print_welcome()
        with suppress(EOFError):
            while True:
                with suppress(KeyboardInterrupt):  # Ctrl-C at the prompt, or again while an interrupt is reported.
                    text = self._read_input()
                    with self._report_errors():
                        self._execute_input(text)

    def _open_dispatcher(self) -> Dispatcher:
        """Open the dispatcher on first use. It creates the workspace, which `Help` and `Quit` do not need."""
        if self._dispatcher is None:
            self._dispatcher = self._exit_stack.enter_context(Dispatcher(self._settings, self._output))
            self._values = ColumnValueIndex(self._dispatcher.session, self._preloader.wait)
            self._exit_stack.callback(self._values.wait_until_idle)
            self._history.save()
            if not self._start_new_run:
                self._dispatcher.session.resume_run()
        return self._dispatcher

    def _print_welcome(self) -> None:
        lines = _WELCOME_MESSAGE.split("\n")
        if self._session and (state := self._session.state).records:
            step_count = format_count(len(state.records), "step")
            lines = [
                f"Ladle {__version__}, carrying on run {state.number} ({step_count} so far).",
                "Show the log lists them, Help lists what you can type, and Quit leaves.",
            ]
        for line in lines:
            self._output.write_status(line)

    def _read_input(self) -> str:
        self._symbols = SymbolTable(self._session, values=self._values)
        dataset = self._symbols.current_dataset
        status = f"{dataset.version}: {dataset.size_label}" if dataset else ""
        initial_text, self._next_initial_text = self._next_initial_text, ""
        text = self._frontend.read_input(self._format_prompt(), status, self._suggest_completions, initial_text)
        self._add_to_history(text)
        self._symbols.values = None  # Echoing a sentence must not start a read while a statement runs.
        if self._values:
            self._values.wait_until_idle()
        return text

    def _add_to_history(self, text: str) -> None:
        self._history.add(text)
        if self._dispatcher:
            self._history.save()

    def _format_prompt(self) -> str:
        current_version = self._session and self._session.state.current
        name = current_version.name if current_version else "ladle"
        if len(name) > _MAX_PROMPT_NAME_LENGTH:
            name = "…" + name[-(_MAX_PROMPT_NAME_LENGTH - 1) :]
        return f"{name}> "

    def _suggest_completions(self, text: str) -> list[Suggestion]:
        from ladle.authoring.completer import complete_last_sentence

        return complete_last_sentence(text, self._symbols)

    def _highlight_sentence(self, sentence: str) -> list[StyledLine]:
        from ladle.authoring.token_styles import highlight_sentence

        return highlight_sentence(sentence, self._symbols)

    def _execute_input(self, text: str) -> None:
        """Execute the sentences of `text`. Stop at the first error, since later steps would get the wrong input."""
        sentences = split_sentences(text)
        self._should_show_rows = False
        interrupt_count = self._count_ignored_interrupts()
        for index, sentence in enumerate(sentences):
            try:
                if self._count_ignored_interrupts() > interrupt_count:  # Ctrl-C during the previous step's commit.
                    raise KeyboardInterrupt
                self._execute_statement(SourceStatement(sentence.text, "input", sentence.line))
            except (LadleError, KeyboardInterrupt) as error:
                if skipped_count := len(sentences) - index - 1:
                    self._add_to_history("\n".join(remaining.text for remaining in sentences[index:]))
                    if isinstance(error, LadleError):
                        skipped = format_count(skipped_count, "later sentence")
                        error.hints += (f"Not run: {skipped}. ↑ brings back the rest.",)
                raise
        if self._should_show_rows and self._session and self._session.state.current:
            self._show_rows(self._session)

    def _count_ignored_interrupts(self) -> int:
        return self._session.run_uninterrupted.ignored_interrupt_count if self._session else 0

    def _show_rows(self, session: Session) -> None:
        from ladle.dispatch.inspect_commands import show_current_head

        with _set_interrupt_message("Stopped showing the rows. The step is recorded."), session.lock_workspace():
            show_current_head(session, self._output)

    def _execute_statement(self, statement: SourceStatement) -> None:
        """Handle the commands that need the REPL or no workspace, and pass any other statement to the dispatcher."""
        node = parse_bare_heading(statement.text) or parse_or_defer(statement)
        if isinstance(node, DeferredSentence) and self._session is None and not any("." in word for word in node.words):
            statement.parse()  # It has no reading without data: raise its syntax error, and open no workspace.
        if isinstance(node, Quit):
            raise EOFError
        self._preloader.wait()
        match node:
            case Help(topic):
                from ladle.rendering.help import render_help

                self._output.write_text(render_help(topic, self._output.terminal_options))
            case StartWizard(heading):
                self._run_wizard(heading, answers={}, step_number=None)
            case EditStep(step_number):
                self._edit_step(step_number)
            case _:
                self._dispatch_statement(statement)

    def _dispatch_statement(self, statement: SourceStatement) -> None:
        dispatcher = self._open_dispatcher()
        previous_version = dispatcher.session.state.current
        try:
            dispatcher.execute(statement)
        except LadleError as error:
            with _set_interrupt_message(_CANCELLED_MESSAGE):
                from ladle.repl.disambiguation import resolve_ambiguity

                unambiguous_sentence = resolve_ambiguity(statement.text, error, self._frontend)
            self._execute_generated_sentence(unambiguous_sentence)
        else:
            self._should_show_rows = dispatcher.session.state.current != previous_version

    def _execute_generated_sentence(self, sentence: str) -> None:
        self._frontend.echo_sentence(self._format_prompt(), redact_passwords(sentence))
        self._add_to_history(sentence)
        self._dispatch_statement(SourceStatement(sentence, "input", 1))

    def _run_wizard(self, heading: str, answers: Answers, step_number: int | None) -> None:
        from ladle.repl.wizard import Wizard

        symbols = SymbolTable(self._session)
        if not symbols.datasets:
            hint = "Load them first: Load the file sales.csv"
            raise LadleError("There are no datasets to combine yet.", hint, code=ErrorCode.UNKNOWN_DATASET)
        if heading == Pivot.wizard_heading and not symbols.current_dataset:
            hint = f"Choose one first: Use {quote_identifier(next(iter(symbols.datasets)))}"
            raise LadleError("There is no current dataset to pivot.", hint, code=ErrorCode.NO_CURRENT_DATASET)
        with _set_interrupt_message(_CANCELLED_MESSAGE):
            sentence = Wizard(heading, self._open_dispatcher(), self._frontend, answers, step_number).run()
        self._execute_generated_sentence(sentence)
        if step_number is None:
            self._should_show_rows = False  # The wizard's preview has just shown them.

    def _edit_step(self, step_number: int) -> None:
        """Reopen the step's wizard if it has one. Otherwise prefill the next prompt with a `Change step` command."""
        from ladle.runtime.editing import get_step_index

        session = self._open_dispatcher().session
        record = session.state.records[get_step_index(session, step_number)]
        step = SourceStatement(record.sentence, f"step {step_number}").parse_step()
        if step.wizard_heading and can_edit_in_wizard(step):
            self._run_wizard(step.wizard_heading, get_wizard_answers(step), step_number)
        else:
            step_directory = session.workspace.from_stored_path(record.directory)
            rebased_step = rebase_step_paths(step, step_directory, Path.cwd(), record.absolute_paths)
            self._next_initial_text = f"Change step {step_number} to {format_step(rebased_step)}"

    @contextmanager
    def _report_errors(self) -> Iterator[None]:
        """Display and suppress any exception from the block, except those that end the REPL."""
        try:
            with translate_system_errors():
                yield
        except LadleError as error:
            self._frontend.show_error(str(error))
        except KeyboardInterrupt as interrupt:
            self._output.write_status(str(interrupt) or "Stopped. What was under way is not recorded.")
        except EOFError, BrokenPipeError, SystemExit:
            raise
        except BaseException as error:  # A Polars panic is not an `Exception`.
            if os.environ.get("LADLE_DEBUG"):
                raise
            self._frontend.show_error(str(create_internal_error(error)))


@contextmanager
def _set_interrupt_message(message: str) -> Iterator[None]:
    """Attach `message` to a `KeyboardInterrupt` from the block, for `_report_errors` to display."""
    try:
        yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt(message) from None


def _supports_ansi() -> bool:
    return os.environ.get("TERM") not in ("dumb", "unknown") and (sys.stdout.isatty() or sys.stderr.isatty())

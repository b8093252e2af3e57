"""The interface between the REPL and the terminal, and the terminal-independent description of a question."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from ladle.authoring.wizard_choices import Choice

if TYPE_CHECKING:
    from ladle.authoring.completer import Suggestion

type SuggestFunction = Callable[[str], list[Suggestion]]  # Takes the text before the cursor.


class BackRequested(Exception):
    """The user asked for the previous question. Cancelling all the questions raises `KeyboardInterrupt` instead."""


class Page(NamedTuple):
    """A question and the text around it."""

    question: str
    summary_lines: Sequence[str] = ()  # The earlier answers, shown above the question.
    help_lines: Sequence[str] = ()
    error_lines: Sequence[str] = ()  # Why the last answer was rejected.
    can_go_back: bool = False


class PromptFrontend(Protocol):
    def read_input(self, prompt: str, status: str, suggest: SuggestFunction, initial_text: str = "") -> str:
        """Read one or more sentences. Raise `EOFError` at the end of input."""

    def ask_choice(self, page: Page, choice: Choice) -> list[int]:
        """Return the indexes of the selected options."""

    def ask_text(self, page: Page, default: str, suggest: SuggestFunction) -> str:
        """Return the typed answer, which may be empty."""

    def echo_sentence(self, prompt: str, sentence: str) -> None:
        """Display a generated `sentence` as if the user had typed it."""

    def show_error(self, message: str) -> None: ...

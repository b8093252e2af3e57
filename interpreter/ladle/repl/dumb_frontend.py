"""The frontend for a terminal without cursor movement: line-buffered input and numbered lists."""

import sys
from collections.abc import Callable
from typing import override

from ladle.authoring.multiline_input import needs_continuation
from ladle.authoring.wizard_choices import Choice
from ladle.formatting import escape_control_characters
from ladle.repl.frontend import BackRequested, Page, PromptFrontend, SuggestFunction


class DumbFrontend(PromptFrontend):
    """`on_idle` is called before each sentence is read."""

    def __init__(self, on_idle: Callable[[], None]) -> None:
        self._on_idle = on_idle

    @override
    def read_input(self, prompt: str, status: str, suggest: SuggestFunction, initial_text: str = "") -> str:
        if initial_text:
            _print_lines("Type this again, with your changes:", *initial_text.split("\n"))
        self._on_idle()
        text = _read_line(prompt)
        while needs_continuation(text):
            text += "\n" + _read_line("... ".rjust(len(prompt)))
        return text

    @override
    def ask_choice(self, page: Page, choice: Choice) -> list[int]:
        _print_page(page)
        for number, option in enumerate(choice.options, 1):
            suffix = f"  ({option.description})" if option.description else ""
            _print_lines(f"{number:>4}. {option.text}{suffix}")
        if len(choice.default_indexes) == len(choice.options) > 2:
            default = "all"
        else:
            default = " ".join(str(index + 1) for index in choice.default_indexes)
        while True:
            answer = _read_answer(page, _describe_expected_selection(choice), default)
            indexes = _parse_selection(answer, choice) if answer else list(choice.default_indexes)
            if (
                indexes is not None
                and len(indexes) >= choice.min_count
                and (choice.allows_multiple or len(indexes) == 1)
            ):
                return indexes
            qualifier = "at least " if choice.allows_multiple else ""
            _print_lines(f"Choose {qualifier}{choice.min_count or 1} of the numbers 1 to {len(choice.options)}.")

    @override
    def ask_text(self, page: Page, default: str, suggest: SuggestFunction) -> str:
        _print_page(page)
        answer = _read_answer(page, "your answer, or none" if default else "your answer", default)
        return "" if answer.lower() == "none" else answer or default

    @override
    def echo_sentence(self, prompt: str, sentence: str) -> None:
        _print_lines(*(prompt + sentence).split("\n"))

    @override
    def show_error(self, message: str) -> None:
        _print_lines(*message.split("\n"))


def _describe_expected_selection(choice: Choice) -> str:
    if not choice.allows_multiple:
        return "a number"
    return "numbers, with spaces between" if choice.min_count else "numbers, with spaces between, or none"


def _parse_selection(answer: str, choice: Choice) -> list[int] | None:
    """Parse option numbers, the text of one option, `all` or `none` into indexes. Return None for anything else."""
    indexes = range(len(choice.options))
    index_by_number = {str(index + 1): index for index in indexes}
    words = answer.replace(",", " ").split()
    if all(word in index_by_number for word in words):
        return [index_by_number[word] for word in dict.fromkeys(words)]
    indexes_by_text = {"none": [], "all": list(indexes)}
    indexes_by_text |= {option.text.lower(): [index] for index, option in enumerate(choice.options)}
    return indexes_by_text.get(answer.lower())


def _print_page(page: Page) -> None:
    _print_lines("", page.question, *(f"  {line}" for line in (*page.help_lines, *page.error_lines)))


def _read_answer(page: Page, expected_input: str, default: str) -> str:
    commands = "back, or cancel" if page.can_go_back else "cancel"
    _print_lines(f"Type {expected_input}; or {commands}.")
    try:
        answer = _read_line(f"[{default}] > " if default else "> ").strip()
    except EOFError:
        raise KeyboardInterrupt from None
    if answer.lower() == "cancel":
        raise KeyboardInterrupt
    if answer.lower() == "back":
        raise BackRequested
    return answer


def _read_line(prompt: str) -> str:
    print(escape_control_characters(prompt), end="", file=sys.stderr, flush=True)
    try:
        if line := sys.stdin.readline():
            return line.rstrip("\r\n")
        raise EOFError
    except EOFError, KeyboardInterrupt:
        _print_lines("")  # Terminates the prompt's line.
        raise


def _print_lines(*lines: str) -> None:
    print(*map(escape_control_characters, lines), sep="\n", file=sys.stderr)

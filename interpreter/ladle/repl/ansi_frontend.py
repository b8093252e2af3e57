"""The frontend for a terminal that supports ANSI colours and cursor movement."""

import asyncio
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, override

from prompt_toolkit.application import Application
from prompt_toolkit.document import Document
from prompt_toolkit.filters import has_focus
from prompt_toolkit.formatted_text import AnyFormattedText, FormattedText, StyleAndTextTuples
from prompt_toolkit.history import History
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent, merge_key_bindings
from prompt_toolkit.layout import Container, FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.shortcuts import print_formatted_text
from prompt_toolkit.styles import Style

from ladle.authoring.multiline_input import needs_continuation
from ladle.authoring.wizard_choices import Choice
from ladle.formatting import escape_control_characters
from ladle.redaction import redact_passwords
from ladle.repl.frontend import BackRequested, Page, PromptFrontend, SuggestFunction
from ladle.repl.highlighting import HighlightFunction, SentenceLexer
from ladle.repl.line_editor import LineEditor
from ladle.repl.option_picker import OptionPicker

type _StyledLine = tuple[str, str]  # The style and the text.

_ESCAPE_TIMEOUT_SECONDS = 0.1  # An ESC byte that nothing follows in this time is the Esc key, not an escape sequence.
_MIN_WRAP_WIDTH = 20
_STYLE = Style.from_dict(  # Only the terminal's own palette, which suits its background.
    {
        "prompt": "bold",
        "question": "bold",
        "keyword": "ansibrightblue",
        "dataset": "ansimagenta",
        "name": "ansicyan",
        "value": "ansigreen",
        "muted": "ansibrightblack",
        "error": "ansired",
        "highlighted": "bold ansicyan",
        "completion-menu": "bg:default default",
        "completion-menu.completion.current": "bg:default default reverse",
        "scrollbar": "bg:default ansibrightblack",
    }
)


class AnsiFrontend(PromptFrontend):
    """`on_idle` is called after every render."""

    def __init__(self, history: History, on_idle: Callable[[], None], highlight: HighlightFunction) -> None:
        self._lexer = SentenceLexer(highlight)
        self._history = history
        self._on_idle = on_idle
        self._output = create_output(always_prefer_tty=True)
        if isinstance(self._output, Vt100_Output):
            self._output.enable_cpr = False  # Cursor position requests are unneeded, and some terminals never reply.

    @override
    def read_input(self, prompt: str, status: str, suggest: SuggestFunction, initial_text: str = "") -> str:
        def get_hint() -> str:
            if needs_continuation(buffer.text.rpartition("\n")[0]):
                return "Tab suggests · Enter on an empty line runs it · Ctrl-C drops it"
            key_hints = "Tab suggests · Help · Quit"
            return f"{escape_control_characters(status)} · {key_hints}" if status else key_hints

        def on_submit(event: KeyPressEvent) -> None:
            # Without bracketed paste, an indented continuation line is recognized by the keys that are still queued.
            queued_keys = event.key_processor.input_queue
            is_indent_queued = bool(queued_keys) and queued_keys[0].data in (" ", "\t")
            if needs_continuation(buffer.text) or (buffer.text.strip() and is_indent_queued):
                buffer.cursor_position += buffer.document.get_end_of_line_position()
                buffer.insert_text("\n")
            else:
                event.app.exit(result=buffer.text)
                buffer.text = redact_passwords(buffer.text)  # The final render stays on the screen.

        def on_ctrl_d(event: KeyPressEvent) -> None:
            if buffer.text:
                buffer.delete()
            else:
                event.app.exit(exception=EOFError)

        prompt = escape_control_characters(prompt)
        editor = LineEditor(prompt, suggest, get_hint, on_submit, self._lexer, self._history)
        buffer, key_bindings = editor.buffer, editor.key_bindings
        buffer.reset(Document(initial_text))
        key_bindings.add("escape", "enter", filter=has_focus(buffer))(lambda event: buffer.insert_text("\n  "))
        key_bindings.add("c-d", filter=has_focus(buffer))(on_ctrl_d)
        layout = Layout(editor.container, editor.input_window)
        return str(self._run_application(layout, key_bindings, erase_when_done=False))

    @override
    def ask_choice(self, page: Page, choice: Choice) -> list[int]:
        picker = OptionPicker(choice, reserved_line_count=len(self._wrap_lines(_format_page_header(page))) + 1)
        options = Window(FormattedTextControl(picker.render_options), dont_extend_height=True, always_hide_cursor=True)
        footer = _create_text_window(lambda: _format_key_hints(page, picker.get_key_hints()))
        key_bindings = picker.create_key_bindings()
        key_bindings.add("left")(_on_back_key)
        return list(self._run_page(page, HSplit([options, footer]), key_bindings))

    @override
    def ask_text(self, page: Page, default: str, suggest: SuggestFunction) -> str:
        key_hints = _format_key_hints(page, ["Tab suggest", "Enter go on"])
        editor = LineEditor("> ", suggest, lambda: key_hints, lambda event: event.app.exit(result=editor.buffer.text))
        editor.buffer.reset(Document(default))
        if default and not page.error_lines:  # Select the default, so that typing replaces it.
            editor.buffer.cursor_position = 0
            editor.buffer.start_selection()
            editor.buffer.cursor_position = len(default)
            assert editor.buffer.selection_state
            editor.buffer.selection_state.enter_shift_mode()
        return str(self._run_page(page, editor.container, editor.key_bindings)).strip()

    @override
    def echo_sentence(self, prompt: str, sentence: str) -> None:
        lines = [escape_control_characters(line) for line in sentence.split("\n")]
        highlight_line = self._lexer.lex_document(Document("\n".join(lines)))
        for index in range(len(lines)):
            prefix = " " * len(prompt) if index else escape_control_characters(prompt)
            self._print_fragments([("class:prompt", prefix), *highlight_line(index)])

    @override
    def show_error(self, message: str) -> None:
        cause, *detail_lines = message.split("\n")
        lines = [("class:error", cause), *(("", line) for line in detail_lines)]
        self._print_fragments(_join_lines(self._wrap_lines(lines)))

    def _run_page(self, page: Page, body: Container, key_bindings: KeyBindings) -> Any:
        key_bindings.add("escape", eager=True)(_on_back_key)
        header = _create_text_window(lambda: _join_lines(self._wrap_lines(_format_page_header(page))))
        return self._run_application(Layout(HSplit([header, body])), key_bindings, erase_when_done=True)

    def _wrap_lines(self, lines: Sequence[_StyledLine]) -> list[_StyledLine]:
        """Word-wrap `lines`, except those indented by four spaces: source excerpts, their carets and tables."""
        width = max(self._output.get_size().columns - 1, _MIN_WRAP_WIDTH)
        wrapped_lines: list[_StyledLine] = []
        for style, line in lines:
            is_prose = bool(line[:4].strip())
            segments = textwrap.wrap(line, width, subsequent_indent="  ", break_on_hyphens=False) if is_prose else []
            wrapped_lines += [(style, escape_control_characters(segment)) for segment in segments or [line]]
        return wrapped_lines

    def _run_application(self, layout: Layout, key_bindings: KeyBindings, erase_when_done: bool) -> Any:
        common_bindings = KeyBindings()
        common_bindings.add("c-c")(lambda event: event.app.exit(exception=KeyboardInterrupt))
        common_bindings.add("c-z")(lambda event: event.app.suspend_to_background())
        application = Application[Any](
            layout,
            _STYLE,
            key_bindings=merge_key_bindings([common_bindings, key_bindings]),
            erase_when_done=erase_when_done,
            output=self._output,
        )
        application.ttimeoutlen = _ESCAPE_TIMEOUT_SECONDS
        application.after_render += lambda _: self._on_idle()
        # `Application.run` would replace the SIGINT handler, and so drop the one with which Polars cancels a query.
        with asyncio.Runner() as runner:
            return runner.get_loop().run_until_complete(application.run_async(handle_sigint=False))

    def _print_fragments(self, fragments: StyleAndTextTuples) -> None:
        print_formatted_text(FormattedText(fragments), style=_STYLE, output=self._output)


def _format_page_header(page: Page) -> list[_StyledLine]:
    return [
        *(("", line) for line in page.summary_lines),
        ("", ""),
        ("class:question", page.question),
        *(("class:muted", line) for line in page.help_lines),
        *(("class:error", line) for line in page.error_lines),
    ]


def _join_lines(lines: Sequence[_StyledLine]) -> StyleAndTextTuples:
    return [(style, f"\n{text}" if index else text) for index, (style, text) in enumerate(lines)]


def _format_key_hints(page: Page, hints: Sequence[str]) -> StyleAndTextTuples:
    exit_hints = ["Esc back", "Ctrl-C cancel"] if page.can_go_back else ["Esc cancel"]
    return [("class:muted", " · ".join([*hints, *exit_hints]))]


def _create_text_window(text: AnyFormattedText) -> Window:
    return Window(FormattedTextControl(text), wrap_lines=True, dont_extend_height=True, always_hide_cursor=True)


def _on_back_key(event: KeyPressEvent) -> None:
    event.app.exit(exception=BackRequested)

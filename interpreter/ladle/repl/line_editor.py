"""A text input widget, with a hint line and a completion menu below it."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import override

from prompt_toolkit.buffer import Buffer, CompletionState
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import has_completions, has_focus, is_done
from prompt_toolkit.formatted_text import AnyFormattedText
from prompt_toolkit.history import History
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import BufferControl, ConditionalContainer, Dimension, FormattedTextControl, HSplit, Window
from prompt_toolkit.layout.menus import MultiColumnCompletionMenuControl
from prompt_toolkit.lexers import Lexer
from prompt_toolkit.widgets import SearchToolbar

from ladle.formatting import escape_control_characters
from ladle.repl.frontend import SuggestFunction

_MAX_MENU_ROWS = 6
_MAX_SUGGESTION_WIDTH = 40
_MENU_KEY_HINT = "Tab or arrows move · Enter takes it"


class _CompleterAdapter(Completer):
    """Adapts a `SuggestFunction` to prompt_toolkit. Inside a word, it completes only on request."""

    def __init__(self, suggest: SuggestFunction) -> None:
        # Keys that arrive together each queue a call for the same final text.
        self._suggest = lru_cache(maxsize=1)(suggest)

    @override
    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        if complete_event.completion_requested:  # Files and column values may have appeared since the last call.
            self._suggest.cache_clear()
        if complete_event.completion_requested or not document.current_char.strip():
            prefix = document.text_before_cursor
            for suggestion in self._suggest(prefix):
                yield Completion(
                    suggestion.text,
                    start_position=suggestion.start - len(prefix),
                    display=escape_control_characters(suggestion.text) + " ",
                    display_meta=escape_control_characters(suggestion.description),
                )


class LineEditor:
    """Enter applies the selected completion if there is one, and otherwise calls `on_submit`."""

    def __init__(
        self,
        prompt: str,
        suggest: SuggestFunction,
        get_hint: Callable[[], AnyFormattedText],
        on_submit: Callable[[KeyPressEvent], None],
        lexer: Lexer | None = None,
        history: History | None = None,
    ) -> None:
        self._on_submit = on_submit
        self.buffer = Buffer(completer=_CompleterAdapter(suggest), complete_while_typing=True, history=history)
        search = SearchToolbar(backward_search_prompt="Search what you have typed: ")

        def get_line_prefix(line_index: int, wrap_count: int) -> AnyFormattedText:
            if wrap_count:
                return ""
            return [("class:muted", "… ".rjust(len(prompt))) if line_index else ("class:prompt", prompt)]

        control = BufferControl(self.buffer, lexer=lexer, search_buffer_control=search.control, preview_search=True)
        self.input_window = Window(control, wrap_lines=True, get_line_prefix=get_line_prefix, dont_extend_height=True)
        menu = Window(
            MultiColumnCompletionMenuControl(1, _MAX_SUGGESTION_WIDTH),
            height=Dimension(max=_MAX_MENU_ROWS),
            dont_extend_height=True,
        )
        hint_control = FormattedTextControl(lambda: self._describe_selected_completion() or get_hint())
        hint_line = Window(hint_control, height=1, style="class:muted")
        footer = HSplit([search, hint_line, ConditionalContainer(menu, has_completions), Window()])
        self.container = HSplit([self.input_window, ConditionalContainer(footer, ~is_done)])
        self.key_bindings = KeyBindings()
        self.key_bindings.add("tab", filter=has_focus(self.buffer))(self._on_tab_key)
        self.key_bindings.add("enter", filter=has_focus(self.buffer))(self._on_enter_key)

    @property
    def _selected_completion(self) -> Completion | None:
        return self.buffer.complete_state.current_completion if self.buffer.complete_state else None

    def _describe_selected_completion(self) -> str:
        if self._selected_completion is None:
            return ""
        description = self._selected_completion.display_meta_text
        return f"{description} · {_MENU_KEY_HINT}" if description else _MENU_KEY_HINT

    def _on_tab_key(self, event: KeyPressEvent) -> None:
        """Apply the completion if there is exactly one, and otherwise select the next."""
        buffer = self.buffer
        if buffer.complete_state is None:
            request = CompleteEvent(completion_requested=True)
            if completions := list(buffer.completer.get_completions(buffer.document, request)):
                buffer.complete_state = CompletionState(buffer.document, completions)
        if buffer.complete_state and len(buffer.complete_state.completions) == 1:
            self._apply_completion(buffer.complete_state.completions[0])
        else:
            buffer.complete_next()

    def _on_enter_key(self, event: KeyPressEvent) -> None:
        if completion := self._selected_completion:
            self._apply_completion(completion)
        else:
            self._on_submit(event)

    def _apply_completion(self, completion: Completion) -> None:
        """Insert `completion`, followed by a space unless it is a directory or a function name."""
        self.buffer.apply_completion(completion)
        if not completion.text.endswith(("/", "(")) and not self.buffer.document.current_char.strip():
            self.buffer.insert_text(" ")

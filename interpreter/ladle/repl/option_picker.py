"""A scrolling list widget for single or multiple selection. Typing filters it."""

from prompt_toolkit.application import get_app
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.utils import get_cwidth

from ladle.authoring.wizard_choices import Choice
from ladle.formatting import escape_control_characters

_MAX_PADDED_WIDTH = 40
_MIN_VISIBLE_ROWS = 3
_MAX_VISIBLE_ROWS = 15
_OFFSET_BY_KEY = {"up": -1, "down": 1, "s-tab": -1, "tab": 1, "pageup": -10, "pagedown": 10}


class OptionPicker:
    """`reserved_line_count` is the height of the rest of the page. Options are identified by their index."""

    def __init__(self, choice: Choice, reserved_line_count: int) -> None:
        self._choice = choice
        self._reserved_line_count = reserved_line_count
        # Whether Enter accepts the highlighted option of a multiple selection when nothing is selected.
        self._accepts_highlighted_option = choice.min_count == 1 and choice.is_ordered
        defaults = choice.default_indexes
        preselects_defaults = choice.allows_multiple and not (self._accepts_highlighted_option and len(defaults) == 1)
        self._selected = dict.fromkeys(defaults if preselects_defaults else ())  # An ordered set.
        self._matching = list(range(len(choice.options)))
        self._highlighted: int | None = None
        if defaults:
            self._highlighted = defaults[0]
        elif choice.allows_multiple:
            self._highlighted = 0
        self._filter_text = ""
        self._error_message = ""

    def create_key_bindings(self) -> KeyBindings:
        bindings = KeyBindings()
        for key, offset in _OFFSET_BY_KEY.items():
            bindings.add(key)(lambda event, offset=offset: self._move_highlight(offset))
        bindings.add(Keys.Any)(lambda event: self._extend_filter(event.data if event.data.isprintable() else ""))
        bindings.add(Keys.BracketedPaste)(
            lambda event: self._extend_filter(escape_control_characters(event.data.strip()))
        )
        bindings.add("backspace")(lambda event: self._set_filter(self._filter_text[:-1]))
        bindings.add("enter")(self._on_enter_key)
        if self._choice.allows_multiple:
            bindings.add(" ")(lambda event: self._toggle_highlighted())
            bindings.add("c-a")(lambda event: self._toggle_all())
        return bindings

    def get_key_hints(self) -> list[str]:
        selection_hints = ["Space tick", "Ctrl-A all/none"] if self._choice.allows_multiple else []
        enter_hint = "Enter go on" if self._selected or not self._choice.min_count else "Enter choose"
        return ["↑↓ move", *selection_hints, enter_hint]

    def render_options(self) -> StyleAndTextTuples:
        options = self._choice.options
        texts = {index: escape_control_characters(options[index].text) for index in self._get_visible_indexes()}
        width = min(_MAX_PADDED_WIDTH, max(map(get_cwidth, texts.values()), default=0))
        fragments: StyleAndTextTuples = []
        for index, text in texts.items():
            style, pointer = ("class:highlighted", ">") if index == self._highlighted else ("", " ")
            padding = " " * (width - get_cwidth(text))
            fragments.append((style, f"{pointer} {self._render_checkbox(index)}{text}"))
            fragments.append(("class:muted", f"{padding}  {escape_control_characters(options[index].description)}\n"))
        return [*fragments, self._render_status_line(len(texts))]

    def _get_visible_indexes(self) -> list[int]:
        """Return the matching options that fit the terminal, centred on the highlighted one."""
        free_row_count = get_app().output.get_size().rows - self._reserved_line_count - 2
        height = max(_MIN_VISIBLE_ROWS, min(_MAX_VISIBLE_ROWS, free_row_count))
        position = self._matching.index(self._highlighted) if self._highlighted is not None else 0
        start = max(0, min(position - height // 2, len(self._matching) - height))
        return self._matching[start : start + height]

    def _render_status_line(self, visible_count: int) -> tuple[str, str]:
        if self._error_message:
            return "class:error", f"  {self._error_message}"
        messages = [f"{len(self._selected):,} of {len(self._choice.options):,} ticked."] if self._selected else []
        if self._filter_text:
            prefix = "Only those with" if self._matching else "None has"
            messages.append(f"{prefix} “{self._filter_text}”; Backspace shows more.")
        elif visible_count < len(self._matching):
            messages.append(f"{len(self._matching) - visible_count:,} more: scroll, or type to find one.")
        return "class:muted", "  " + " ".join(messages)

    def _render_checkbox(self, index: int) -> str:
        if not self._choice.allows_multiple:
            return ""
        if index not in self._selected:
            return "[ ] "
        return f"[{list(self._selected).index(index) + 1}] " if self._choice.is_ordered else "[x] "

    def _move_highlight(self, offset: int) -> None:
        if self._matching:
            position = -1 if self._highlighted is None else self._matching.index(self._highlighted)
            self._highlighted = self._matching[max(0, min(position + offset, len(self._matching) - 1))]

    def _extend_filter(self, text: str) -> None:
        self._set_filter(self._filter_text + text)

    def _set_filter(self, filter_text: str) -> None:
        """List the options that contain `filter_text`, and highlight the earliest match, then the shortest."""
        self._filter_text, self._error_message = filter_text, ""
        query = filter_text.casefold()
        texts = [option.text.casefold() for option in self._choice.options]
        self._matching = [index for index, text in enumerate(texts) if query in text]
        if filter_text:
            self._highlighted = min(
                self._matching, key=lambda index: (texts[index].find(query), len(texts[index])), default=None
            )

    def _toggle_highlighted(self) -> None:
        if self._highlighted in self._selected:
            del self._selected[self._highlighted]
        elif self._highlighted is not None:
            self._selected[self._highlighted] = None
        self._set_filter("")

    def _toggle_all(self) -> None:
        """Select all matching options, or deselect them if they are all selected already."""
        if all(index in self._selected for index in self._matching):
            self._selected = dict.fromkeys(sorted(self._selected.keys() - self._matching))
        else:
            self._selected |= dict.fromkeys(self._matching)
        self._error_message = ""

    def _on_enter_key(self, event: KeyPressEvent) -> None:
        choice, selected = self._choice, dict(self._selected)
        if not choice.allows_multiple or self._filter_text or (self._accepts_highlighted_option and not selected):
            if self._highlighted is None:
                self._error_message = "" if self._filter_text else "Choose one with ↑ and ↓ first."
                return
            selected[self._highlighted] = None
        defaults = choice.default_indexes
        if list(selected) == list(dict.fromkeys(defaults)) and len(defaults) >= choice.min_count:
            event.app.exit(result=list(defaults))  # Preserves the order and any duplicates of the default.
        elif len(selected) < choice.min_count:
            self._error_message = f"Tick at least {choice.min_count}, with Space."
        else:
            event.app.exit(result=list(selected) if choice.is_ordered else sorted(selected))

"""Terminal width, ANSI styles and width-aware text helpers."""

from enum import StrEnum
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

_DEFAULT_WIDTH = 100


class AnsiStyle(StrEnum):
    """SGR codes. The colours come from the terminal's palette, so they suit dark and light backgrounds."""

    BOLD = "1"
    DIM = "2"
    RED = "31"
    GREEN = "32"
    YELLOW = "33"
    BLUE = "34"
    MAGENTA = "35"
    CYAN = "36"


class TerminalOptions(NamedTuple):
    width: int | None = None  # None means unlimited, as for a pipe.
    has_colour: bool = False

    @property
    def effective_width(self) -> int:
        return self.width or _DEFAULT_WIDTH

    def apply_style(self, text: str, style: AnsiStyle | None) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.has_colour and style and text else text


def truncate_to_width(text: str, width: int) -> str:
    """Truncate `text` to `width` terminal cells, with an ellipsis. An East Asian wide character takes two cells."""
    return text if cell_len(text) <= width else set_cell_size(text, max(0, width - 1)).rstrip() + "…"


def get_padding(text: str, width: int) -> str:
    return " " * (width - cell_len(text))


def draw_bar(length: float) -> str:
    """Draw a bar of `length` terminal cells, rounded to eighths. A positive `length` draws at least one eighth."""
    full_cells, eighths = divmod(max(round(length * 8), 1 if length > 0 else 0), 8)
    return "█" * full_cells + " ▏▎▍▌▋▊▉"[eighths].strip()

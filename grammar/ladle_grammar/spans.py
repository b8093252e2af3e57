"""Strings that carry their offsets in the source sentence."""

import re
from typing import Self


class SpannedStr(str):
    """A name, path or value from a sentence. It compares equal to a plain `str`; `start` and `end` are its offsets."""

    start: int
    end: int

    @classmethod
    def from_span(cls, text: str, start: int, end: int) -> Self:
        spanned = cls(text)
        spanned.start, spanned.end = start, end
        return spanned

    def with_text(self, text: str) -> Self:
        """Return `text` with the offsets of this string."""
        return self.from_span(text, self.start, self.end)


def replace_line_breaks(name: str) -> str:
    """Replace each line break in `name`, and the whitespace around it, with one space, as name matching does."""
    if "\n" not in name and "\r" not in name:
        return name
    lines = (line.strip() for line in re.split("[\r\n]", name))
    return " ".join(line for line in lines if line)

"""Formats counts, lists and sizes for messages."""

from collections.abc import Iterable

from ladle.lazy_regex import compile_lazily

_CONTROL = compile_lazily("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_control_characters(text: str) -> str:
    """Replace control characters with backslash escapes, so that a terminal cannot interpret them."""
    return text if text.isprintable() else _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def format_count(count: int, noun: str, plural: str | None = None) -> str:
    """Return text such as `1 row` or `9,131 rows`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_list(items: Iterable[str], conjunction: str = "and", max_items: int | None = None) -> str:
    """Return text such as `a, b and c`. Items after the first `max_items` are replaced by their count."""
    words = list(items)
    if max_items is not None and len(words) > max_items + 1:
        words = [*words[:max_items], f"{len(words) - max_items:,} more"]
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else "".join(words)


def format_byte_size(byte_count: float) -> str:
    """Return text such as `512 bytes` or `1.5 MB`."""
    for unit, factor in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if byte_count >= factor:
            return f"{byte_count / factor:,.1f} {unit}"
    return format_count(int(byte_count), "byte")

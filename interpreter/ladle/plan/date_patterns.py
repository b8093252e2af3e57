"""Translates spreadsheet date patterns, such as `DD.MM.YYYY`, to strftime formats."""

import re

from ladle.errors import ErrorCode, LadleError
from ladle.lazy_regex import compile_lazily

_TOKEN = compile_lazily(r"""(?i)'[^']*'|"[^"]*"|\\.|am/pm|\.[f0]+|(?-i:\.S+(?![Ss]))|([a-z])\1*|.""", re.DOTALL)
_DIRECTIVES = {
    "yyyy": "%Y",
    "yy": "%y",
    "mmmm": "%B",
    "mmm": "%b",
    "mm": "%m",
    "m": "%-m",
    "dddd": "%A",
    "ddd": "%a",
    "dd": "%d",
    "d": "%-d",
    "hh": "%H",
    "h": "%-H",
    "ss": "%S",
    "s": "%-S",
    "am/pm": "%p",
    "a": "%p",
    "tt": "%p",
}


def to_strftime_format(pattern: str) -> str:
    """Translate `pattern`, whose letter case is ignored.

    `mm` means minutes after an hour field or before a second field, and otherwise the month. Quotes or a backslash
    make letters literal.
    """
    tokens = [match[0] for match in _TOKEN.finditer(pattern)]
    output = ["" if token.lower() in _DIRECTIVES else _translate_literal(token, pattern) for token in tokens]
    field_indices = [index for index, token in enumerate(tokens) if token.lower() in _DIRECTIVES]
    if not field_indices:
        raise _make_token_error(pattern, pattern)
    initials = [tokens[index][0].lower() for index in field_indices]
    has_am_pm = "a" in initials or "t" in initials
    for index, previous_initial, next_initial in zip(
        field_indices, ["", *initials[:-1]], [*initials[1:], ""], strict=True
    ):
        directive = _DIRECTIVES[tokens[index].lower()]
        if directive.endswith("m") and (previous_initial == "h" or next_initial == "s"):
            directive = directive.replace("m", "M")
        elif directive.endswith("H") and has_am_pm:
            directive = directive.replace("H", "I")
        output[index] = directive
    return "".join(output)


def _translate_literal(token: str, pattern: str) -> str:
    """Translate a `token` that is not in `_DIRECTIVES`: literal text, or fractions of a second."""
    if len(token) > 1 and token[0] in "'\"\\":
        token = token[1] if token[0] == "\\" else token[1:-1]
    elif len(token) > 1 and token[0] == ".":
        return "%.3f" if len(token) <= len(".000") else "%.6f"
    elif token.isascii() and token.isalpha() and token != "T":
        raise _make_token_error(token, pattern)
    return token.replace("%", "%%")


def _make_token_error(token: str, pattern: str) -> LadleError:
    return LadleError(
        f'"{token}" is not a part of a date pattern.',
        'The parts are YYYY, YY, MMMM, MMM, MM, M, DDDD, DDD, DD, D, HH, H, mm, ss and AM/PM, as in "DD.MM.YYYY".',
        "Put other letters in single quotes.",
        code=ErrorCode.INVALID_ARGUMENT,
        at=pattern,
    )

"""Literal text search and replacement, with or without regard to letter case."""

import re

from ladle.plan.expressions import Expr, Op, make_call

# Unicode's white space, then the zero-width space, the word joiner and the byte order mark.
_TRIMMED_CHARACTERS = (
    " \t\n\v\f\r\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\u200b\u2060\ufeff"
)


def trim_text(text: Expr) -> Expr:
    """Remove white space and zero-width spaces from both ends of `text`."""
    return make_call(Op.STRIP, text, option=_TRIMMED_CHARACTERS)


def escape_regex(literal: str) -> str:
    """Return a regular expression for exactly `literal`. `re.escape` adds escapes that engines read differently."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", literal)


def replace_substring(value: Expr, old: str, new: str, ignore_case: bool) -> Expr:
    """Replace every occurrence of `old` in `value` with `new`. The result may be an empty string."""
    if ignore_case:
        return make_call(Op.REPLACE_PATTERN, value, option=("(?i)" + escape_regex(old), new.replace("$", "$$")))
    return make_call(Op.REPLACE, value, option=(str(old), str(new)))

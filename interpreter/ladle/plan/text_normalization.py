"""Expressions that normalize the Unicode form, the accents or the letter case of text."""

from ladle.plan.expressions import Expr, Op, make_call

_COMBINING_ACCENTS = "[\u0300-\u036f]+"  # The marks of other blocks are vowels and the like, not accents.
_STROKE_TRANSLATION = ("øØłŁđĐħĦŧŦ", "oOlLdDhHtT")  # Unicode has no decomposition for these.
# `Op.TITLE` capitalizes each letter that follows no letter. A noncharacter and a letter in front prevent that.
_WORD_CONTINUATION = "\ufdd0X"
_INNER_LETTER = r"([0-9\u0300-\u036f])(\p{L})|\b(['’])((?i:s|t|d|m|ll|re|ve)\b)"


def normalize_text(text: Expr, form: str = "NFC") -> Expr:
    return make_call(Op.NORMALIZE, text, option=form)


def remove_accents(text: Expr) -> Expr:
    base_characters = make_call(Op.REPLACE_PATTERN, normalize_text(text, "NFD"), option=(_COMBINING_ACCENTS, ""))
    return make_call(Op.TRANSLATE, normalize_text(base_characters), option=_STROKE_TRANSLATION)


def convert_to_title_case(text: Expr) -> Expr:
    """Capitalize each word, but no letter after a digit (`5th`) and no contraction (`Joe's`, unlike `O'Neil`)."""
    replacement = "${1}${3}" + _WORD_CONTINUATION + "${2}${4}"
    marked = make_call(Op.REPLACE_PATTERN, text, option=(_INNER_LETTER, replacement))
    return make_call(Op.REPLACE, make_call(Op.TITLE, marked), option=(_WORD_CONTINUATION, ""))

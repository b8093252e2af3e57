"""Scalar functions of text. Positions count code points from 1, and an empty result is missing."""

import re
from collections.abc import Callable

from ladle.compiler.arguments import Argument
from ladle.compiler.functions.registry import register_function
from ladle.errors import ErrorCode, LadleError
from ladle.plan.arithmetic import add_numbers
from ladle.plan.casting import cast_to
from ladle.plan.expressions import (
    Call,
    Constant,
    Expr,
    Op,
    make_call,
    make_if,
    make_null_if_empty,
    make_number,
    make_predicate,
    make_text,
)
from ladle.plan.text_normalization import convert_to_title_case, normalize_text, remove_accents
from ladle.plan.text_patterns import escape_regex, replace_substring
from ladle.plan.types import COUNT, make_integer_type
from ladle.plan.value_formatting import format_as_text

_CASE_OPS = {"upper": Op.UPPER, "lower": Op.LOWER, "proper": Op.TITLE}
_NORMALIZERS: dict[str, Callable[[Expr], Expr]] = {
    "title_case": convert_to_title_case,
    "remove_accents": remove_accents,
    "normalize": normalize_text,
}
_MAX_PAD_WIDTH = 1_000
_MAX_SPLIT_POSITION = 1_000


@register_function(*_CASE_OPS)
def _compile_case_conversion(name: str, value: Argument) -> Expr:
    return make_call(_CASE_OPS[name], value.require_text(name))


@register_function(*_NORMALIZERS)
def _compile_normalization(name: str, value: Argument) -> Expr:
    result = _NORMALIZERS[name](value.require_text(name))
    return make_null_if_empty(result) if name == "remove_accents" else result


@register_function("trim")
def _compile_trim(name: str, value: Argument) -> Expr:
    return make_null_if_empty(make_call(Op.STRIP, value.require_text(name)))


@register_function("length", aliases={"len": "length"})
def _compile_length(name: str, value: Argument) -> Expr:
    return Call(Op.LENGTH, (value.coerce_to_text(name),), COUNT)


@register_function("left")
def _compile_left(name: str, value: Argument, count: Argument) -> Expr:
    text, length = value.coerce_to_text(name), _clamp_to_zero(count.require_integer(name))
    return make_null_if_empty(make_call(Op.SUBSTRING, text, make_number(0), length))


@register_function("right")
def _compile_right(name: str, value: Argument, count: Argument) -> Expr:
    text, length = value.coerce_to_text(name), _clamp_to_zero(count.require_integer(name))
    return make_null_if_empty(make_call(Op.RIGHT, text, length))


@register_function("mid", aliases={"substring": "mid"})
def _compile_mid(name: str, value: Argument, start: Argument, count: Argument) -> Expr:
    offset = _clamp_to_zero(add_numbers(start.require_integer(name), make_number(-1)))
    text, length = value.coerce_to_text(name), _clamp_to_zero(count.require_integer(name))
    return make_null_if_empty(make_call(Op.SUBSTRING, text, offset, length))


@register_function("find")
def _compile_find(name: str, value: Argument, part: Argument) -> Expr:
    prefix = _split_at_separator(name, value, part, "before")
    return add_numbers(Call(Op.LENGTH, (prefix,), COUNT), make_number(1))


@register_function("before", "after", aliases={"textbefore": "before", "textafter": "after"})
def _compile_before_or_after(name: str, value: Argument, separator: Argument) -> Expr:
    return make_null_if_empty(_split_at_separator(name, value, separator, side=name))


@register_function("split_part")
def _compile_split_part(name: str, value: Argument, separator: Argument, position: Argument) -> Expr:
    index = position.require_constant_integer(name, 1, _MAX_SPLIT_POSITION) - 1
    text, separator_text = value.coerce_to_text(name), _require_separator(name, separator)
    part_count = index + 2  # The last part holds the remainder, so there is one after the requested part.
    return make_null_if_empty(make_call(Op.SPLIT_PART, text, option=(separator_text, part_count, index)))


@register_function("concat", aliases={"concatenate": "concat"})
def _compile_concat(name: str, first: Argument, *rest: Argument) -> Expr:
    texts = (make_call(Op.COALESCE, format_as_text(argument.expr), make_text("")) for argument in (first, *rest))
    return make_null_if_empty(make_call(Op.CONCAT, *texts))


@register_function("extract")
def _compile_extract(name: str, value: Argument, pattern: Argument) -> Expr:
    regex, group_count = pattern.require_regex(name)
    group = 1 if group_count else 0
    return make_null_if_empty(make_call(Op.EXTRACT, value.coerce_to_text(name), option=(regex, group)))


@register_function("replace", aliases={"substitute": "replace"})
def _compile_replace(name: str, value: Argument, old: Argument, new: Argument) -> Expr:
    text, old_text = value.coerce_to_text(name), old.require_constant_text(name)
    if not old_text:
        return text
    return make_null_if_empty(replace_substring(text, old_text, new.require_constant_text(name), old.ignore_case))


@register_function("replace_pattern", aliases={"regexp_replace": "replace_pattern"})
def _compile_replace_pattern(name: str, value: Argument, pattern: Argument, new: Argument) -> Expr:
    regex, group_count = pattern.require_regex(name)
    template = new.require_constant_text(name)

    def translate_reference(match: re.Match[str]) -> str:
        """Translate `$1` to the engine's `${1}`, and escape any other dollar sign."""
        if match[1] is None:
            return "$$"
        if int(match[1]) > group_count:
            cause = f"The pattern has no group {match[1]}."
            raise LadleError(cause, "For a dollar sign, type $$.", at=new.formula, code=ErrorCode.INVALID_ARGUMENT)
        return f"${{{match[1]}}}"

    if (backreference := re.search(r"\\([1-9])", template)) and int(backreference[1]) <= group_count:
        raise LadleError(
            f"{backreference[0]} in the replacement is literal text, not a group reference.",
            f"For the group, type ${backreference[1]}.",
            at=new.formula,
            code=ErrorCode.INVALID_ARGUMENT,
        )
    replacement = re.sub(r"\$(?:([0-9])|\$)?", translate_reference, template)
    return make_null_if_empty(make_call(Op.REPLACE_PATTERN, value.coerce_to_text(name), option=(regex, replacement)))


@register_function("pad")
def _compile_pad(name: str, value: Argument, width: Argument, character: Argument | None = None) -> Expr:
    fill_character = "0" if character is None else str(character.require_constant_text(name))
    if character is not None and len(fill_character) != 1:
        cause = f"`{name}` fills with one character, not {character}."
        raise LadleError(cause, at=character.formula, code=ErrorCode.INVALID_ARGUMENT)
    text, min_length = value.coerce_to_text(name), width.require_constant_integer(name, 0, _MAX_PAD_WIDTH)
    padded = make_call(Op.PAD_START, text, option=(min_length, fill_character))
    if fill_character == "0" and value.type.is_number:  # Move a minus sign in front of the zeros.
        return make_call(Op.REPLACE_PATTERN, padded, option=("^(0+)-", "-${1}"))
    return padded


def _clamp_to_zero(count: Expr) -> Expr:
    """Return `count`, or 0 where it is negative. A missing value stays missing."""
    if isinstance(count, Constant) and isinstance(count.value, int):
        return make_number(max(0, count.value))
    count = cast_to(count, make_integer_type())
    # `Op.GREATEST` skips missing values, so it would turn them into 0.
    return make_call(Op.SUBTRACT, count, make_call(Op.LEAST, count, make_number(0)))


def _split_at_separator(name: str, value: Argument, separator: Argument, side: str) -> Expr:
    """Return the text "before" or "after" the first `separator` in `value`, or missing if there is none."""
    text, separator_text = value.coerce_to_text(name), _require_separator(name, separator)
    index = 0 if side == "before" else 1
    if separator.ignore_case:
        regex = f"(?is)^(.*?){escape_regex(separator_text)}(.*)$"
        return make_call(Op.EXTRACT, text, option=(regex, index + 1))
    part = make_call(Op.SPLIT_PART, text, option=(separator_text, 2, index))
    return part if side == "after" else make_if(make_predicate(Op.CONTAINS, text, make_text(separator_text)), part)


def _require_separator(name: str, separator: Argument) -> str:
    if separator_text := separator.require_constant_text(name):
        return str(separator_text)
    cause = f"There is nothing between these quotes for `{name}` to look for."
    raise LadleError(cause, at=separator.formula, code=ErrorCode.INVALID_ARGUMENT)

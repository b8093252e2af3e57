"""Compiles the expressions of a plan to Polars expressions."""

import datetime as dt
import operator
import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from math import inf, nan

import polars as pl

from ladle.engines.dtypes import select_column, to_polars_dtype
from ladle.engines.polars.csv_scan import PARSING_OPS, compile_parsing_call
from ladle.plan.expressions import Call, Column, Constant, Expr, Op, Value
from ladle.plan.types import FLOAT_DIGITS, MAX_DIGITS, DataType, TypeKind

_PERIODS = {"year": "1y", "quarter": "1q", "month": "1mo", "week": "1w"}
_ARITHMETIC = (Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.DIVIDE, Op.REMAINDER)
_MAX_EXACT_FLOAT = 10.0**FLOAT_DIGITS

_SIMPLE_OPS: dict[Op, Callable[..., pl.Expr]] = {
    Op.ADD: operator.add,
    Op.SUBTRACT: operator.sub,
    Op.POWER: lambda base, exponent: _mask_non_finite(base.pow(exponent)),
    Op.LOG: lambda value: _mask_non_finite(value.log()),
    Op.FLOOR_DIVIDE: operator.floordiv,
    Op.ATAN2: pl.arctan2,
    Op.NEGATE: operator.neg,
    Op.ABS: pl.Expr.abs,
    Op.FLOOR: pl.Expr.floor,
    Op.CEILING: pl.Expr.ceil,
    Op.EQUAL: operator.eq,
    Op.LESS: operator.lt,
    Op.LESS_OR_EQUAL: operator.le,
    Op.IS_MISSING: pl.Expr.is_null,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.NOT: pl.Expr.not_,
    Op.COALESCE: lambda first, *rest: pl.coalesce(first, *rest) if len(rest) != 1 else first.fill_null(rest[0]),
    Op.LEAST: pl.min_horizontal,
    Op.GREATEST: pl.max_horizontal,
    Op.NULL_IF_EMPTY: lambda text: text.replace("", None),
    Op.CONCAT: pl.concat_str,
    Op.UPPER: lambda text: text.str.to_uppercase(),
    Op.LOWER: lambda text: text.str.to_lowercase(),
    Op.TITLE: lambda text: text.str.to_titlecase(),
    Op.LENGTH: lambda text: text.str.len_chars().cast(pl.Int64),
    Op.RIGHT: lambda text, length: text.str.tail(length),
    Op.CONTAINS: lambda text, part: text.str.contains(part, literal=True),
    Op.STARTS_WITH: lambda text, part: text.str.starts_with(part),
    Op.ENDS_WITH: lambda text, part: text.str.ends_with(part),
    Op.ADD_MONTHS: lambda value, months: value.dt.offset_by(months.cast(pl.String) + "mo"),
    Op.MAKE_DATE: lambda *parts: _bind_values(_make_date, *parts),
}

# Each function receives the compiled argument and `Call.option`.
_OPS_WITH_OPTION: dict[Op, Callable[..., pl.Expr]] = {
    Op.TRIGONOMETRY: lambda value, name: replace_nan_with_null(getattr(value, re.sub("^a", "arc", name))()),
    Op.NORMALIZE: lambda text, form: text.str.normalize(form),
    Op.TRANSLATE: lambda text, option: text.str.replace_many(*map(list, option)),
    Op.PAD_START: lambda text, option: text.str.pad_start(*option),
    Op.STRIP: lambda text, characters: text.str.strip_chars(characters),
    Op.STRIP_START: lambda text, characters: text.str.strip_chars_start(characters),
    Op.STRIP_END: lambda text, characters: text.str.strip_chars_end(characters),
    Op.REPLACE: lambda text, option: text.str.replace_all(*option, literal=True),
    Op.REPLACE_PATTERN: lambda text, option: text.str.replace_all(*option),
    Op.EXTRACT: lambda text, option: text.str.extract(*option),
    Op.SPLIT_PART: lambda text, option: text.str.splitn(option[0], option[1]).struct[option[2]],
    Op.COUNT_OCCURRENCES: lambda text, part: text.str.count_matches(part, literal=True).cast(pl.Int64),
    Op.MATCHES: lambda text, pattern: text.str.contains(pattern),
    Op.DATE_PART: lambda value, part: getattr(value.dt, part)().cast(pl.Int64),
    Op.START_OF: lambda date, period: date.dt.truncate(_PERIODS[period]),
    Op.IN_ZONE: lambda value, zone: value.dt.convert_time_zone(zone).dt.replace_time_zone(None),
    Op.FORMAT_TEMPORAL: lambda value, format_: value.dt.to_string(format_),
}


def compile_expression(expr: Expr) -> pl.Expr:
    """Compile `expr`, which must contain no aggregate call."""
    match expr:
        case Column(name):
            return select_column(name)
        case Constant(float(value), type_):  # Not cached, because 0.0 equals -0.0.
            return _compile_constant.__wrapped__(value, type_)
        case Constant(value, type_):
            return _compile_constant(value, type_)
        case Call() if _is_float_arithmetic(expr):
            result = _compile_float_arithmetic(expr)
            return replace_nan_with_null(result) if _can_give_nan(expr) else result
        case Call(Op.IF, (condition, then, otherwise)):
            return (
                pl.when(compile_condition(condition))
                .then(compile_expression(then))
                .otherwise(compile_expression(otherwise))
            )
        case Call(Op.LESS, (Call(Op.LENGTH | Op.BYTE_LENGTH) as left, Call(Op.LENGTH | Op.BYTE_LENGTH) as right)):
            return _compile_length(left) < _compile_length(right)
        case Call(Op.LESS, (Constant(0), Call(Op.BYTE_LENGTH) as length)):
            return _compile_length(length) > 0
        case Call():
            return _compile_call(expr, [compile_expression(arg) for arg in expr.args])
    raise TypeError(f"{expr} belongs in an Aggregate or a Window")


def compile_condition(condition: Expr) -> pl.Expr:
    """Compile `condition` for a use in which null acts as false, so that it needs no conversion to false."""
    match condition:
        case Call(Op.COALESCE, (operand, Constant(False))):
            return compile_condition(operand)
        case Call(Op.AND, (first, second)):
            return compile_condition(first) & compile_condition(second)
    return compile_expression(condition)


def replace_nan_with_null(value: pl.Expr) -> pl.Expr:
    return value.replace(nan, None)


def format_plain_text(value: pl.Expr, type_: DataType) -> pl.Expr:
    """Compile `Op.PLAIN_TEXT` for a `value` of type `type_`."""
    match type_.kind:
        case TypeKind.FLOAT:
            return value.cast(pl.String).str.strip_suffix(".0").replace("-0", "0")
        case TypeKind.DATETIME | TypeKind.TIME:
            format_ = "%H:%M:%S%.6f" if type_.kind is TypeKind.TIME else "%Y-%m-%d %H:%M:%S%.6f"
            return value.dt.to_string(format_).str.strip_chars_end("0").str.strip_suffix(".")
        case _:
            return value.cast(pl.String)


def _cast_value(value: pl.Expr, source: DataType, target: DataType, strict: bool = True) -> pl.Expr:
    if to_polars_dtype(source) == to_polars_dtype(target):
        return value
    if source.kind is TypeKind.FLOAT and target.is_exact:
        exact = _bind_values(lambda bound: _cast_float_to_decimal(bound, target.scale, strict), value)
        return exact.cast(to_polars_dtype(target), strict=strict)
    if _is_decimal(source) and target.kind is TypeKind.FLOAT and source.digits + source.scale > FLOAT_DIGITS:
        return _bind_values(lambda bound: _cast_decimal_to_float(bound, source.scale), value)
    if source.kind is target.kind is TypeKind.DATETIME:
        return value.dt.replace_time_zone("UTC" if target.is_timezone_aware else None)
    return value.cast(to_polars_dtype(target), strict=strict)


@lru_cache(maxsize=256, typed=True)
def _compile_constant(value: Value, type_: DataType) -> pl.Expr:
    """Build decimals and dates by casting. `pl.lit` would import NumPy, which takes longer than a small recipe."""
    if value is not None and _is_decimal(type_):
        return pl.lit(f"{Decimal(str(value)):f}").cast(to_polars_dtype(type_))
    if isinstance(value, dt.date) and type_.kind is TypeKind.DATE:
        return pl.lit((value - dt.date(1970, 1, 1)).days).cast(pl.Date)
    return pl.lit(value, to_polars_dtype(type_))


@lru_cache(maxsize=8)  # Each column of a load has the same missing markers.
def _compile_list(values: tuple[Value, ...], type_: DataType) -> pl.Series:
    return pl.Series(values, dtype=to_polars_dtype(type_)).implode()


def _compile_call(call: Call, args: list[pl.Expr]) -> pl.Expr:
    if call.op in _SIMPLE_OPS:
        return _SIMPLE_OPS[call.op](*args)
    if call.op in PARSING_OPS:
        return compile_parsing_call(call, *args)
    first, source_type, result_dtype = args[0], call.args[0].type, to_polars_dtype(call.type)
    if call.op in _OPS_WITH_OPTION:
        return _OPS_WITH_OPTION[call.op](first, call.option)
    match call.op:
        case Op.CAST | Op.TRY_CAST:
            return _cast_value(first, source_type, call.type, strict=call.op is Op.CAST)
        case Op.ROUND if source_type.kind is TypeKind.FLOAT:
            return _bind_values(lambda value: _round_float(value, call.option), first)
        case Op.ROUND:
            return first.round(call.option, mode="half_away_from_zero")
        case Op.IS_IN:
            return first.is_in(_compile_list(call.option, source_type))
        case Op.SUBSTRING if isinstance(length := call.args[2], Constant) and length.value is not None:
            return first.str.slice(*args[1:])
        case Op.SUBSTRING:
            return first.str.slice(args[1]).str.head(args[2])  # `slice` reads a null length as "to the end".
        case Op.SIMILARITY:
            from ladle.engines.polars.similarity import compute_similarities  # Imports RapidFuzz and NumPy.

            pairs = pl.struct(first=first, second=args[1])
            return pairs.map_batches(compute_similarities, result_dtype, is_elementwise=True)
        case Op.PLAIN_TEXT:
            return format_plain_text(first, source_type)
        case Op.MULTIPLY if _is_decimal(call.type) and _is_product_within_type(call):
            left, right = (arg.to_physical().cast(pl.Int128) for arg in args)  # Skips the checks and the rescaling.
            return (left * right).reinterpret(dtype=result_dtype)
        case Op.MULTIPLY:
            # Polars rounds a product to the larger scale of its factors, so one is widened first.
            return first.cast(result_dtype) * args[1]
        case Op.DIVIDE | Op.REMAINDER if call.type.kind is TypeKind.FLOAT:
            divide = operator.truediv if call.op is Op.DIVIDE else operator.mod
            return _bind_values(lambda a, b: divide(a, _broadcast_divisor(b, a)), first, _mask_zero(args[1]))
        case Op.REMAINDER:
            return first % _mask_zero(args[1])
        case Op.DIVIDE:
            return (first.cast(result_dtype) / _mask_zero(args[1])).cast(result_dtype)
        case Op.TO_TICKS:
            ticks = first.to_physical().cast(pl.Int64)
            return ticks // 1000 if source_type.kind is TypeKind.TIME else ticks
        case Op.FROM_TICKS:
            return (first * 1000 if call.type.kind is TypeKind.TIME else first).cast(result_dtype)
    raise NotImplementedError(call.op)


def _is_product_within_type(call: Call) -> bool:
    """Return whether the bounds on the factors' digits prove that their product is exact in the type of `call`."""
    left, right = (arg.type for arg in call.args)
    is_in_range = left.digits + right.digits + call.type.scale <= MAX_DIGITS
    return left.is_exact and right.is_exact and left.scale + right.scale == call.type.scale and is_in_range


def _is_float_arithmetic(expr: Expr) -> bool:
    return isinstance(expr, Call) and expr.op in _ARITHMETIC and expr.type.kind is TypeKind.FLOAT


def _compile_length(call: Call) -> pl.Expr:
    """Compile `Op.LENGTH` or `Op.BYTE_LENGTH` for a comparison, which needs no cast to 64 bits."""
    text = compile_expression(call.args[0])
    return text.str.len_chars() if call.op is Op.LENGTH else text.str.len_bytes()


def _can_give_nan(expr: Expr) -> bool:
    """Return false if `expr` is no float arithmetic, or only applies constants that are finite and not zero."""
    if not (isinstance(expr, Call) and _is_float_arithmetic(expr)):
        return False
    has_safe_operand = any(map(_is_finite_nonzero_constant, expr.args))
    return expr.op is Op.REMAINDER or not has_safe_operand or any(map(_can_give_nan, expr.args))


def _is_finite_nonzero_constant(expr: Expr) -> bool:
    match expr:
        case Call(Op.CAST, (operand,)) if expr.type.kind is TypeKind.FLOAT:
            return _is_finite_nonzero_constant(operand)
        case Constant(int() | float() | Decimal() as value):
            return 0 < abs(float(value)) < inf
    return False


def _compile_float_arithmetic(call: Call) -> pl.Expr:
    """Compile nested float arithmetic without replacing NaN. NaN propagates, so the caller replaces it once."""
    args = [
        _compile_float_arithmetic(arg)
        if isinstance(arg, Call) and _is_float_arithmetic(arg)
        else compile_expression(arg)
        for arg in call.args
    ]
    return _compile_call(call, args)


def _bind_values(function: Callable[..., pl.Expr], *values: pl.Expr) -> pl.Expr:
    """Apply `function` to `values`, evaluating each only once, so that nested calls do not multiply the work."""
    names = [f"value{index}" for index in range(len(values))]
    fields = pl.struct(value.alias(name) for value, name in zip(values, names, strict=True))
    return fields.struct.with_fields(function(*map(pl.field, names)).alias("result")).struct.field("result")


def _broadcast_divisor(divisor: pl.Expr, dividend: pl.Expr) -> pl.Expr:
    """Hide that `divisor` is constant. Polars would multiply by its reciprocal, which makes 49 / 49 less than 1."""
    return divisor + dividend.is_null()


def _round_float(value: pl.Expr, decimals: int) -> pl.Expr:
    """Round `value` half away from zero, as its shortest decimal text would round.

    The float 1.005 is slightly less than 1.005, but so is the float nearest to the midpoint that it is compared with.
    """

    def round_scaled(value: pl.Expr, scaled_floor: pl.Expr, factor: pl.Expr) -> pl.Expr:
        rounds_up = value.abs() >= (scaled_floor + 0.5) / factor
        rounded = (scaled_floor + rounds_up) / factor * value.sign()
        return pl.when(scaled_floor < _MAX_EXACT_FLOAT).then(rounded).otherwise(value)

    factor = pl.lit(10.0**decimals)
    return _bind_values(round_scaled, value, (value.abs() * factor).floor(), _broadcast_divisor(factor, value))


def _cast_float_to_decimal(value: pl.Expr, scale: int, strict: bool) -> pl.Expr:
    """Beyond 15 digits, cast through the shortest text, so that 0.1 does not become 0.1000000000000000055."""
    dtype, is_exact = pl.Decimal(MAX_DIGITS, scale), value.abs() < _MAX_EXACT_FLOAT / 10.0**scale
    through_text = pl.when(~is_exact).then(value).cast(pl.String).cast(dtype, strict=strict)
    return pl.when(is_exact).then(value.cast(dtype, strict=False)).otherwise(through_text)


def _cast_decimal_to_float(value: pl.Expr, scale: int) -> pl.Expr:
    """Beyond 15 digits, cast through text, because the direct cast rounds twice."""
    direct = value.cast(pl.Float64)
    is_exact = (direct.abs() < _MAX_EXACT_FLOAT / 10.0**scale) & (scale <= FLOAT_DIGITS)
    return pl.when(is_exact).then(direct).otherwise(pl.when(~is_exact).then(value).cast(pl.String).cast(pl.Float64))


def _make_date(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    """Return the date, or null if there is no such date, where `pl.date` would raise an error."""
    is_leap = (year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0))
    last_day = pl.when(month == 2).then(28 + is_leap).otherwise(30 + (month + month // 8) % 2)
    is_valid = year.is_between(1, 9999) & month.is_between(1, 12) & day.is_between(1, last_day)
    return pl.date(pl.when(is_valid).then(year), month.clip(1, 12), day.clip(1, 31))


def _is_decimal(type_: DataType) -> bool:
    return type_.is_exact and not type_.is_int64


def _mask_zero(value: pl.Expr) -> pl.Expr:
    return value.replace(0, None)


def _mask_non_finite(value: pl.Expr) -> pl.Expr:
    return value.replace([inf, -inf, nan], None)

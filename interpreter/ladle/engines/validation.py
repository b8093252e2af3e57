"""Validates regular expressions and time zone names with the default engine's own parser and time zone database."""

import polars as pl

from ladle.errors import ErrorCode, LadleError


def count_regex_groups(pattern: str) -> int:
    """Return the number of capture groups in `pattern`. Raise an error if it is invalid."""
    try:
        pl.Series([""]).str.contains(pattern)
        return len(pl.Series([""]).str.extract_groups(pattern).struct.fields) if "(" in pattern else 0
    except pl.exceptions.PolarsError as error:
        reasons = (line.removeprefix("error: ") for line in str(error).splitlines() if line.startswith("error: "))
        raise LadleError(
            f"This is not a regular expression that Ladle can run: {next(reasons, 'it is too large')}.",
            "To look for plain text, use `contains`. Put a backslash before ( ) [ ] . * + ? to mean the sign itself.",
            code=ErrorCode.INVALID_ARGUMENT,
            at=pattern,
        ) from None


def validate_time_zone(name: str) -> None:
    """Raise an error if `name` is not an IANA time zone name."""
    try:
        pl.Series([0], dtype=pl.Datetime("us", "UTC")).dt.convert_time_zone(name or "?")
    except pl.exceptions.PolarsError:
        raise LadleError(
            f'There is no time zone "{name}".',
            'Zones have names like "Europe/Berlin" and "America/New_York".',
            code=ErrorCode.INVALID_ARGUMENT,
            at=name,
        ) from None

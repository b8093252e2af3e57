"""Module-level regular expressions that cost no start-up time."""

import re
from typing import Any, cast


class _LazyPattern[T: (str, bytes)]:
    def __init__(self, pattern: T, flags: int) -> None:
        self._arguments: tuple[T, int] = pattern, flags

    def __getattr__(self, name: str) -> Any:
        value = getattr(re.compile(*self._arguments), name)
        setattr(self, name, value)
        return value


def compile_lazily[T: (str, bytes)](pattern: T, flags: int = 0) -> re.Pattern[T]:
    """Return a proxy that compiles `pattern` on first use. Call its methods: the functions of `re` reject it."""
    return cast("re.Pattern[T]", _LazyPattern(pattern, flags))

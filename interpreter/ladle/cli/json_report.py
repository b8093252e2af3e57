"""The object that `ladle run --json` prints."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any

from ladle.errors import LadleError

if TYPE_CHECKING:
    from ladle.storage.rerun_index import RunSummary


class RunReport:
    """The outcome of a command, which its handler fills in."""

    def __init__(self) -> None:
        self.run_number: int | None = None
        self.summary: RunSummary = {"steps": [], "saved": []}
        self.error: LadleError | None = None

    @contextmanager
    def print_on_exit(self) -> Iterator[None]:
        """Send the block's standard output to standard error, and then print the report."""
        try:
            with redirect_stdout(sys.stderr):
                yield
        finally:
            import json  # Most commands print no report.

            print(json.dumps(self._to_json()))

    def _to_json(self) -> dict[str, Any]:
        is_ok = self.run_number is not None  # A run that has committed stands, even if Ctrl-C follows.
        return {
            "status": "ok" if is_ok else "error",
            "run": self.run_number,
            "steps": self.summary["steps"],
            "saved": self.summary["saved"] if is_ok else [],
            "error": None if is_ok or self.error is None else _describe_error(self.error),
        }


def _describe_error(error: LadleError) -> dict[str, Any]:
    return {
        "code": error.code.value,
        "message": "\n".join([error.cause, *error.hints]),
        "file": error.place.source if error.place else None,
        "line": error.place.line if error.place else None,
    }

"""The input history, stored in the workspace."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import override

from prompt_toolkit.history import FileHistory

from ladle.redaction import redact_passwords

_MAX_LOADED_ENTRIES = 1_000


class WorkspaceHistory(FileHistory):
    """Redacts passwords, and buffers entries in memory until `save`, so that it never creates the workspace."""

    def __init__(self, workspace: Path) -> None:
        super().__init__(workspace / "history")
        self._pending_entries: list[str] = []

    @override
    def load_history_strings(self) -> Iterable[str]:
        with suppress(OSError):
            return [*reversed(self._pending_entries), *islice(super().load_history_strings(), _MAX_LOADED_ENTRIES)]
        return []

    @override
    def store_string(self, string: str) -> None:
        self._pending_entries.append(string)

    def add(self, text: str) -> None:
        """Append `text`, unless it is blank or repeats the last entry."""
        entry = redact_passwords(text.rstrip())
        if entry and self.get_strings()[-1:] != [entry]:
            self.append_string(entry)

    def save(self) -> None:
        """Write the pending entries. A write error, as on a full or read-only disk, is ignored."""
        with suppress(OSError, UnicodeError):
            while self._pending_entries:
                super().store_string(self._pending_entries.pop(0))

"""The recipe file, and the unsaved text that all tabs share."""

import shutil
from collections.abc import Callable
from itertools import count
from pathlib import Path

from ladle.errors import ErrorCode, LadleError
from ladle.runtime.recipes import Recipe
from ladle.storage.hashing import get_stat_signature, hash_parts
from ladle.temporary_names import generate_temporary_name

RECOVERY_SUFFIX = ".unsaved"


class RecipeDocument:
    """The text of `path`, with line feeds as its line ends. The file need not exist.

    Attributes:
        has_conflict: Whether the file has changed while `text` had unsaved edits. Saving is then refused.
        listeners: Each is called after every change.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.absolute().parent.resolve() / path.name
        self.listeners: list[Callable[[], None]] = []
        self.has_conflict = False
        self._line_end = "\n"
        self._signature = self._get_signature()
        self.text = self._saved_text = self._read_file()
        self._recovery_path = self.path.with_name(self.path.name + RECOVERY_SUFFIX)
        self._has_recovery_file = self._recovery_path.is_file()
        if self._has_recovery_file:
            self._read_recovery_file()

    @property
    def is_modified(self) -> bool:
        return self.text != self._saved_text

    def set_text(self, text: str) -> None:
        if text != self.text:
            self.text = text
            self.has_conflict &= self.is_modified
            self._call_listeners()

    def check_file(self, force: bool = False) -> None:
        """Take up a change that another program has made. An absent file is none: editors delete before they write."""
        signature = self._get_signature()
        if signature is None or (signature == self._signature and not force):
            return
        file_text, self._signature = self._read_file(), signature
        if file_text != self._saved_text:
            self.has_conflict = self.is_modified and self.text != file_text
            self._saved_text = file_text
            if not self.has_conflict:
                self.text = file_text
            self._call_listeners()

    def save(self) -> None:
        """Write `text` to the file, unless that would overwrite another program's change."""
        self.check_file(force=True)
        if self.has_conflict:
            cause = f"{self.path.name} has changed in another editor, so it was not saved."
            raise LadleError(cause, "Choose above the recipe what to do.", code=ErrorCode.INPUT_CHANGED)
        if self.is_modified or not self.path.exists():
            Recipe.from_text(self.text)  # It checks the size.
            _replace_file(self.path.resolve(), self.text.replace("\n", self._line_end))
            self._saved_text = self.text
        self._delete_recovery_file()
        self._call_listeners()

    def discard_edits(self) -> None:
        """Discard the unsaved edits."""
        self._delete_recovery_file()
        self.set_text(self._saved_text)

    def save_copy(self) -> Path:
        """Write `text` to a new file beside the recipe, and return its path."""
        path = find_unused_path(self.path)
        with path.open("x", encoding="utf-8", newline=self._line_end) as file:
            file.write(self.text)
        return path

    def write_recovery_file(self) -> Path | None:
        """Keep any unsaved edits for the next start. The first line identifies the text that they edit."""
        if not self.is_modified:
            self._delete_recovery_file()
            return None
        base = "conflict" if self.has_conflict else hash_parts(self._saved_text)
        _replace_file(self._recovery_path, f"# {base}\n{self.text}", mode_source=self.path)
        self._has_recovery_file = True
        return self._recovery_path

    def _read_recovery_file(self) -> None:
        base, _, self.text = Recipe.from_file(self._recovery_path).text.replace("\r\n", "\n").partition("\n")
        self.has_conflict = self.is_modified and base != f"# {hash_parts(self._saved_text)}"

    def _delete_recovery_file(self) -> None:
        """Delete only a recovery file that this studio has read or written. Any other is another studio's."""
        if self._has_recovery_file:
            self._has_recovery_file = False
            self._recovery_path.unlink(missing_ok=True)

    def _get_signature(self) -> str | None:
        return get_stat_signature(self.path) if self.path.exists() else None

    def _read_file(self) -> str:
        text = Recipe.from_file(self.path).text.removeprefix("\ufeff") if self.path.exists() else ""
        self._line_end = "\r\n" if "\r\n" in text else "\n"
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def _call_listeners(self) -> None:
        for listener in list(self.listeners):
            listener()


def find_unused_path(path: Path) -> Path:
    """Return `path` or, if it exists, the first of `name-2.ext`, `name-3.ext` and so on that does not."""
    stem, dot, suffixes = path.name.partition(".")
    candidates = (path.with_name(f"{stem}-{number}{dot}{suffixes}") if number > 1 else path for number in count(1))
    return next(candidate for candidate in candidates if not candidate.exists(follow_symlinks=False))


def _replace_file(path: Path, text: str, mode_source: Path | None = None) -> None:
    """Write `path` atomically, with the permissions of `mode_source`, which defaults to the old file."""
    staged_path, mode_source = path.with_name(generate_temporary_name(path.suffix)), mode_source or path
    try:
        if mode_source.exists():
            shutil.copy(mode_source, staged_path)
        staged_path.write_text(text, "utf-8", newline="")
        staged_path.replace(path)
    finally:
        staged_path.unlink(missing_ok=True)

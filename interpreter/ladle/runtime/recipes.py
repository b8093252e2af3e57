"""Reads a recipe from a file, a stream or a string."""

from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_byte_size
from ladle.limits import MAX_RECIPE_BYTES


class Recipe(NamedTuple):
    text: str
    name: str  # Identifies the recipe in messages.
    path: Path | None = None

    @property
    def directory(self) -> Path:
        """The base of the recipe's relative paths."""
        return self.path.parent if self.path else Path.cwd()

    @classmethod
    def from_text(cls, text: str) -> Self:
        _check_size(len(text), "This recipe")
        return cls(text, "recipe")

    @classmethod
    def from_file(cls, path: Path) -> Self:
        if path.is_dir():
            raise LadleError(f"{path} is a folder, not a recipe.", code=ErrorCode.INVALID_PATH)
        if not path.exists():
            raise LadleError(f"There is no recipe {path}.", code=ErrorCode.FILE_NOT_FOUND)
        with path.open("rb") as file:
            return cls.from_stream(file, str(path))._replace(path=path.absolute().parent.resolve() / path.name)

    @classmethod
    def from_stream(cls, stream: BinaryIO, name: str) -> Self:
        content = stream.read(MAX_RECIPE_BYTES + 1)
        _check_size(len(content), name)
        return cls(_decode_recipe(content, name), name)


def _check_size(byte_count: int, name: str) -> None:
    if byte_count > MAX_RECIPE_BYTES:
        cause = f"{name} is too large for a recipe: the limit is {format_byte_size(MAX_RECIPE_BYTES)}."
        raise LadleError(cause, code=ErrorCode.LIMIT_EXCEEDED)


def _decode_recipe(content: bytes, name: str) -> str:
    if content.isascii() and b"\0" not in content:
        return content.decode()
    from ladle.io.encoding import decode_text  # An unchanged rerun of an ASCII recipe avoids this import.

    return decode_text(content, name)

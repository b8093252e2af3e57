"""The interface through which plain English sees data."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, Protocol

type Kind = Literal["text", "number", "date", "datetime", "time", "boolean", "none"]


class Scope(Protocol):
    """The datasets and variables that a sentence can name."""

    @property
    def current_dataset(self) -> str | None: ...

    @property
    def dataset_names(self) -> Sequence[str]: ...

    @property
    def variable_names(self) -> Sequence[str]: ...

    def get_columns(self, dataset: str) -> Mapping[str, Kind]:
        """Return the kind of each column of `dataset`, in order."""

    def find_values(self, dataset: str, column: str, candidates: Collection[str]) -> Sequence[str]:
        """Return the distinct values of the text `column` whose lower-case form is in `candidates`."""

    def find_substrings(self, dataset: str, column: str, text: str) -> Sequence[str]:
        """Return the spellings, in any letter case, with which `text` occurs inside the values of `column`."""

    def is_unique(self, dataset: str, column: str) -> bool:
        """Return whether every row has a different value in `column`."""

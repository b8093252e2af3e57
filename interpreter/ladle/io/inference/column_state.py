"""The input and the mutable state of type inference for one column."""

from collections.abc import Callable
from typing import NamedTuple

from ladle.io.inference.cell_parsers import TEXT_PARSER, CandidateParsers
from ladle.io.inference.evidence import Ambiguity, Evidence
from ladle.plan.expressions import Column
from ladle.plan.operators import MaterializedTable
from ladle.plan.types import TEXT


class UntypedColumn(NamedTuple):
    """A text column whose type is to be inferred."""

    name: str
    requested_type: str | None  # The type name from a clause, such as "integer".
    decimal_point_fragments: frozenset[int]  # The indexes of fragments whose decimal mark is known to be a point.
    locate_value: Callable[[int, str], str]  # Formats the location of a value in a fragment, for error messages.
    date_layout: str | None = None  # The layout from a `written as` clause, such as "MMM-YYYY".
    is_from_sheet: bool = False  # If so, its date cells are in ISO 8601, whatever `date_layout` is.


class ColumnInferenceState:
    """What inference has established about one column so far."""

    def __init__(self, source: UntypedColumn, samples: list[str], candidates: CandidateParsers) -> None:
        self.source, self.samples, self.candidates = source, samples, candidates
        self.name, self.text = source.name, Column(source.name, TEXT)
        self.evidence: dict[int, Evidence] | None = None  # By fragment index. None until it is gathered.
        self.answers: set[str] = set()  # The decimal marks or date orders in use.
        self.ambiguity: Ambiguity | None = None
        # The result of the latest pass: `parser` produced the values in `table`, which have this `type`.
        self.parser = TEXT_PARSER
        self.table: MaterializedTable | None = None
        self.type = TEXT
        self.has_parse_failures = False
        self.first_parse_failure: str | None = None
        self.is_exhausted = False  # True once adding the failed cells to `samples` no longer changes `candidates`.

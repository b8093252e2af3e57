"""References to one of the two inputs of a merge or a join: by name, or as `the first` and `the second`."""

from typing import Literal

from ladle_grammar.ast.actions import register_action
from ladle_grammar.ast.clauses import DatasetRef
from ladle_grammar.ast.formatting import Formatter
from ladle_grammar.errors import ParseError

type Side = Literal["first", "second"]

register_action("first_side")(lambda: "first")
register_action("second_side")(lambda: "second")


def format_sides(formatter: Formatter, first: DatasetRef, second: DatasetRef) -> tuple[str, str]:
    """Return how a clause refers to each input: by name, or by position if the names are equal."""
    if first.name.lower() == second.name.lower():
        return "the first", "the second"
    return formatter.format_name(first.name), formatter.format_name(second.name)


def resolve_side(
    side: Side | DatasetRef, first: DatasetRef, second: DatasetRef, allow_ambiguous: bool = False
) -> Side | None:
    """Return the input that `side` refers to. If it matches both, return None with `allow_ambiguous`, else raise."""
    if not isinstance(side, DatasetRef):
        return side
    inputs: dict[Side, DatasetRef] = {"first": first, "second": second}
    matches = {
        label: ref
        for label, ref in inputs.items()
        if ref.name.lower() == side.name.lower() and side.version in (None, ref.version) and side.run in (None, ref.run)
    }
    if len(matches) == 2 and first != second:
        matches = {label: ref for label, ref in matches.items() if ref == side} or matches
    if len(matches) == 1:
        return next(iter(matches))
    if not matches:
        raise ParseError(
            f"{side.name} is not one of this step's two datasets.",
            f"Type {first.name} or {second.name}, or `the first` or `the second`.",
            span=side.name,
        )
    if allow_ambiguous:
        return None
    raise ParseError(f"{side.name} is on both sides.", "Type `the first` or `the second`.", span=side.name)

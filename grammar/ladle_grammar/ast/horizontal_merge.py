"""`Merge … horizontally`, as a sentence and as a wizard statement."""

from collections.abc import Sequence
from typing import Annotated, Any, Self, override

from msgspec import Meta

from ladle_grammar.ast.actions import (
    Options,
    Repeated,
    partition_children,
    register_action,
    register_constant,
    register_options,
    require_settings,
)
from ladle_grammar.ast.clauses import DatasetRef
from ladle_grammar.ast.fields import ColumnName
from ladle_grammar.ast.formatting import Formatter
from ladle_grammar.ast.sentences import Effect, HelpTopic, Naming, Step
from ladle_grammar.ast.sides import Side, format_sides, resolve_side
from ladle_grammar.errors import ParseError

MAX_ROW_NUMBER = 2_147_483_647

type RowNumber = Annotated[int, Meta(ge=1, le=MAX_ROW_NUMBER)]


class HorizontalMerge(Step, frozen=True):
    first: DatasetRef
    second: DatasetRef
    first_row: RowNumber = 1  # This row of `first` is aligned with `second_row` of `second`.
    second_row: RowNumber = 1
    overlap_only: bool = True
    first_fields: tuple[ColumnName, ...] = ()  # If empty, all columns.
    second_fields: tuple[ColumnName, ...] = ()

    effect = Effect.COMBINES
    naming = Naming.AS_CLAUSE
    result_suffix = "Merge"
    wizard_heading = "Horizontal merge"
    help_topics = (
        HelpTopic(
            title="Horizontal merge",
            group="Combining",
            position=100,
            keywords=("merge", "horizontal", "horizontally", "side", "align", "zip", "wizard"),
            description=(
                "Puts two datasets side by side as `First_Merge`, with a chosen row of each level. By default it "
                "keeps the positions where both have a row. To match rows by their values, use `Join`."
            ),
            examples=(
                "Merge Jan and Feb horizontally aligning row 2 of Jan with row 1 of Feb, keeping all rows",
                "Merge Jan and Feb horizontally",
                "Merge Jan and Feb side by side with an offset of 1, keeping only overlapping rows",
                "Merge Jan and Feb horizontally taking Name from Jan, taking Units from Feb",
                "Merge Feb and Feb horizontally with an offset of -1, taking Units from the second",
                (
                    "Horizontal merge:\n"
                    "  First dataset: Jan\n"
                    "  Second dataset: Feb\n"
                    "  Align rows: 2 with 1\n"
                    "  Merge only overlapping entries: no\n"
                    "  First dataset's fields: Name, Units\n"
                    "  Second dataset's fields: Units"
                ),
            ),
            expected_csv="Name,Units,Name_1,Units_1\nAnn,3,,\nBo,5,Bo,5\n,,Cy,2\n,,Ann,4\n",
        ),
    )

    @classmethod
    def from_children(cls, *children: Any) -> Self:
        (first, second), options = partition_children(children)
        rows = _group_by_side(options.pop("alignment", ()), first, second, always_positional=True)
        columns = _group_by_side(options.pop("taking", ()), first, second, always_positional=False)
        for side, row_numbers in rows.items():
            if len(row_numbers) > 1:
                raise ParseError(f"Both rows are rows of the {side} dataset.", "Align a row of each: row 6 with row 1.")
            options[f"{side}_row"] = row_numbers[0]
        for side, groups in columns.items():
            options[f"{side}_fields"] = tuple(name for names in groups for name in names)
        return cls(first, second, **options)

    @override
    def get_column_source(self, field: str) -> DatasetRef:
        return self.second if field == "second_fields" else self.first

    @override
    def get_wizard_values(self) -> dict[str, object]:
        return super().get_wizard_values() | {"alignment": (self.first_row, self.second_row)}

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        first, second = format_sides(formatter, self.first, self.second)
        clauses = []
        if (self.first_row, self.second_row) != (1, 1):
            clauses.append(f"aligning row {self.first_row} of {first} with row {self.second_row} of {second}")
        if not self.overlap_only:
            clauses.append("keeping all rows")
        for columns, side in ((self.first_fields, first), (self.second_fields, second)):
            if columns:
                clauses.append(f"taking {formatter.format_columns(columns)} from {side}")
        head = f"Merge {formatter.format_refs((self.first, self.second))} horizontally"
        return formatter.format_named_sentence(head, self.name, clauses)


register_options("first", "second", "first_fields", "second_fields")
register_constant("overlap_only", overlap_only=True)
register_constant("all_rows", overlap_only=False)


@register_action("taking")
def _build_taking(*selections: tuple[tuple[str, ...], Side | DatasetRef]) -> Options:
    return Options(taking=Repeated(selections))


@register_action("all_taken")
def _build_all_taken(side: Side | DatasetRef) -> tuple[tuple[str, ...], Side | DatasetRef]:
    return (), side


@register_action("alignment")
def _build_alignment(*rows: tuple[Any, ...]) -> Options:
    """`rows` is two tuples of a row number and an optional side or, from a wizard, one pair of row numbers."""
    return Options(alignment=rows if len(rows) == 2 else [(row_number,) for row_number in rows[0]])


@register_action("aligned_number")
def _build_aligned_number(*children: Any) -> int:
    """`children` is an optional minus sign and an integer."""
    row_number: int = -children[-1] if len(children) == 2 else children[-1]
    if not 1 <= row_number <= MAX_ROW_NUMBER:
        raise ParseError(f"Row {row_number} cannot be aligned.", f"Row numbers go from 1 to {MAX_ROW_NUMBER}.")
    return row_number


@register_action("offset")
def _build_offset(*children: Any) -> Options:
    """`children` is an optional minus sign and an integer."""
    if children[-1] >= MAX_ROW_NUMBER:
        raise ParseError("This offset is too large.", f"Row numbers go from 1 to {MAX_ROW_NUMBER}.")
    rows = [(1 + children[-1],), (1,)]
    return Options(alignment=rows[::-1] if len(children) == 2 else rows)


@register_action("horizontal_merge_wizard")
def _build_horizontal_merge_wizard(*children: Options) -> HorizontalMerge:
    _, options = partition_children(children)
    require_settings(options, "Horizontal merge", first="First dataset: A", second="Second dataset: B")
    return HorizontalMerge.from_children(options.pop("first"), options.pop("second"), options)


def _group_by_side(
    items: Sequence[tuple[Any, ...]], first: DatasetRef, second: DatasetRef, always_positional: bool
) -> dict[str, list[Any]]:
    """Group `items`, each a value and an optional side, by side.

    If a side is omitted or ambiguous, two items are assigned to the two sides by position.
    """
    is_positional = always_positional or len(items) == 2
    sides = [resolve_side(item[1], first, second, is_positional) if len(item) > 1 else None for item in items]
    if is_positional and None in sides:
        is_reversed = sides[0] == "second" or sides[-1] == "first"
        sides = ["second", "first"] if is_reversed else ["first", "second"]
    values: dict[str, list[Any]] = {}
    for side, item in zip(sides, items, strict=True):
        values.setdefault(str(side), []).append(item[0])
    return values

"""`Append the columns`, as a sentence and as a wizard statement."""

from typing import Literal, override

from msgspec.structs import replace

from ladle_grammar.ast.actions import (
    Options,
    partition_children,
    register_action,
    register_constant,
    register_flags,
    register_options,
    require_settings,
)
from ladle_grammar.ast.clauses import DatasetRef
from ladle_grammar.ast.fields import NewColumnName
from ladle_grammar.ast.formatting import Formatter, join_words, pluralize_noun
from ladle_grammar.ast.sentences import Effect, HelpTopic, Naming, Step
from ladle_grammar.ast.stacking import Concatenate, build_append_rows
from ladle_grammar.errors import ParseError

_COLUMN_UNION_ONLY_OPTIONS = frozenset({"columns_of", "variables", "filling", "row_count", "defining"})
_COLUMN_UNION_OPTIONS = _COLUMN_UNION_ONLY_OPTIONS | {"main", "tables", "name"}
_FILLING_CLAUSES = {"cycle": "repeating all rows", "last": "repeating the last row"}


class ColumnUnion(Step, frozen=True):
    main: DatasetRef
    tables: tuple[DatasetRef, ...] = ()
    variables: tuple[NewColumnName, ...] = ()  # Each variable becomes a column of the same name.
    filling: Literal["empty", "cycle", "last"] = "empty"
    row_count: Literal["longest", "shortest"] | DatasetRef = "longest"

    rule_name = "append"
    effect = Effect.COMBINES
    naming = Naming.AS_CLAUSE
    result_suffix = "ColumnUnion"
    wizard_heading = "Column union"
    help_topics = (
        HelpTopic(
            title="Column union",
            group="Combining",
            position=90,
            keywords=("append", "cbind", "beside", "wizard"),
            description=(
                "Puts tables, then variables, to the right of a main table as `Main_ColumnUnion`, row 1 beside row 1."
                " By default the longest table gives the row count, and shorter ones end in missing values."
            ),
            setup="Set the variable Rate to 0.2",
            examples=(
                "Append the columns of Jan and the variable Rate to Products repeating all rows",
                "Append the columns of Jan to Products",
                "Append the columns of Jan to Products leaving missing rows empty",
                "Append the variable Rate to Products repeating the last row",
                "Append the columns of Jan and Feb to Sales with as many rows as the shortest",
                "Append the columns of Jan and Feb to Sales with as many rows as Feb",
                (
                    "Column union:\n"
                    "  Main table: Products\n"
                    "  Joined tables: Jan, Feb\n"
                    "  Joined variables: Rate\n"
                    "  Missing terminal rows filling: Repeat all rows\n"
                    "  Row count complies: With minimum data set"
                ),
            ),
            expected_csv=(
                "Product,Price,Name,Units,Rate\nTea,$4.50,Ann,3,0.2\nCoffee,$7.00,Bo,5,0.2\nCocoa,$5.25,Ann,3,0.2\n"
            ),
        ),
    )

    @classmethod
    def from_children(cls, *children: Options) -> ColumnUnion | Concatenate:
        """Build `Append`: a column union if it has an option that only a column union takes, else a concatenation."""
        _, options = partition_children(children)
        if _COLUMN_UNION_ONLY_OPTIONS.isdisjoint(options):
            return replace(build_append_rows(options), typed_as_append=True)
        if not options.keys() <= _COLUMN_UNION_OPTIONS:
            raise ParseError(
                "This mixes the options of putting tables side by side with those of stacking them.",
                "To stack rows: Concatenate A and B. To add columns: Append the columns of B to A.",
            )
        options.pop("columns_of", None)
        return _build_column_union(options)

    @override
    def is_well_formed(self) -> bool:
        ref = self.row_count
        is_resolved = not isinstance(ref, DatasetRef) or ref == _resolve_input(ref, (self.main, *self.tables))
        return is_resolved and bool(self.tables or self.variables)

    @override
    def get_wizard_values(self) -> dict[str, object]:
        values = super().get_wizard_values() | {"variable_names": self.variables, "defining": None}
        if isinstance(self.row_count, DatasetRef):
            values |= {"row_count": "defined", "defining": self.row_count}
        return values

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        operands = []
        if self.tables:
            tables = [formatter.format_ref(table) for table in self.tables]
            operands.append(f"the columns of {', '.join(tables) if self.variables else join_words(tables)}")
        if self.variables:
            noun = pluralize_noun("variable", len(self.variables))
            operands.append(f"the {noun} {formatter.format_names(self.variables)}")
        clauses = []
        if self.filling in _FILLING_CLAUSES:
            clauses.append(_FILLING_CLAUSES[self.filling])
        if isinstance(self.row_count, DatasetRef):
            clauses.append(f"with as many rows as {formatter.format_ref(self.row_count)}")
        elif self.row_count == "shortest":
            clauses.append("with as many rows as the shortest")
        head = f"Append {' and '.join(operands)} to {formatter.format_ref(self.main)}"
        return formatter.format_named_sentence(head, self.name, clauses)


register_options("defining")
register_flags("columns_of")
register_constant("leave_empty", filling="empty")
register_constant("repeat_all_rows", filling="cycle")
register_constant("repeat_last_row", filling="last")
register_constant("longest", row_count="longest")
register_constant("shortest", row_count="shortest")
register_constant("defined", row_count="defined")


@register_action("variables")
def _build_variables(*names: str) -> Options:
    return Options(variables=names)


@register_action("column_union_wizard")
def _build_column_union_wizard(*children: Options) -> ColumnUnion:
    _, options = partition_children(children)
    require_settings(options, "Column union", main="Main table: A")
    if "variables" not in options:
        require_settings(options, "Column union", tables="Joined tables: B")
    if options.get("row_count") == "defined":
        require_settings(options, "Column union", defining="Data set defining row count: B")
    return _build_column_union(options)


def _build_column_union(options: Options) -> ColumnUnion:
    if defining := options.pop("defining", None):
        if options.get("row_count", "defined") != "defined":
            raise ParseError(
                f"The row count cannot be both that of {defining.name} and that of the {options['row_count']} table.",
                "Keep one of the two. In a wizard statement: Row count complies: Data set defined",
                span=defining.name,
            )
        options["row_count"] = _resolve_input(defining, (options["main"], *options.get("tables", ())))
    return ColumnUnion(**options)


def _resolve_input(ref: DatasetRef, inputs: tuple[DatasetRef, ...]) -> DatasetRef:
    """Give an unqualified `ref` the version and run of the only one of `inputs` that has its name."""
    matches = {candidate for candidate in inputs if candidate.name.lower() == ref.name.lower()}
    if ref == DatasetRef(ref.name) and len(matches) == 1:
        (match,) = matches
        return DatasetRef(ref.name, match.version, match.run)
    return ref

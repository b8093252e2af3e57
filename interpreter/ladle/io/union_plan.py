"""One plan over the aligned columns of a load's fragments, with flags for the rows that may be no data."""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

from ladle.engines.base import Engine
from ladle.engines.preconditions import check_casts
from ladle.formatting import format_list
from ladle.io.csv.blocks import is_small_scan
from ladle.io.csv.prescan import has_possible_match
from ladle.io.fragments import Fragment
from ladle.io.indexed_union import build_indexed_union, can_union_in_memory, union_in_memory
from ladle.io.row_profile import TOTAL_WORD, RowProfile, build_suspect_predicate, build_word_predicate
from ladle.io.table_bounds import build_empty_row_predicate
from ladle.io.thresholds import get_load_thresholds
from ladle.notes import Note, NoteKind
from ladle.plan.aggregates import ROW_COUNT, count_where, plan_aggregation
from ladle.plan.casting import cast_to
from ladle.plan.expressions import (
    FALSE,
    Column,
    Expr,
    Op,
    make_call,
    make_column_refs,
    make_if,
    make_is_null,
    make_null,
    make_predicate,
)
from ladle.plan.names import generate_temp_column_name, quote_identifier, require_name
from ladle.plan.operators import CsvScan, Filter, MaterializedTable, Plan, Project, UnionAll
from ladle.plan.predicates import build_conjunction, build_disjunction, negate_condition
from ladle.plan.schema_alignment import ColumnAlignment
from ladle.plan.type_promotion import find_common_type
from ladle.plan.types import BOOLEAN, COUNT, TEXT, UNTYPED, DataType, TypeKind
from ladle.plan.value_formatting import format_as_text
from ladle_grammar.ast import ReadOptions


class UnionColumn(NamedTuple):
    """An output column. In the union plan its untyped cells are under `name`, and typed values in `typed_column`."""

    name: str
    source_names: list[str | None]  # Its name in each fragment, or None where it is absent.
    has_untyped_cells: bool
    typed_column: Column | None
    requested_type: str | None  # The type name from a clause, such as "integer".
    date_layout: str | None


def _collect_row_profiles(fragments: Collection[Fragment]) -> list[RowProfile]:
    """Return the profiles of `fragments`. If their files' text has no total label, no cell is searched."""
    profiles = [fragment.row_profile for fragment in fragments]
    plans = [
        fragment.plan
        for fragment, profile in zip(fragments, profiles, strict=True)
        if profile.may_have_total_labels and profile.searched_columns
    ]
    scans = [plan for plan in plans if isinstance(plan, CsvScan) and is_small_scan(plan)]
    if not plans or len(scans) < len(plans) or has_possible_match(scans, TOTAL_WORD):
        return profiles
    return [profile._replace(may_have_total_labels=False) for profile in profiles]


class UnionPlan:
    """One plan over all fragments, with temporary columns for each row's fragment index and for its emptiness."""

    def __init__(
        self, fragments: Sequence[Fragment], alignment: ColumnAlignment, options: ReadOptions, engine: Engine
    ) -> None:
        self._fragments, self._options, self._engine = fragments, options, engine
        schemas = [fragment.plan.schema for fragment in fragments]
        self.fragment_index = Column(generate_temp_column_name("fragment", alignment, *schemas), COUNT)
        self.is_empty = Column(generate_temp_column_name("empty", alignment), BOOLEAN)
        self._has_trailing_null = Column(generate_temp_column_name("trailing null", alignment), BOOLEAN)
        self._is_suspect = Column(generate_temp_column_name("suspect", alignment), BOOLEAN)
        requested_types = dict.fromkeys(alignment, "text") if options.all_text else {}
        for name, type_name in options.column_types:
            requested_types[require_name("column", name, alignment)] = type_name
        layouts = {require_name("column", name, alignment): layout for name, layout in options.date_layouts}
        requested_types |= dict.fromkeys(layouts, "date")
        self.columns = [
            self._build_column(name, alignment, requested_types.get(name), layouts.get(name)) for name in alignment
        ]
        self.plan = self._build_plan()

    def _build_plan(self) -> Plan:
        """Union the fragments in groups of one schema, which keeps the plan small for many files."""
        keys = [
            (tuple(fragment.plan.schema.items()), fragment.untyped_columns, fragment.has_empty_rows)
            for fragment in self._fragments
        ]
        adjacent_groups = [list(indexes) for _, indexes in groupby(range(len(keys)), keys.__getitem__)]
        source_plans = [fragment.plan for fragment in self._fragments]
        has_many_groups = len(adjacent_groups) > get_load_thresholds().max_union_groups
        if not (has_many_groups and can_union_in_memory(source_plans, len(self.columns), self._engine)):
            plans = [self._build_group_plan(indexes, self.columns) for indexes in adjacent_groups]
            return plans[0] if len(plans) == 1 else UnionAll(tuple(plans))
        groups: dict[object, list[int]] = {}
        for index, key in enumerate(keys):
            groups.setdefault(key, []).append(index)
        plans = [
            self._build_group_plan(
                indexes, [column for column in self.columns if column.source_names[indexes[0]] is not None]
            )
            for indexes in groups.values()
        ]
        return union_in_memory(plans, self.fragment_index, self._engine)

    def _build_column(
        self, name: str, alignment: ColumnAlignment, requested_type: str | None, date_layout: str | None
    ) -> UnionColumn:
        sources = [
            (fragment, source_name)
            for fragment, source_name in zip(self._fragments, alignment[name], strict=True)
            if source_name is not None
        ]
        if not requested_type and any(source_name in fragment.text_columns for fragment, source_name in sources):
            requested_type = "text"
        known_types = [
            fragment.plan.schema[source_name]
            for fragment, source_name in sources
            if not requested_type and source_name not in fragment.untyped_columns
        ]
        has_untyped_cells = len(known_types) < len(sources)
        typed_column = None
        if known_types:
            typed_name = generate_temp_column_name(f"typed {name}", alignment) if has_untyped_cells else name
            typed_column = Column(typed_name, find_common_type(known_types))
        return UnionColumn(name, alignment[name], has_untyped_cells, typed_column, requested_type, date_layout)

    def _build_group_plan(self, indexes: list[int], union_columns: Sequence[UnionColumn]) -> Plan:
        """Union the fragments at `indexes`, which have one schema, and project `union_columns` and the row flags."""
        group = {index: self._fragments[index] for index in indexes}
        first = group[indexes[0]]
        plans = {index: fragment.plan for index, fragment in group.items()}
        rows = build_indexed_union(plans, self.fragment_index, self._engine)
        source_columns = make_column_refs(first.plan.schema)
        columns: dict[str, Expr] = {}
        for column in union_columns:
            source_name = column.source_names[indexes[0]]
            value = make_null() if source_name is None else self._mask_missing_markers(source_columns[source_name])
            is_untyped = bool(column.requested_type) or source_name in first.untyped_columns
            if column.has_untyped_cells:
                columns[column.name] = format_as_text(value) if is_untyped else make_null(TEXT)
            if typed := column.typed_column:
                columns[typed.name] = cast_to(make_null() if is_untyped else value, typed.type)
                if source_name is not None and not is_untyped and value.type != typed.type:
                    for fragment in group.values():
                        check_casts(self._engine, fragment.plan, {source_name: typed.type}, fragment.label)
        columns[self.fragment_index.name] = self.fragment_index
        # This predicate references every column. A scan detects an over-long row only if it reads all columns.
        is_empty = build_empty_row_predicate(first.plan.schema)
        is_last_null = make_is_null(list(source_columns.values())[-1])
        columns[self._is_suspect.name] = build_suspect_predicate(_collect_row_profiles(group.values()))
        if first.has_empty_rows:
            columns[self.is_empty.name] = is_empty
            columns[self._has_trailing_null.name] = is_last_null
        else:
            columns[self.is_empty.name] = FALSE
            columns[self._has_trailing_null.name] = build_conjunction([is_last_null, negate_condition(is_empty)])
        return Project(rows, columns)

    def _mask_missing_markers(self, value: Expr) -> Expr:
        """Return `value`, or null where its text is a marker from the clause `treating … as missing`."""
        if not self._options.missing_marks or value.type.kind is TypeKind.NONE:
            return value
        markers = tuple(marker.strip() for marker in self._options.missing_marks)
        is_marker = make_predicate(Op.IS_IN, make_call(Op.STRIP, format_as_text(value)), option=markers)
        return make_if(negate_condition(is_marker), value)

    def merge_columns(self, table: MaterializedTable) -> tuple[dict[str, Expr], list[Note]]:
        """Coalesce each column's inferred and already typed values in `table`, and note the types that change."""
        columns: dict[str, Expr] = {}
        notes: list[Note] = []
        for column in self.columns:
            name, typed = column.name, column.typed_column
            inferred = columns[name] = Column(name, table.schema[name])
            if typed and column.has_untyped_cells:
                common_type = find_common_type([inferred.type, typed.type])
                check_casts(self._engine, Project(table, {name: typed}), {name: common_type}, "a file")
                check_casts(self._engine, table, {name: common_type}, "a file")
                columns[name] = make_call(Op.COALESCE, cast_to(inferred, common_type), cast_to(typed, common_type))
            if typed:
                notes += self._describe_type_change(column, inferred.type, columns[name].type)
        return columns, notes

    def _describe_type_change(self, column: UnionColumn, inferred_type: DataType, result_type: DataType) -> list[Note]:
        source_types = {
            inferred_type if name in fragment.untyped_columns else fragment.plan.schema[name]
            for fragment, name in zip(self._fragments, column.source_names, strict=True)
            if name is not None
        }
        type_names = sorted({str(data_type) for data_type in source_types if data_type != UNTYPED})
        if len(type_names) < 2:
            return []
        text = f"{quote_identifier(column.name)} was {format_list(type_names)}, and is now {result_type}."
        return [Note(NoteKind.TYPE_CHANGED, text)]

    def find_fragments_with_words(self, table: MaterializedTable) -> frozenset[int]:
        """Find the fragments with a word in a column that starts with numbers. Only a text column is searched."""
        conditions = [
            build_word_predicate(column.name)
            for column in self.columns
            if table.schema[column.name].kind is TypeKind.TEXT
            and any(
                name is not None and name == fragment.row_profile.numeric_column
                for fragment, name in zip(self._fragments, column.source_names, strict=True)
            )
        ]
        if not conditions:
            return frozenset()
        rows = Filter(table, build_disjunction(conditions))
        groups = self._engine.collect(plan_aggregation(rows, [self.fragment_index.name], {"rows": ROW_COUNT}))
        return frozenset(groups[self.fragment_index.name])

    def find_irregular_rows(self, table: MaterializedTable) -> tuple[int, frozenset[int], frozenset[int]]:
        """Count the empty rows, and find the fragments with another row that ends in null, and with a suspect one."""
        flags = (self.is_empty, self._has_trailing_null, self._is_suspect)
        if not any(self._engine.compute_counts(table, *map(count_where, flags))):
            return 0, frozenset(), frozenset()
        keys = [column.name for column in (self.fragment_index, *flags)]
        rows = Filter(table, build_disjunction(flags))
        groups = self._engine.collect(plan_aggregation(rows, keys, {"rows": ROW_COUNT})).rows()
        nonempty = [
            (index, has_null, is_suspect) for index, is_empty, has_null, is_suspect, _ in groups if not is_empty
        ]
        return (
            sum(row_count for _, is_empty, *_, row_count in groups if is_empty),
            frozenset(index for index, has_null, _ in nonempty if has_null),
            frozenset(index for index, _, is_suspect in nonempty if is_suspect),
        )

"""Infers the type of each text column from a sample, and validates it on every row in the pass that parses.

If some cells of a column fail to parse, they are added to its sample, and only that column is parsed again.
"""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import batched
from typing import Any

from ladle.engines.base import Engine
from ladle.engines.table_sources import get_frame
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_list
from ladle.io.inference.candidates import MAX_TYPED_CELL_LENGTH, detect_candidates
from ladle.io.inference.cell_parsers import TEXT_CANDIDATES, TEXT_PARSER, AmbiguityKind, CandidateParsers, CellParser
from ladle.io.inference.column_state import ColumnInferenceState, UntypedColumn
from ladle.io.inference.datetime_parsers import TemporalParser, build_explicit_parser
from ladle.io.inference.diagnostics import explain_text_columns, suggest_parse_fixes
from ladle.io.inference.disambiguation import AmbiguityResolver
from ladle.io.inference.duplicate_literals import can_have_duplicate_literals, check_duplicate_literals
from ladle.io.inference.evidence import build_ambiguity_error
from ladle.io.inference.number_parsers import NumberParser
from ladle.io.thresholds import get_load_thresholds
from ladle.notes import Note, NoteKind
from ladle.plan.aggregates import make_aggregate
from ladle.plan.casting import cast_to
from ladle.plan.expressions import FALSE, AggregateFunction, Column, Op, Value, make_call, make_column_refs, make_number
from ladle.plan.names import generate_temp_column_name, quote_identifier
from ladle.plan.operators import (
    Distinct,
    Filter,
    MaterializedTable,
    Plan,
    PositionalJoin,
    PositionalJoinInput,
    Project,
    Slice,
    select_columns,
    with_columns,
)
from ladle.plan.types import INT64_DIGITS, TEXT, UNTYPED, DataType, TypeKind, resize_type
from ladle_grammar.ast import ReadOptions

_SAMPLE_CELLS = 1_000_000
_MAX_PARSE_FAILURES = 2_000
_MAX_FAILURE_SHAPES = 20_000
_MAX_COLUMNS_PER_PASS = 500  # An engine needs far more memory for a column's expressions than for a few of its rows.


class TypeInferrer:
    """Infers the types of `columns`, which are text columns of `plan`.

    `fragment_index` is the column of `plan` that identifies each row's fragment, and `default_marks` has the default
    decimal mark of each fragment. `sample_plan` is an optional, cheaper plan for the first rows of `plan`.
    """

    def __init__(
        self,
        engine: Engine,
        plan: Plan,
        columns: Sequence[UntypedColumn],
        options: ReadOptions,
        fragment_index: Column,
        default_marks: Sequence[str | None],
        sample_plan: Plan | None = None,
    ) -> None:
        self._engine, self._plan, self._options, self._fragment_index = engine, plan, options, fragment_index
        self._is_single_fragment = len(default_marks) == 1
        self._text_table: MaterializedTable | None = None
        self._cached_text_columns: set[str] = set()
        self._columns = self._sample_columns(columns, sample_plan or plan) if columns else []
        self._resolver = AmbiguityResolver(engine, self._columns, options, fragment_index, default_marks)

    def build_typed_plan(self, *, allow_failures: bool = False) -> Plan:
        """Return the rows of `plan` with the columns parsed.

        A cell that is invalid in a requested type raises an error or, with `allow_failures`, becomes null.
        """
        first_pass = self._infer_types()
        if failed := next((column for column in self._columns if column.has_parse_failures), None):
            if not allow_failures:
                raise self._build_parse_error(failed)
            values = {
                column.name: cast_to(column.parser.parse_or_null(column.text), column.type) for column in self._columns
            }
            return with_columns(self._plan, values)
        types = first_pass.schema | {column.name: column.type for column in self._columns}
        return Project(self._join_passes(first_pass), {name: Column(name, types[name]) for name in self._plan.schema})

    def get_column(self, name: str) -> ColumnInferenceState:
        return next(column for column in self._columns if column.name == name)

    def get_detected_options(self) -> ReadOptions:
        """Return the decimal mark and the date order, each only if all columns agree on it."""
        options: dict[str, Any] = {}
        for kind in AmbiguityKind:
            if len(answers := self._collect_answers(kind)) == 1:
                options[kind.value] = answers.pop()
        return ReadOptions(**options)

    def get_stable_parsers(self) -> dict[str, CellParser] | None:
        """Return each column's parser, or None if further rows that the parsers accept could change the choice."""
        if self._resolver.is_tentative or any(len(self._collect_answers(kind)) > 1 for kind in AmbiguityKind):
            return None
        if any(map(can_have_duplicate_literals, self._columns)):
            return None
        return {column.name: column.parser for column in self._columns}

    def describe_formats(self) -> list[Note]:
        """Note an inferred date order, inferred decimal commas, and the century of two-digit years."""
        texts = []
        if not self._options.date_order and (orders := self._collect_answers(AmbiguityKind.DATE_ORDER)):
            texts.append(f"Read dates as {format_list(sorted(orders))}.")
        if not self._options.decimal_mark and "," in self._collect_answers(AmbiguityKind.DECIMAL_MARK):
            texts.append("Read numbers with decimal commas.")
        if any(
            isinstance(column.parser, TemporalParser) and any("%y" in layout.format for layout in column.parser.layouts)
            for column in self._columns
        ):
            texts.append("Read two-digit years as 1969 to 2068.")
        if ledger_names := [quote_identifier(column.name) for column in self._columns if _has_ledger_marks(column)]:
            texts.append(f"Read CR as negative and DR as positive in {format_list(ledger_names, max_items=3)}.")
        return [Note(NoteKind.TYPE_INFERENCE, text) for text in texts]

    def explain_text_types(self) -> list[Note]:
        """Note why columns that resemble numbers or dates remain text."""
        samples = {column.name: column.samples for column in self._columns if column.type == TEXT}
        invalid_cells = {
            column.name: column.first_parse_failure
            for column in self._columns
            if column.is_exhausted and column.first_parse_failure
        }
        return explain_text_columns(samples, invalid_cells, self._options)

    def _sample_columns(self, columns: Sequence[UntypedColumn], plan: Plan) -> list[ColumnInferenceState]:
        thresholds = get_load_thresholds()
        row_count = min(max(_SAMPLE_CELLS // len(columns), thresholds.min_sample_rows), thresholds.max_sample_rows)
        frame = self._engine.collect(Slice(select_columns(plan, [column.name for column in columns]), 0, row_count))
        states, all_rows = [], get_frame(plan)
        for column, series in zip(columns, frame.iter_columns(), strict=True):
            # A sparse column with no sample would take several queries to widen.
            cells = series if all_rows is None or series.count() else all_rows[column.name].drop_nulls().head(row_count)
            samples = [value for value in dict.fromkeys(cells.to_list()) if value is not None]
            states.append(ColumnInferenceState(column, samples, self._detect_candidates(samples, column)))
        return states

    def _infer_types(self) -> MaterializedTable:
        """Choose each column's final parser, and return the table of the first pass."""
        resolved = self._resolver.resolve_from_samples() if len(self._columns) <= _MAX_COLUMNS_PER_PASS else {}
        initial_parsers = {column: resolved.get(column, TEXT_PARSER) for column in self._columns}
        first_pass = self._text_table = self._parse_columns(self._plan, initial_parsers)
        self._cached_text_columns = {column.name for column in self._columns if column.type in (TEXT, UNTYPED)}
        self._update_parsers()
        if list_columns := self._resolver.find_list_columns(self._get_text_table):
            for column in list_columns:
                column.candidates, column.answers = TEXT_CANDIDATES, set()
            self._update_parsers()
        for column in self._columns:
            if ambiguity := column.ambiguity:
                location = column.source.locate_value(ambiguity.fragment_index, ambiguity.value)
                raise build_ambiguity_error(column.name, column.candidates.ambiguity_kind, ambiguity, location)
        suspects = list(filter(can_have_duplicate_literals, self._columns))
        for column in suspects:
            check_duplicate_literals(self._engine, column, self._get_text_table(suspects), self._fragment_index)
        return first_pass

    def _update_parsers(self) -> None:
        """Widen and reparse columns until no parser changes."""
        while True:
            had_failures = self._widen_failed_columns()
            had_changes = self._reparse_changed_columns()
            if not (had_failures or had_changes):
                break

    def _join_passes(self, first_pass: MaterializedTable) -> Plan:
        """Combine `first_pass` by position with the columns that later passes parsed again."""
        reparsed = {column.name: column.table for column in self._columns if column.table not in (None, first_pass)}
        if not reparsed:
            return first_pass
        inputs = [PositionalJoinInput(first_pass, {name: name for name in self._plan.schema if name not in reparsed})]
        for table in dict.fromkeys(filter(None, reparsed.values())):
            inputs.append(PositionalJoinInput(table, {name: name for name in reparsed if reparsed[name] is table}))
        return PositionalJoin(tuple(inputs), first_pass.row_count)

    def _widen_failed_columns(self) -> bool:
        """Confirm each suspected parse failure, and widen that column's candidates. Return whether there was one."""
        suspects = [column for column in self._columns if column.has_parse_failures and not column.is_exhausted]
        text_table = self._get_text_table(suspects)
        for column in suspects:
            failures = self._filter_parse_failures(column, column.parser, text_table)
            column.has_parse_failures = bool(self._engine.fetch_rows(failures, 1))
            if column.has_parse_failures:
                self._widen_column(column, text_table)
        return bool(suspects)

    def _reparse_changed_columns(self) -> bool:
        """Parse the columns whose resolved parser differs from the last one used. Return whether there were any."""
        parsers = self._resolver.resolve_all(self._get_text_table)
        changed = {column: parser for column, parser in parsers.items() if parser != column.parser}
        text_table = self._get_text_table(changed)
        for batch in batched(changed, _MAX_COLUMNS_PER_PASS, strict=False):
            plan = select_columns(text_table, [self._fragment_index.name, *(column.name for column in batch)])
            self._parse_columns(plan, {column: changed[column] for column in batch})
        return bool(changed)

    def _collect_answers(self, kind: AmbiguityKind) -> set[str]:
        return {
            answer for column in self._columns if column.candidates.ambiguity_kind is kind for answer in column.answers
        }

    def _detect_candidates(self, samples: list[str], column: UntypedColumn) -> CandidateParsers:
        if column.date_layout is not None:
            parser = build_explicit_parser("date", column.date_layout, accepts_iso=column.is_from_sheet)
            return CandidateParsers.from_parser(parser)
        candidates = detect_candidates(samples, column.requested_type, self._options.date_order)
        # Different fragments may use different decimal marks or date orders, but one fragment may not.
        is_contradictory = candidates.ambiguity_kind and not candidates.possible_answers and self._is_single_fragment
        return TEXT_CANDIDATES if is_contradictory and not column.requested_type else candidates

    def _parse_columns(self, plan: Plan, parsers: dict[ColumnInferenceState, CellParser]) -> MaterializedTable:
        """Materialize `plan` with `parsers` applied, and update each column's state from the result."""
        table, failure_flags = self._materialize_with_failure_flags(plan, parsers)
        exact_columns = [
            Column(column.name, table.schema[column.name]) for column in parsers if table.schema[column.name].is_exact
        ]
        aggregates = [make_aggregate(AggregateFunction.MAXIMUM, flag) for flag in failure_flags.values()]
        for value in exact_columns:
            aggregates.append(make_aggregate(AggregateFunction.MINIMUM, value))
            aggregates.append(make_aggregate(AggregateFunction.MAXIMUM, value))
        results = iter(self._engine.compute_aggregates(table, *aggregates) if aggregates else ())
        suspects = {column for column in failure_flags if next(results)}
        narrow_types = {
            value.name: _reduce_precision(value.type, next(results), next(results)) for value in exact_columns
        }
        for column, parser in parsers.items():
            column.parser, column.table, column.has_parse_failures = parser, table, column in suspects
            column.type = narrow_types.get(column.name, table.schema[column.name])
        return table

    def _materialize_with_failure_flags(
        self, plan: Plan, parsers: dict[ColumnInferenceState, CellParser]
    ) -> tuple[MaterializedTable, dict[ColumnInferenceState, Column]]:
        """Compute in one pass the parsed values and, for each parser that can fail, a column that flags failures."""
        schema = plan.schema
        intermediates, outputs = make_column_refs(schema), make_column_refs(schema)
        failure_flags = {}
        for column, parser in parsers.items():
            value = parser.parse_unchecked(column.text)
            if value is not column.text:  # Computed once, for both the output and the flag.
                value_name = generate_temp_column_name(f"value {column.name}", schema)
                intermediates[value_name] = value
                value = Column(value_name, value.type)
            outputs[column.name] = value
            is_failure = parser.is_possible_failure(column.text, value)
            if is_failure != FALSE:
                flag_name = generate_temp_column_name(f"failure {column.name}", schema)
                outputs[flag_name] = is_failure
                failure_flags[column] = Column(flag_name, is_failure.type)
        return self._engine.materialize(Project(Project(plan, intermediates), outputs)), failure_flags

    def _get_text_table(self, columns: Iterable[ColumnInferenceState]) -> MaterializedTable:
        """Return a table that has `columns` unparsed. It is cached, so that each query need not read the files."""
        names = {column.name for column in columns}
        if self._text_table is None or not names <= self._cached_text_columns:
            unresolved_names = {
                column.name for column in self._columns if column.candidates.ambiguity_kind and column.type == TEXT
            }
            self._cached_text_columns = names | unresolved_names
            plan = select_columns(self._plan, [self._fragment_index.name, *sorted(self._cached_text_columns)])
            self._text_table = self._engine.materialize(plan)
        return self._text_table

    def _filter_parse_failures(
        self, column: ColumnInferenceState, parser: CellParser, text_table: MaterializedTable
    ) -> Plan:
        cells = select_columns(text_table, [self._fragment_index.name, column.name])
        return Filter(cells, parser.is_parse_failure(column.text, parser.parse_unchecked(column.text)))

    def _widen_column(self, column: ColumnInferenceState, text_table: MaterializedTable) -> None:
        """Add the cells that fail to parse to the samples of `column`, and detect its candidates again."""
        truncated = make_call(Op.SUBSTRING, column.text, make_number(0), make_number(MAX_TYPED_CELL_LENGTH + 1))
        shape = make_call(Op.REPLACE_PATTERN, truncated, option=("[1-9]|\\B0", "9"))  # As in `compute_shapes`.
        column.first_parse_failure = None
        for parser in dict.fromkeys([column.parser, *column.candidates.parsers.values()]):
            failed_rows = self._filter_parse_failures(column, parser, text_table)
            failures = Project(failed_rows, {"cell": truncated, "shape": shape})
            cells = [str(cell) for cell, _ in self._engine.fetch_rows(failures, _MAX_PARSE_FAILURES)]
            # The search for every distinct shape is unnecessary if the first failures already make the column text.
            if (
                len(cells) == _MAX_PARSE_FAILURES
                and self._detect_candidates([*column.samples, *cells], column.source) != TEXT_CANDIDATES
            ):
                distinct_failures = Distinct(failures, ("shape",))
                cells += [str(cell) for cell, _ in self._engine.fetch_rows(distinct_failures, _MAX_FAILURE_SHAPES)]
            column.first_parse_failure = column.first_parse_failure or next(iter(cells), None)
            column.samples = list(dict.fromkeys([*column.samples, *cells]))
        widened = self._detect_candidates(column.samples, column.source)
        column.is_exhausted = widened == column.candidates
        column.candidates = TEXT_CANDIDATES if column.is_exhausted and not column.source.requested_type else widened
        column.evidence = None

    def _build_parse_error(self, column: ColumnInferenceState) -> LadleError:
        failures = self._filter_parse_failures(column, column.parser, self._get_text_table([column]))
        ((fragment_index, value),) = self._engine.fetch_rows(failures, 1)
        location = column.source.locate_value(int(str(fragment_index)), str(value))
        source, cell = column.source, str(value)[:60]
        expected = f'the layout "{source.date_layout}"' if source.date_layout else f"the type {source.requested_type}"
        return LadleError(
            f'{quote_identifier(column.name)} has "{cell}" ({location}), which does not fit {expected}.',
            *suggest_parse_fixes(source, cell, self._options, is_first_cell=column.samples[:1] == [value]),
            code=ErrorCode.CONVERSION_FAILED,
        )


def _has_ledger_marks(column: ColumnInferenceState) -> bool:
    parsers = (column.candidates.parsers.get(answer) for answer in column.answers)
    return any(isinstance(parser, NumberParser) and parser.has_ledger_marks for parser in parsers)


def _reduce_precision(data_type: DataType, minimum: Value, maximum: Value) -> DataType:
    """Reduce `data_type` to the digits that `minimum` and `maximum` need, without changing its physical type."""
    digits = max(Decimal(str(bound or 0)).adjusted() + 1 for bound in (minimum, maximum))
    min_digits = INT64_DIGITS + 1 if data_type.kind is TypeKind.INTEGER and not data_type.is_int64 else 1
    return resize_type(data_type, max(digits, min_digits), data_type.scale)

"""Selects one of each column's candidate parsers, by resolving its decimal mark or date order.

An *answer* is a value of the ambiguous setting, such as "," or "day/month/year".
"""

from collections.abc import Callable, Sequence
from functools import partial

from ladle.engines.base import Engine
from ladle.io.inference.cell_parsers import AmbiguityKind, CellParser, PerFragmentParser
from ladle.io.inference.column_state import ColumnInferenceState
from ladle.io.inference.datetime_parsers import TemporalParser
from ladle.io.inference.evidence import Evidence, find_forced_answers, gather_evidence, resolve_answers
from ladle.io.inference.number_parsers import NumberParser
from ladle.plan.aggregates import make_aggregate
from ladle.plan.expressions import AggregateFunction, Column, Op, make_if, make_predicate, make_text
from ladle.plan.operators import MaterializedTable
from ladle.plan.types import TypeKind
from ladle_grammar.ast import ReadOptions

# Returns a table that has the given columns unparsed.
type TextTableGetter = Callable[[Sequence[ColumnInferenceState]], MaterializedTable]

_MIN_CELLS_PER_LIST_COMMA = 10


class AmbiguityResolver:
    """Resolves the ambiguities of `columns`. See `TypeInferrer` for `fragment_index` and `default_marks`."""

    def __init__(
        self,
        engine: Engine,
        columns: Sequence[ColumnInferenceState],
        options: ReadOptions,
        fragment_index: Column,
        default_marks: Sequence[str | None],
    ) -> None:
        self._engine, self._columns, self._options = engine, columns, options
        self._fragment_index, self._default_marks = fragment_index, default_marks
        self._fragment_count = len(default_marks)
        self.is_tentative = False  # Whether some answer depends on a count of cells, or has no evidence yet.

    def resolve_from_samples(self) -> dict[ColumnInferenceState, CellParser]:
        """Return the parsers of the columns that their samples determine, provided that every row then parses."""
        parsers = {
            column: column.candidates.parsers[""] for column in self._columns if not column.candidates.ambiguity_kind
        }
        for kind in AmbiguityKind:
            evidence = [column.candidates for column in self._get_evidence_columns(kind)]
            explicit_answer = kind.get_explicit_answer(self._options)
            do_fragments_differ = self._fragment_count > 1 and not all(item.possible_answers for item in evidence)
            if do_fragments_differ and not explicit_answer:
                continue
            forced = set() if do_fragments_differ else find_forced_answers(item.possible_answers for item in evidence)
            has_neutral_column = any(not item.preferred_answer for item in evidence)
            for column in self._columns:
                if column.candidates.ambiguity_kind is kind:
                    answer = self._choose_sample_answer(column, explicit_answer, forced, has_neutral_column)
                    if answer is not None:
                        parsers[column] = self._apply_answers(column, {0: answer})
        return parsers

    def resolve_all(self, get_text_table: TextTableGetter) -> dict[ColumnInferenceState, CellParser]:
        """Return a parser for every column, querying all rows where the samples are ambiguous.

        A column that remains ambiguous gets a provisional parser, and its `ambiguity` is set.
        """
        for column in self._columns:
            column.ambiguity = None
        parsers = self.resolve_from_samples()
        for kind in AmbiguityKind:
            unresolved = [
                column for column in self._columns if column.candidates.ambiguity_kind is kind and column not in parsers
            ]
            if not unresolved:
                continue
            evidence = self._collect_evidence(kind, unresolved, get_text_table)
            answer_sets = (item.possible_answers for by_fragment in evidence.values() for item in by_fragment.values())
            if not find_forced_answers(answer_sets):
                self.is_tentative = True
            for column in unresolved:
                get_default = partial(self._get_default_answer, column)
                answers, ambiguity = resolve_answers(evidence, column.name, column.candidates, get_default)
                known_fragments = column.source.decimal_point_fragments if kind is AmbiguityKind.DECIMAL_MARK else ()
                if ambiguity and ambiguity.fragment_index not in known_fragments:
                    column.ambiguity = ambiguity
                parsers[column] = self._apply_answers(column, answers or {0: next(iter(column.candidates.parsers))})
        return parsers

    def find_list_columns(self, get_text_table: TextTableGetter) -> list[ColumnInferenceState]:
        """Return the columns with decimal commas that may separate list items instead.

        `2,4` is no decimal in a file whose other columns have decimal points. In a comma-separated file, an occasional
        `2,4` among integers is as likely two values as one decimal.
        """
        columns = [column for column in self._columns if column.answers == {","}]
        if not columns or self._options.decimal_mark:
            return []
        if conflicting_columns := self._find_columns_beside_decimal_points(columns):
            self.is_tentative = True
            return conflicting_columns
        if set(self._default_marks) != {"."}:
            return []
        if any(column.source.requested_type or column.type.kind is not TypeKind.DECIMAL for column in columns):
            return []
        self.is_tentative = True
        for column in columns:
            cell_with_comma = make_if(make_predicate(Op.CONTAINS, column.text, make_text(",")), column.text)
            cell_count, comma_count = self._engine.compute_counts(
                get_text_table(columns),
                make_aggregate(AggregateFunction.COUNT, column.text),
                make_aggregate(AggregateFunction.COUNT, cell_with_comma),
            )
            if comma_count * _MIN_CELLS_PER_LIST_COMMA >= cell_count:
                return []
        return columns

    def _find_columns_beside_decimal_points(self, columns: list[ColumnInferenceState]) -> list[ColumnInferenceState]:
        """Return those of `columns` that have bare commas in a fragment where another column has decimal points."""
        point_fragments = {
            index
            for column in self._get_evidence_columns(AmbiguityKind.DECIMAL_MARK)
            if column.type.scale or column.type.kind is TypeKind.FLOAT
            for index in _find_forcing_fragments(column, ".")
        }
        return [
            column
            for column in columns
            if not column.source.requested_type
            and _has_bare_commas(column)
            and not point_fragments.isdisjoint(_find_forcing_fragments(column, ","))
        ]

    def _get_default_answer(self, column: ColumnInferenceState, fragment_index: int) -> str | None:
        """Return the decimal mark that the currency or else the fragment suggests. Date orders have no default."""
        candidates = column.candidates
        if candidates.ambiguity_kind is not AmbiguityKind.DECIMAL_MARK:
            return None
        if candidates.currency_answer is None:
            return self._default_marks[fragment_index]
        return candidates.currency_answer or None

    def _get_evidence_columns(self, kind: AmbiguityKind) -> list[ColumnInferenceState]:
        """Return the columns that reveal the files' convention for `kind`. Numbers that a reader formatted do not."""
        return [
            column
            for column in self._columns
            if column.candidates.ambiguity_kind is kind
            and not (kind is AmbiguityKind.DECIMAL_MARK and column.source.decimal_point_fragments)
        ]

    def _choose_sample_answer(
        self,
        column: ColumnInferenceState,
        explicit_answer: str | None,
        forced_answers: set[str],
        has_neutral_column: bool,
    ) -> str | None:
        """Return the answer for `column`, or None if the samples do not determine it.

        `has_neutral_column` means that some column has no preferred answer. `explicit_answer` is then taken to be
        about that column, and does not override the preference of this one.
        """
        candidates = column.candidates
        possible = candidates.possible_answers
        if candidates.preferred_answer in possible and (not explicit_answer or has_neutral_column):
            return candidates.preferred_answer
        if explicit_answer:
            return explicit_answer
        is_decimal_mark = candidates.ambiguity_kind is AmbiguityKind.DECIMAL_MARK
        if is_decimal_mark and len(column.source.decimal_point_fragments) == self._fragment_count:
            return "."
        defaults = {self._get_default_answer(column, index) for index in range(self._fragment_count)}
        if self._fragment_count == 1:
            answers = possible if len(possible) == 1 else possible & (forced_answers or defaults)
        elif forced_answers or None not in defaults:
            answers = frozenset(filter(None, forced_answers | defaults))
        else:
            return None
        return next(iter(answers)) if len(answers) == 1 and answers <= possible else None

    def _collect_evidence(
        self, kind: AmbiguityKind, unresolved: list[ColumnInferenceState], get_text_table: TextTableGetter
    ) -> dict[str, dict[int, Evidence]]:
        """Return the evidence for `kind` by column name and fragment index.

        With one fragment only the `unresolved` columns are queried: another column has been validated on every row,
        so its candidates already hold all its evidence.
        """
        columns = [*self._get_evidence_columns(kind), *unresolved]
        to_query = columns if self._fragment_count > 1 else unresolved
        if pending := [column for column in dict.fromkeys(to_query) if column.evidence is None]:
            text_table = get_text_table(pending)
            for column in pending:
                column.evidence = gather_evidence(
                    self._engine, text_table, column.name, self._fragment_index, column.candidates
                )
        evidence = {}
        for column in columns:
            sample_evidence = {0: Evidence(column.candidates.possible_answers, None)}
            evidence[column.name] = sample_evidence if column.evidence is None else column.evidence
        return evidence

    def _apply_answers(self, column: ColumnInferenceState, answers: dict[int, str]) -> CellParser:
        """Record `answers` in `column`, and return the parser for them.

        `answers` has an entry for each fragment that has values, or a single entry for all fragments.
        """
        known_fragments = column.source.decimal_point_fragments
        if column.candidates.ambiguity_kind is AmbiguityKind.DECIMAL_MARK and known_fragments:
            default = next(iter(answers.values()))
            answers = {
                index: "." if index in known_fragments else answers.get(index, default)
                for index in range(self._fragment_count)
            }
        first_answer, *other_answers = dict.fromkeys(answers.values())
        column.answers = {first_answer, *other_answers}
        parsers = column.candidates.parsers
        if not column.answers <= set(parsers):
            data_type = next(iter(parsers.values())).parse_unchecked(column.text).type
            return TemporalParser(data_type, layouts=())  # Without layouts it rejects every cell, in any type.
        parser = parsers[first_answer]
        for other_answer in other_answers:
            fragment_indexes = tuple(index for index, answer in answers.items() if answer == other_answer)
            parser = PerFragmentParser(self._fragment_index, fragment_indexes, parsers[other_answer], parser)
        return parser


def _find_forcing_fragments(column: ColumnInferenceState, answer: str) -> list[int]:
    """Return the indexes of the fragments in which the cells of `column` parse only under `answer`."""
    evidence = column.evidence or {0: Evidence(column.candidates.possible_answers, None)}
    return [index for index, item in evidence.items() if item.possible_answers == {answer}]


def _has_bare_commas(column: ColumnInferenceState) -> bool:
    """Return whether `column` has no unit and no thousands separators, either of which would rule out a list."""
    parser = column.candidates.parsers.get(",")
    return isinstance(parser, NumberParser) and parser.type.kind is TypeKind.DECIMAL and not parser.group_separators

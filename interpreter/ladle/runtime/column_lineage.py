"""Traces the columns of a step's result to its inputs, to find the few that show what the step itself computed."""

from collections.abc import Iterable

from ladle.plan import operators
from ladle.plan.expressions import Column
from ladle.plan.names import normalize_name
from ladle.plan.operators import MaterializedTable, Plan
from ladle_grammar.ast import Join, Step
from ladle_grammar.ast.traversal import find_all

type _Origins = dict[str, str]  # For each column whose values come unchanged from an input: its name in that input.


class ColumnLineage:
    """The lineage of the tables that one step materializes. The columns of an unknown operator count as computed."""

    def __init__(self, input_tables: Iterable[MaterializedTable]) -> None:
        # By the identity of the source. Each entry holds its table, so that the identity is not used again.
        self._tables = {id(table.source): (table, {name: name for name in table.schema}) for table in input_tables}
        self._has_several_inputs = len(self._tables) > 1
        self._selects_by_value = False
        self._selects_by_position = False
        self._first_input_row_count = next((table.row_count for table, _ in self._tables.values()), 0)

    def add_table(self, plan: Plan, table: MaterializedTable) -> None:
        """Record that `table` has the rows of `plan`."""
        self._tables.setdefault(id(table.source), (table, self._trace_plan(plan)))

    def choose_checksum_columns(self, step: Step, result: MaterializedTable) -> list[str]:
        """Return the columns of `result` that `step` computed or copied, and those that identify the rows it selected.

        The values of the other columns are those of the inputs, which are verified in turn.
        """
        origins = self._trace_plan(result)
        chosen_names = {name for name in result.schema if name not in origins or self._is_copy(origins, name)}
        if self._selects_by_value or self._selects_by_position:
            words = set(map(normalize_name, find_all(step, str)))
            key_names = {name for name in result.schema if normalize_name(name) in words}
            chosen_names |= key_names
            other_names = [name for name in result.schema if name not in key_names]
            if self._can_have_tied_matches(step, result):  # The first is of the left input, the last of the right.
                chosen_names.update(other_names[:1], other_names[-1:])
            elif self._selects_by_position or not key_names:  # The keys cannot tell apart the rows that tie in them.
                chosen_names.update(other_names[:1])
        return [name for name in result.schema if name in chosen_names]

    def _can_have_tied_matches(self, step: Step, result: MaterializedTable) -> bool:
        """Return whether `step` is a join whose keys do not show which rows it paired, or in what order."""
        return isinstance(step, Join) and (
            any((step.allow_many, step.one_to_one, step.nearest, step.approximate, step.condition))
            or result.row_count > self._first_input_row_count
        )

    def _is_copy(self, origins: _Origins, name: str) -> bool:
        """Return whether `name` repeats a column that the result also has, as opposed to renaming it."""
        return not self._has_several_inputs and name != origins[name] == origins.get(origins[name])

    def _trace_plan(self, plan: Plan) -> _Origins:
        match plan:
            case MaterializedTable():
                return self._tables[id(plan.source)][1] if id(plan.source) in self._tables else {}
            case operators.Project():
                origins = self._trace_plan(plan.input)
                return {
                    name: origins[expr.name]
                    for name, expr in plan.columns.items()
                    if isinstance(expr, Column) and expr.name in origins
                }
            case operators.Window():
                return {name: old for name, old in self._trace_plan(plan.input).items() if name not in plan.columns}
            case operators.Explode():
                self._selects_by_value = True
                return {name: old for name, old in self._trace_plan(plan.input).items() if name != plan.column}
            case operators.Filter():
                self._selects_by_value = True
                return self._trace_plan(plan.input)
            case operators.Slice() | operators.Sort() | operators.Distinct():
                self._selects_by_position = True
                return self._trace_plan(plan.input)
            case operators.Join() | operators.AsOfJoin():
                self._selects_by_value = True
                return self._trace_plan(plan.right) | self._trace_plan(plan.left)
            case operators.UnionAll():
                first, *others = map(self._trace_plan, plan.inputs)
                return {name: old for name, old in first.items() if all(name in other for other in others)}
            case operators.PositionalJoin():
                return {name: old for side in plan.inputs for name, old in self._trace_side(side).items()}
        return {}

    def _trace_side(self, side: operators.PositionalJoinInput) -> _Origins:
        """The first column of a side that is shifted or filled counts as computed, since it shows the alignment."""
        origins = self._trace_plan(side.table)
        is_aligned = not (side.skip_rows or side.leading_nulls) and side.fill_mode == "empty"
        names = list(side.names.items())[0 if is_aligned else 1 :]
        return {name: origins[input_name] for name, input_name in names if input_name in origins}

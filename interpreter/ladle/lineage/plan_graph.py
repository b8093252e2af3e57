"""The whole plan of one step, with each table that its compile function materialized replaced by that table's plan."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from graphlib import TopologicalSorter

from ladle.plan.expressions import Column
from ladle.plan.operators import (
    Aggregate,
    AsOfJoin,
    Explode,
    Join,
    MaterializedTable,
    Plan,
    PositionalJoin,
    Project,
    Unpivot,
    Window,
)
from ladle.plan.projection_pushdown import find_referenced_columns
from ladle.plan.traversal import get_inputs


class PlanRecorder:
    """Remembers the plan behind each table. Pass `add_table` to `Engine.observe_materializations`."""

    def __init__(self, input_tables: Sequence[MaterializedTable]) -> None:
        # By the identity of a table and, for its pruned copies, of its source. Two inputs may share a source.
        self._plans: dict[int, Plan] = {id(key): table for table in input_tables for key in (table, table.source)}
        self._tables = list(input_tables)  # Held so that no identity is used again.

    def add_table(self, plan: Plan, table: MaterializedTable) -> None:
        plan = self.resolve_table(plan)
        self._tables.append(table)
        self._plans.setdefault(id(table), plan)
        self._plans.setdefault(id(table.source), plan)

    def resolve_table(self, plan: Plan) -> Plan:
        """Return the plan or input table that `plan` has the rows of, if it is a known table, and otherwise `plan`."""
        if not isinstance(plan, MaterializedTable):
            return plan
        return self._plans.get(id(plan)) or self._plans.get(id(plan.source), plan)


class PlanGraph:
    """The operators from `root` down to the step's input tables, and to tables that were built outside the engine."""

    def __init__(self, root: Plan, recorder: PlanRecorder) -> None:
        self.root = recorder.resolve_table(root)
        self.children: dict[Plan, list[Plan]] = {}
        stack = [self.root]
        while stack:
            if (operator := stack.pop()) not in self.children:
                self.children[operator] = list(map(recorder.resolve_table, get_inputs(operator)))
                stack += self.children[operator]
        self.operators = list(TopologicalSorter(self.children).static_order())  # Each after its inputs.

    def iter_row_inputs(self, operator: Plan) -> Iterator[tuple[int, Plan]]:
        """Yield the index and plan of each input whose rows become part of the rows of `operator`.

        That leaves out the right side of a semi-join, and a side that only finds which rows match.
        """
        for index, child in enumerate(self.children[operator]):
            if isinstance(operator, Join) and operator.how in ("semi", "anti") and index:
                continue
            is_join = isinstance(operator, Join | AsOfJoin | PositionalJoin)
            if not is_join or (operator, index) in self._edges_with_values or self.is_row_preserving(child):
                yield index, child

    def list_operators_above(self, table: MaterializedTable) -> list[Plan]:
        """Return the operators through which the rows of `table` reach the root, each after its inputs."""
        contributors = {self.root}
        for operator in reversed(self.operators):
            if operator in contributors:
                contributors.update(child for _, child in self.iter_row_inputs(operator))
        reached: dict[Plan, None] = {table: None}
        for operator in self.operators:
            if operator in contributors and any(child in reached for _, child in self.iter_row_inputs(operator)):
                reached[operator] = None
        return list(reached)[1:]

    def is_row_preserving(self, operator: Plan) -> bool:
        """Return whether `operator` has the rows of one table, in their order."""
        while isinstance(operator, Project | Window):
            (operator,) = self.children[operator]
        return isinstance(operator, MaterializedTable)

    @cached_property
    def _edges_with_values(self) -> set[tuple[Plan, int]]:
        """The operators and input indexes through which a value reaches the root."""
        edges, required_names = set(), {self.root: set(self.root.schema)}
        for operator in reversed(self.operators):
            for index, child in enumerate(self.children[operator]):
                if names := _find_input_names(operator, index, required_names.get(operator, set())):
                    edges.add((operator, index))
                    required_names.setdefault(child, set()).update(names)
        return edges


def find_copied_name(operator: Plan, input_index: int, name: str) -> str | None:
    """Return the column of one input that `operator` passes through as `name`, if any."""
    match operator:
        case Project(_, columns):
            return expr.name if isinstance(expr := columns[name], Column) else None
        case PositionalJoin(sides):
            return sides[input_index].names.get(name)
        case Explode(_, column, _, None) if name == column:  # The element is an index, and the column was a count.
            return None
    return name if name in get_inputs(operator)[input_index].schema else None


def _find_input_names(operator: Plan, input_index: int, names: set[str]) -> set[str]:
    """Return the columns of one input that the columns `names` of `operator` are computed from."""
    if isinstance(operator, Unpivot) and operator.value_column in names:
        names = names | set(operator.columns)
    input_names = set()
    if isinstance(operator, Project | Aggregate | Window):
        input_names = find_referenced_columns(expr for name, expr in operator.columns.items() if name in names)
        names = set() if isinstance(operator, Project) else names - operator.columns.keys()
    return input_names | {copied for name in names if (copied := find_copied_name(operator, input_index, name))}

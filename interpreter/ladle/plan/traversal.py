"""Traversal of the operator tree of a plan."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from ladle.plan.operators import AsOfJoin, CsvScan, Join, MaterializedTable, Plan, PositionalJoin, SourceScan, UnionAll


def get_inputs(plan: Plan) -> tuple[Plan, ...]:
    """Return the direct inputs of the root operator of `plan`."""
    match plan:
        case MaterializedTable() | SourceScan() | CsvScan():
            return ()
        case UnionAll(inputs):
            return inputs
        case PositionalJoin(sides):
            return tuple(side.table for side in sides)
        case Join() | AsOfJoin():
            return plan.left, plan.right
    return (plan.input,)


def iter_operators(plan: Plan) -> Iterator[Plan]:
    """Yield every operator of `plan`, each before its inputs."""
    stack = [plan]
    while stack:
        operator = stack.pop()
        yield operator
        stack += get_inputs(operator)


def map_inputs(plan: Plan, transform: Callable[[Plan], Plan]) -> Plan:
    """Apply `transform` to the direct inputs of `plan`. A `PositionalJoin` has only tables, and is unchanged."""
    match plan:
        case MaterializedTable() | SourceScan() | CsvScan() | PositionalJoin():
            return plan
        case UnionAll(inputs):
            return UnionAll(tuple(map(transform, inputs)))
        case Join() | AsOfJoin():
            return replace(plan, left=transform(plan.left), right=transform(plan.right))
    return replace(plan, input=transform(plan.input))

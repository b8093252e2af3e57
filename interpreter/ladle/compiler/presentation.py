"""Derives the display formats and the totals of a step's result from the step and from those of its inputs."""

from msgspec.structs import replace

from ladle.column_selectors import expand_step_selectors
from ladle.compiler.context import CompileContext, InputDataset
from ladle.plan import operators
from ladle.plan.display_formats import GENERAL_FORMAT
from ladle.plan.expressions import Call, Column, Expr, Op
from ladle.plan.names import find_name
from ladle.plan.operators import MaterializedTable, Plan
from ladle.plan.presentation import DEFAULT_PRESENTATION, ColumnPresentation
from ladle.plan.traversal import get_inputs
from ladle.plan.types import DataType, TypeKind
from ladle_grammar import ast

type _Traced = dict[str, ColumnPresentation]  # Has every column that comes from an input, and no computed one.

# The summaries whose value has the unit of their operand.
_UNIT_PRESERVING_KINDS = frozenset(
    {"sum", "average", "median", "minimum", "maximum", "first", "last", "percentile", "most common"}
)


class PresentationTracer:
    """Follows the columns of a step's inputs through the plans that the step materializes."""

    def __init__(self, context: CompileContext) -> None:
        self._context = context
        self._has_presentation = any(dataset.presentation for dataset in context.inputs.values())
        # By the identity of the source. Each entry holds its table, so that the identity is not used again.
        self._tables: dict[int, tuple[MaterializedTable, _Traced]] = {}
        for dataset in context.inputs.values() if self._has_presentation else ():
            columns = dict.fromkeys(dataset.table.schema, DEFAULT_PRESENTATION) | dict(dataset.presentation)
            self._tables.setdefault(id(dataset.table.source), (dataset.table, columns))

    def add_table(self, plan: Plan, table: MaterializedTable) -> None:
        """Record that `table` has the rows of `plan`."""
        if self._has_presentation:
            self._tables.setdefault(id(table.source), (table, self._trace_plan(plan)))

    def derive_presentation(self, step: ast.Step, result: MaterializedTable) -> dict[str, ColumnPresentation]:
        """Return the presentation of `result`, the table of `step`."""
        is_summary = isinstance(step, ast.Compute | ast.Pivot)
        if not (self._has_presentation or isinstance(step, ast.Display) or getattr(step, "with_totals", False)):
            return {}
        context = self._context
        step = expand_step_selectors(step, lambda ref: context.inputs[ref].table.schema, [])
        columns = self._trace_plan(result)
        if not is_summary:
            columns = self._find_changed_columns(result) | columns
        if isinstance(step, ast.Display):
            code = None if step.format_code.lower() == GENERAL_FORMAT else str(step.format_code)
            for name in context.resolve_names(step.columns):
                columns[name] = replace(columns.get(name, DEFAULT_PRESENTATION), format_code=code)
        elif isinstance(step, ast.Compute | ast.Pivot):
            columns |= self._describe_summary(step, list(result.schema))
        return {name: columns[name] for name in result.schema if columns.get(name) not in (None, DEFAULT_PRESENTATION)}

    def _find_changed_columns(self, result: MaterializedTable) -> _Traced:
        """Match columns by name, for a step that changes values in place, as `Round` and `Fill` do."""
        return {
            name: _mark_as_changed(column)
            for dataset in reversed(list(self._context.inputs.values()))
            for name, column in dataset.presentation.items()
            if name in result.schema and _can_share_format(dataset.table.schema[name], result.schema[name])
        }

    def _describe_summary(self, step: ast.Compute | ast.Pivot, names: list[str]) -> _Traced:
        """Describe the result of `step`, whose columns `names` are its keys and then its summaries."""
        keys, value_names = names[: len(step.for_each)], names[len(step.for_each) :]
        is_pivot = isinstance(step, ast.Pivot)
        formulas = (
            [step.value] * len(value_names)
            if isinstance(step, ast.Pivot)
            else [output.formula for output in step.outputs]
        )
        columns = {
            name: ColumnPresentation(find_format_code(formula, self._context.current))
            for name, formula in zip(value_names, formulas, strict=True)
        }
        if step.with_totals and is_pivot:
            columns[names[-1]] = replace(columns[names[-1]], totals_role="total")
        if step.with_totals and keys:
            columns |= dict.fromkeys(keys, ColumnPresentation(totals_role="detail"))
            columns[keys[0]] = ColumnPresentation(totals_role="group" if len(keys) > 1 else "label")
        return columns

    def _trace_plan(self, plan: Plan) -> _Traced:
        if isinstance(plan, MaterializedTable):
            return dict(self._tables[id(plan.source)][1]) if id(plan.source) in self._tables else {}
        inputs = [self._trace_plan(input_plan) for input_plan in get_inputs(plan)]
        if isinstance(plan, operators.PositionalJoin):
            return {
                name: columns[input_name]
                for side, columns in zip(plan.inputs, inputs, strict=True)
                for name, input_name in side.names.items()
                if input_name in columns
            }
        merged: _Traced = {}
        for name, column in (item for columns in inputs for item in columns.items()):
            if merged.get(name) in (None, DEFAULT_PRESENTATION):
                merged[name] = column
        match plan:
            case operators.Project():
                traced = {name: _trace_expression(expr, merged) for name, expr in plan.columns.items()}
                return {name: column for name, column in traced.items() if column}
            case operators.Aggregate():
                return {name: merged[name] for name in plan.keys if name in merged}
            case operators.Unpivot():
                codes = {merged.pop(name, DEFAULT_PRESENTATION).format_code for name in plan.columns}
                merged[plan.value_column] = ColumnPresentation(codes.pop() if len(codes) == 1 else None)
        return merged


def find_format_code(formula: ast.Formula, dataset: InputDataset) -> str | None:
    """Return the display format of `formula`, if it is a column of `dataset` or a summary in that column's unit."""
    match formula:
        case ast.AggregateFormula(kind, ast.Identifier() as operand) if kind in _UNIT_PRESERVING_KINDS:
            return find_format_code(operand, dataset)
        case ast.Identifier(name):
            column = find_name(name, dataset.table.schema) or name
            return dataset.presentation.get(column, DEFAULT_PRESENTATION).format_code
    return None


def _trace_expression(expr: Expr, inputs: _Traced) -> ColumnPresentation | None:
    """Return the presentation of the column whose values `expr` passes on, if there is one."""
    if isinstance(expr, Call) and expr.op in (Op.CAST, Op.COALESCE):
        column = _trace_expression(expr.args[0], inputs)
        return _mark_as_changed(column) if column and _can_share_format(expr.args[0].type, expr.type) else None
    return inputs.get(expr.name) if isinstance(expr, Column) else None


def _mark_as_changed(column: ColumnPresentation) -> ColumnPresentation:
    """A changed detail key may no longer be missing in a total row, so it stops identifying one."""
    return replace(column, totals_role=None) if column.totals_role == "detail" else column


def _can_share_format(old: DataType, new: DataType) -> bool:
    if old.is_number and new.is_number:
        return (old.kind is TypeKind.PERCENT) == (new.kind is TypeKind.PERCENT)
    return old.kind is new.kind or (old.has_date and new.has_date)

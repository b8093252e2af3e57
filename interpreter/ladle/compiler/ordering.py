"""Steps that sort, reverse or sample rows."""

from decimal import ROUND_HALF_UP, Decimal

from ladle.compiler.context import CompileContext
from ladle.compiler.registry import compile_step
from ladle.compiler.replace import build_value_match
from ladle.compiler.rows import add_case_normalized_keys, build_top_k_predicate, materialize_selection
from ladle.compiler.windows import resolve_sort_keys
from ladle.formatting import format_count, format_list
from ladle.notes import NoteKind
from ladle.plan.aggregates import ROW_COUNT, add_row_numbers, plan_aggregation
from ladle.plan.expressions import Call, Column, Expr, Op, make_call, make_if, make_is_not_null, make_number
from ladle.plan.names import generate_temp_column_name, quote_identifier
from ladle.plan.operators import Filter, MaterializedTable, Plan, Slice, Sort, SortKey, select_columns, with_columns
from ladle.plan.types import COUNT, make_integer_type
from ladle_grammar import ast
from ladle_grammar.formatter.expressions import SourceFormatter

_MAX_LISTED_VALUES = 8
# The hash of `Sample`. Changing these values would change the result of recorded steps. The modulus is a prime such
# that the product of two residues fits in 64 bits and cubing permutes the residues, so hashes do not collide.
_HASH_MODULUS = 999_999_929
_HASH_MULTIPLIERS = (736_338_717, 512_927_377)


@compile_step.register
def compile_sort(step: ast.Sort, context: CompileContext) -> Plan:
    plan = _sort_rows(context.table, resolve_sort_keys(context, step.order), step.ignore_case)
    return select_columns(plan, context.table.schema)


@compile_step.register
def compile_sort_in_order(step: ast.SortInOrder, context: CompileContext) -> Plan:
    """Sort by each value's index in the list. Unlisted values share the next index, and missing ones have none."""
    *keys, last_key = resolve_sort_keys(context, step.order)
    table, column, unlisted_index = context.table, context.resolve_column(last_key.column), len(step.values)
    conditions = [build_value_match(column, [value], context, step.ignore_case) for value in step.values]
    indexes = [
        make_if(condition, make_number(index))
        for index, condition in enumerate([*conditions, make_is_not_null(column)])
    ]
    index_name = generate_temp_column_name("index", table.schema)
    indexed = context.engine.materialize(with_columns(table, {index_name: Call(Op.COALESCE, tuple(indexes), COUNT)}))

    row_counts = dict(context.engine.collect(plan_aggregation(indexed, [index_name], {"rows": ROW_COUNT})).rows())
    present_values = {value for index, value in enumerate(step.values) if index in row_counts}
    if absent_values := [value for value in step.values if value not in present_values]:
        values = format_list(map(SourceFormatter().format_formula, absent_values), "or", _MAX_LISTED_VALUES)
        context.add_note(NoteKind.SUSPICIOUS_DATA, f"{quote_identifier(column.name)} has no value {values}.")
    if unlisted_count := row_counts.get(unlisted_index):
        context.add_note(
            NoteKind.SUSPICIOUS_DATA,
            f"Put {format_count(unlisted_count, 'row')} with other values after the listed ones.",
        )
    keys.append(SortKey(index_name, last_key.descending))
    return select_columns(_sort_rows(indexed, tuple(keys), step.ignore_case), table.schema)


@compile_step.register
def compile_reverse_rows(step: ast.ReverseRows, context: CompileContext) -> Plan:
    plan, row_number = add_row_numbers(context.table)
    return select_columns(Sort(plan, (SortKey(row_number.name, descending=True),)), context.table.schema)


@compile_step.register
def compile_sample_percent(step: ast.SamplePercent, context: CompileContext) -> Plan:
    row_count = (Decimal(step.percent) * context.table.row_count / 100).to_integral_value(ROUND_HALF_UP)
    return compile_sample(ast.Sample(int(row_count)), context)


@compile_step.register
def compile_sample(step: ast.Sample, context: CompileContext) -> Plan:
    """Keep the rows whose row numbers have the smallest hashes, so that every engine and release keeps the same."""
    plan, row_number = add_row_numbers(context.table)
    row_hash = Column(generate_temp_column_name("hash", plan.schema), make_integer_type())
    round_input = row_number
    for multiplier in _HASH_MULTIPLIERS:
        plan = with_columns(plan, {row_hash.name: _multiply_modulo(round_input, make_number(multiplier))})
        plan = with_columns(plan, {row_hash.name: _multiply_modulo(_multiply_modulo(row_hash, row_hash), row_hash)})
        round_input = row_hash
    table = context.engine.materialize(select_columns(plan, [*context.table.schema, row_hash.name]))
    is_sampled = build_top_k_predicate(table, row_hash, max(1, step.count), context, descending=False)
    return materialize_selection(context, Slice(Filter(table, is_sampled), 0, step.count))


def _sort_rows(table: MaterializedTable, keys: tuple[SortKey, ...], ignore_case: bool) -> Plan:
    """Sort `table` by `keys`. With `ignore_case`, the result has temporary columns."""
    if not ignore_case:
        return Sort(table, keys)
    plan, names = add_case_normalized_keys(table, tuple(key.column for key in keys), _to_lowercase)
    return Sort(plan, tuple(SortKey(name, key.descending) for name, key in zip(names, keys, strict=True)))


def _to_lowercase(value: Expr) -> Expr:
    return make_call(Op.LOWER, value)


def _multiply_modulo(left: Expr, right: Expr) -> Expr:
    return make_call(Op.REMAINDER, Call(Op.MULTIPLY, (left, right), make_integer_type()), make_number(_HASH_MODULUS))

"""`Join`, `Look up`, and the semi-join and anti-join of `Keep the rows that are in`."""

from ladle.compiler.asof_join import MATCHED_ROW_COLUMN, add_nearest_row_numbers
from ladle.compiler.context import CompileContext, resolve_column_names
from ladle.compiler.errors import DataError, format_sample_rows
from ladle.compiler.join_keys import LEFT_ROW, RIGHT_ROW, JoinKeys, JoinSide, resolve_key_names
from ladle.compiler.join_output import JOIN_KINDS, build_output_columns, materialize_join
from ladle.compiler.join_pairs import PAIR_SIMILARITY, find_pairs
from ladle.compiler.join_report import report_repeated_rows, report_unmatched_rows
from ladle.compiler.near_misses import report_near_misses
from ladle.compiler.registry import compile_step
from ladle.compiler.row_limit import check_row_limit
from ladle.errors import ErrorCode
from ladle.formatting import format_count
from ladle.limits import MAX_GENERATED_ROWS
from ladle.notes import NoteKind
from ladle.plan.aggregates import ROW_COUNT, ROW_NUMBER, make_aggregate, plan_aggregation
from ladle.plan.arithmetic import multiply_numbers
from ladle.plan.expressions import AggregateFunction, Column
from ladle.plan.names import find_name, make_unique_name
from ladle.plan.operators import Join, Plan, PositionalJoin, PositionalJoinInput, Project, Window
from ladle.plan.types import COUNT
from ladle.suggestions import suggest_clause
from ladle_grammar import ast
from ladle_grammar.ast.traversal import find_all


@compile_step.register
def compile_join(step: ast.Join, context: CompileContext) -> Plan:
    pairs = (*step.keys, step.nearest) if step.nearest else step.keys
    keys = JoinKeys(context.inputs[step.left], context.inputs[step.right], pairs, context, step.ignore_case)
    plan, unique_side = _plan_matches(step, keys, context)
    columns = build_output_columns(keys, step.keep_all)
    if step.approximate:
        columns[make_unique_name("Similarity", columns)] = PAIR_SIMILARITY
    result = materialize_join(plan, columns, keys, step.keep_all, unique_side, context)

    sides = (keys.left, keys.right)
    for index, side in enumerate(sides):
        report_unmatched_rows(side, result.unmatched_counts[index], result.is_preserved[index], context)
    is_plain = step.condition is None and not (step.approximate or step.one_to_one)
    if not is_plain and not any(result.unmatched_counts):
        context.add_note(NoteKind.JOIN_MATCHES, "Every row of both datasets found a match.")
    # A right row that matches several times is routine, unless it was chosen as the best match.
    for index in (0, 1) if step.nearest or step.approximate else (0,):
        if result.has_repeats[index]:
            names = _get_compared_names(step, keys, index, context)
            report_repeated_rows(
                result.row_numbers, sides[index], sides[1 - index], names, context, is_sorted=index == 0
            )
    if step.nearest:  # That key need not be equal.
        keys = JoinKeys(context.inputs[step.left], context.inputs[step.right], step.keys, context, step.ignore_case)
    report_near_misses(keys, result, context)
    return result.plan


@compile_step.register
def compile_cross_join(step: ast.CrossJoin, context: CompileContext) -> Plan:
    keys = JoinKeys(context.inputs[step.left], context.inputs[step.right], (), context)
    left, right = keys.left, keys.right
    left_count, right_count = left.table.row_count, right.table.row_count
    hint = "Keep fewer rows first, or join on a key or a condition."
    check_row_limit(left_count * right_count, hint, input_row_count=left_count + right_count)
    if left_count and right_count:
        text = f"Paired {format_count(left_count, 'row')} of {left.label} with {right_count:,} of {right.label}."
        context.add_note(NoteKind.JOIN_MATCHES, text)
        plan = Join(left.plan, right.plan, (), "inner", expected_row_count=left_count * right_count)
    else:  # There is no pair, whatever the keys are.
        report_unmatched_rows(left, left_count, step.keep_all in ("left", "both"), context)
        report_unmatched_rows(right, right_count, step.keep_all in ("right", "both"), context)
        plan = Join(left.plan, right.plan, ((left.row_number.name, right.row_number.name),), JOIN_KINDS[step.keep_all])
    return Project(plan, build_output_columns(keys, step.keep_all))


@compile_step.register
def compile_look_up(step: ast.LookUp, context: CompileContext) -> Plan:
    source = context.inputs[step.source]
    keys = JoinKeys(context.current, source, step.keys, context, step.ignore_case)
    names = resolve_column_names(step.columns, source.table.schema, f"That is, not in {source.name}.")
    engine, left, right = context.engine, keys.left, keys.right
    if right.has_duplicate_keys(engine):
        reversed_pairs = tuple((right_key, left_key) for left_key, right_key in keys.pairs)
        conflicts = engine.materialize(Join(right.select_duplicate_keys(), left.plan, reversed_pairs, "semi"))
        if conflicts.row_count:
            subject = format_count(
                conflicts.row_count, "key that is looked up repeats", "keys that are looked up repeat"
            )
            raise DataError(
                f"{subject} in {right.label}.",
                format_sample_rows(engine, keys.restore_key_names(conflicts, right)),
                f"Look up by more columns, drop the duplicates of {right.label} first, or use `Join` for every match.",
                code=ErrorCode.DUPLICATE_KEY,
            )
    plan = Join(left.plan, right.plan, keys.pairs, "left")
    columns = build_output_columns(keys, "left", names)
    new_columns = {name: column for name, column in columns.items() if name not in left.columns}
    result = materialize_join(plan, new_columns, keys, "left", right, context, counted_sides=(left,))
    (unmatched_count,) = result.unmatched_counts
    report_unmatched_rows(left, unmatched_count, True, context)
    if not unmatched_count:
        context.add_note(NoteKind.JOIN_MATCHES, f"Every row found a match in {right.label}.")
    report_near_misses(keys, result, context)
    # The join has one row for each left row, so the existing columns need not pass through it.
    tables = (left.table, engine.materialize(result.plan))
    inputs = tuple(PositionalJoinInput(table, {name: name for name in table.schema}) for table in tables)
    return PositionalJoin(inputs, left.table.row_count)


@compile_step.register
def compile_filter_by_dataset(step: ast.FilterByDataset, context: CompileContext) -> Plan:
    pairs = step.keys or [(name, name) for name in context.table.schema]
    other = context.inputs[step.other]
    keys = JoinKeys(context.current, other, pairs, context, step.ignore_case, match_missing=not step.keys)
    plan = Join(keys.left.plan, keys.right.plan, keys.pairs, "semi" if step.keep == step.present else "anti")
    result = context.engine.materialize(Project(plan, dict(keys.left.columns)))
    context.report_dropped_rows(context.table.row_count, result.row_count)
    return result


def _find_unique_side(keys: JoinKeys, context: CompileContext, allow_many: bool) -> JoinSide | None:
    """Return the smaller side if its keys are unique, or else None.

    Raise `DataError` if a key is duplicated on both sides, unless `allow_many` is set.
    """
    engine = context.engine
    smaller, larger = sorted((keys.right, keys.left), key=lambda side: side.table.row_count)
    if not smaller.has_duplicate_keys(engine):
        return smaller
    if not allow_many:
        duplicates = engine.materialize(smaller.select_duplicate_keys())
        pairs = keys.pairs if larger is keys.left else tuple((right, left) for left, right in keys.pairs)
        conflicts = engine.materialize(larger.select_duplicate_keys(Join(larger.plan, duplicates, pairs, "semi")))
        if conflicts.row_count:
            subject = format_count(conflicts.row_count, "key repeats", "keys repeat")
            raise DataError(
                f"{subject} on both sides, so rows would be multiplied.",
                format_sample_rows(engine, keys.restore_key_names(conflicts, larger)),
                "Join on more columns, drop the duplicates of one side first, or add `allowing many matches`.",
                suggest_clause("To use each row once, add `{}`.", "one to one"),
                code=ErrorCode.DUPLICATE_KEY,
            )
    return None


def _plan_matches(step: ast.Join, keys: JoinKeys, context: CompileContext) -> tuple[Plan, JoinSide | None]:
    """Return the joined rows, and a side of which each row of the other side matches at most one row, if known."""
    left, right, kind = keys.left, keys.right, JOIN_KINDS[step.keep_all]
    if step.condition is not None or step.approximate or (step.nearest and step.one_to_one):
        pairs = context.engine.materialize(find_pairs(step, keys, context))
        left_kind = JOIN_KINDS["left" if kind in ("left", "full") else "neither"]
        paired = Join(left.plan, pairs, ((left.row_number.name, LEFT_ROW.name),), left_kind)
        return Join(paired, right.plan, ((RIGHT_ROW.name, right.row_number.name),), kind), None
    if step.nearest:
        left_plan = add_nearest_row_numbers(step, keys, context)
        return Join(left_plan, right.plan, ((MATCHED_ROW_COLUMN, right.row_number.name),), kind), right
    if step.one_to_one:
        occurrences = ("left occurrence", "right occurrence")
        left_plan, right_plan = (
            Window(side.plan, {name: ROW_NUMBER}, tuple(key.name for key in side.keys))
            for side, name in zip((left, right), occurrences, strict=True)
        )
        return Join(left_plan, right_plan, (*keys.pairs, occurrences), kind), right
    unique_side = _find_unique_side(keys, context, step.allow_many)
    if unique_side is None and step.allow_many and left.table.row_count * right.table.row_count > MAX_GENERATED_ROWS:
        pair_count = _count_pairs(keys, context)
        hint = "Join on more columns, drop the duplicates of one side first, or add `one to one`."
        check_row_limit(pair_count, hint, input_row_count=left.table.row_count + right.table.row_count)
        return Join(left.plan, right.plan, keys.pairs, kind, expected_row_count=pair_count), None
    return Join(left.plan, right.plan, keys.pairs, kind), unique_side


def _count_pairs(keys: JoinKeys, context: CompileContext) -> int:
    """Return the number of pairs of rows with equal keys, without generating them."""
    counts = Column("left count", COUNT), Column("right count", COUNT)
    left, right = (
        plan_aggregation(side.plan, [key.name for key in side.keys], {count.name: ROW_COUNT})
        for side, count in zip((keys.left, keys.right), counts, strict=True)
    )
    total = make_aggregate(AggregateFunction.SUM, multiply_numbers(*counts))
    return context.engine.compute_counts(Join(left, right, keys.pairs, "inner"), total)[0]


def _get_compared_names(step: ast.Join, keys: JoinKeys, side_index: int, context: CompileContext) -> list[str]:
    """Return the columns that identify a row of one side in a note: its keys, or else those in the condition."""
    side = (keys.left, keys.right)[side_index]
    if step.approximate:
        (names,) = resolve_key_names([step.approximate], context.inputs[step.left], context.inputs[step.right])
        return [*side.key_names, names[side_index]]
    typed_names = [node.name for node in find_all(step.condition, ast.Identifier)]
    typed_names += [node.name for node in find_all(step.condition, ast.QualifiedColumn)]
    return side.key_names or [name for typed_name in typed_names if (name := find_name(typed_name, side.columns))]

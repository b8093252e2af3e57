"""`Group similar values`: replaces each spelling with the most frequent similar one."""

from ladle.compiler.arguments import Argument
from ladle.compiler.context import CompileContext
from ladle.compiler.functions.similarity import DEFAULT_MIN_SIMILARITY, parse_min_similarity
from ladle.compiler.join_report import format_key_value
from ladle.compiler.registry import compile_step
from ladle.engines.table_sources import make_table
from ladle.formatting import format_count, format_list
from ladle.notes import NoteKind
from ladle.plan.aggregates import ROW_COUNT, plan_aggregation
from ladle.plan.expressions import Column, Op, make_call, make_column_refs, make_is_not_null
from ladle.plan.names import generate_temp_column_name, quote_identifier
from ladle.plan.operators import Filter, Join, Plan, Project, Sort, SortKey
from ladle.plan.types import TEXT
from ladle_grammar import ast

_MAX_LISTED_GROUPS = 50
_MAX_LISTED_VARIANTS = 10


@compile_step.register
def compile_group_similar(step: ast.GroupSimilar, context: CompileContext) -> Plan:
    import polars as pl

    from ladle.compiler.pairing.similar_texts import find_similar_pairs

    table, column = context.table, context.resolve_column(step.column)
    text = Argument(ast.Identifier(step.column), column).require_text("Group similar values")
    texts = Filter(Project(table, {"text": text}), make_is_not_null(Column("text", TEXT)))
    counts = plan_aggregation(texts, ["text"], {"count": ROW_COUNT})
    variants = context.engine.collect(Sort(counts, (SortKey("count", descending=True),)))
    later_indexes, earlier_indexes = find_similar_pairs(
        variants.with_columns(group=0),
        None,
        parse_min_similarity(step.min_similarity),
        context.engine.memory_limit_bytes,
    )
    replacements: dict[int, int] = {}
    for later, earlier in zip(later_indexes.tolist(), earlier_indexes.tolist(), strict=True):
        if earlier not in replacements:
            replacements.setdefault(later, earlier)
    if not replacements:
        threshold = step.min_similarity or DEFAULT_MIN_SIMILARITY
        note = f"No two spellings in {quote_identifier(column.name)} are at least {threshold} similar."
        context.add_note(NoteKind.VALUES_CHANGED, note)
        return table

    replaced = variants[list(replacements)]
    old, new = (generate_temp_column_name(purpose, table.schema) for purpose in ("old", "new"))
    mapping = pl.DataFrame({old: replaced["text"], new: variants["text"].gather(list(replacements.values()))})
    groups = mapping.group_by(new, maintain_order=True).agg(old)
    _report_groups(groups.head(_MAX_LISTED_GROUPS).rows(), groups.height, int(replaced["count"].sum()), context)
    joined = Join(table, make_table({old: TEXT, new: TEXT}, mapping), ((column.name, old),), "left")
    grouped = make_call(Op.COALESCE, Column(new, TEXT), column)
    return Project(joined, make_column_refs(table.schema) | {column.name: grouped})


def _report_groups(
    listed_groups: list[tuple[str, list[str]]], group_count: int, changed_count: int, context: CompileContext
) -> None:
    """`listed_groups` has each kept spelling with those that it replaces."""
    lines = [f"Changed {format_count(changed_count, 'value')} in {format_count(group_count, 'group')} of spellings:"]
    for kept, replaced in listed_groups:
        variants = format_list(map(format_key_value, replaced), max_items=_MAX_LISTED_VARIANTS)
        lines.append(f"  {variants} to {format_key_value(kept)}")
    if unlisted_count := group_count - len(listed_groups):
        lines.append(
            f"  and {format_count(unlisted_count, 'more group')}. To see all, copy the column before this step."
        )
    for line in lines:
        context.add_note(NoteKind.VALUES_CHANGED, line)

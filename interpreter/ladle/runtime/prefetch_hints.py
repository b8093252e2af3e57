"""Predicts which columns the pending steps need, so that a CSV-backed table is parsed in one pass."""

from collections.abc import Sequence

from ladle.engines.csv_tables import PrefetchHint
from ladle.plan.names import normalize_name
from ladle_grammar import ast
from ladle_grammar.ast.traversal import find_all


def build_prefetch_hint(steps: Sequence[ast.Step]) -> PrefetchHint:
    """Treat every name in `steps` as a possible column. A wrong prediction costs time, but changes no result."""
    save_count = sum(step.effect is ast.Effect.SAVES and not isinstance(step, ast.Plot) for step in steps)
    has_projection = any(step.drops_unnamed_columns for step in steps)
    names = frozenset(map(normalize_name, find_all(tuple(steps), str)))
    has_selector = any(find_all(tuple(steps), ast.ColumnSelector))
    sorts_rows = any(isinstance(step, ast.Sort) for step in steps)  # Its checksums include the first column.
    return PrefetchHint(
        names,
        needs_all_columns=save_count > 0 and (has_selector or not has_projection),
        needs_first_column=sorts_rows,
        saves_once=save_count == 1 and not sorts_rows,
    )

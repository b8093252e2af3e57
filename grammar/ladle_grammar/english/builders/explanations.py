"""The commands that explain a result."""

from ladle_grammar import ast
from ladle_grammar.english.context import Context
from ladle_grammar.english.registry import register_function


def _build_pinned_ref(context: Context, version: int | None, run: int | None) -> ast.DatasetRef | None:
    is_current = context.dataset == context.scope.current_dataset and version is None and run is None
    return None if is_current or context.dataset is None else ast.DatasetRef(context.dataset, version, run)


@register_function
def build_explain(
    context: Context,
    column: str,
    *,
    where: ast.Formula | None = None,
    row_number: int | None = None,
    version: int | None = None,
    run: int | None = None,
    path: str | None = None,
    ignore_case: bool = False,
) -> ast.Command | None:
    if where is not None and row_number is not None:
        return None
    command = ast.Explain(column, _build_pinned_ref(context, version, run), row_number, where, ignore_case)
    return command if path is None else ast.SaveExplanation(command, path)


@register_function
def build_trace(
    context: Context,
    *,
    where: ast.Formula | None = None,
    row_number: int | None = None,
    version: int | None = None,
    run: int | None = None,
    entity: str | None = None,
    ignore_case: bool = False,
) -> ast.Command | None:
    if (where is None) == (row_number is None):
        return None
    return ast.Trace(_build_pinned_ref(context, version, run), row_number, where, ignore_case)


@register_function
def build_show_dropped_rows(context: Context, step_number: int, *, run: int | None = None) -> ast.Command:
    return ast.ShowDroppedRows(step_number, run)


@register_function
def build_compare_runs(context: Context, old_run: int, new_run: int) -> ast.Command:
    return ast.CompareRuns(old_run, new_run)

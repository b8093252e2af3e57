"""Sentences that load, save, create, select or inspect a dataset."""

from typing import Any

from ladle_grammar import ast
from ladle_grammar.english.builders.basics import Columns, make_number
from ladle_grammar.english.context import Context
from ladle_grammar.english.registry import register_function

type ReadOption = tuple[str, Any]  # A field of `ast.ReadOptions` and its value.

_READ_SWITCHES: dict[str, ReadOption] = {
    "no header": ("header", False),
    "skip totals": ("total_rows", "skip"),
    "keep totals": ("total_rows", "keep"),
    "skip malformed": ("skip_malformed_rows", True),
    "skip hidden": ("skip_hidden_rows", True),
    "all text": ("all_text", True),
    "tabs": ("separator", "\t"),
    "no quoting": ("quote", ""),
    "decimal commas": ("decimal_mark", ","),
    "day first": ("date_order", "day/month/year"),
    "month first": ("date_order", "month/day/year"),
}


@register_function
def make_read_switch(context: Context, switch: str) -> ReadOption:
    return _READ_SWITCHES[switch]


@register_function
def skip_first_rows(context: Context, row_count: int) -> ReadOption:
    return "skip_rows", row_count


@register_function
def skip_last_rows(context: Context, row_count: int = 1) -> ReadOption:
    return "skip_last_rows", row_count


@register_function
def set_header_rows(context: Context, row_count: int) -> ReadOption:
    return "header_rows", row_count


@register_function
def set_separator(context: Context, separator: str) -> ReadOption:
    return ("split_on_spaces", True) if separator == " " else ("separator", separator)


@register_function
def set_widths(context: Context, *widths: int) -> ReadOption:
    return "fixed_widths", widths


@register_function
def set_column_type(context: Context, column: str, type_name: str) -> ReadOption:
    return "column_types", ((column, type_name),)


@register_function
def make_sheet_pattern(context: Context, relation: str, text: str) -> str:
    return {"contains": f"*{text}*", "starts with": f"{text}*", "ends with": f"*{text}"}[relation]


@register_function
def build_load(
    context: Context, path: str, *options: ReadOption, sheet: str | None = None, named_table: str | None = None
) -> ast.Step | None:
    fields = dict(options)
    if len(fields) < len(options) or (sheet and named_table):
        return None
    return ast.Load((path,), (sheet,) if sheet else (), reading=ast.ReadOptions(**fields), table=named_table)


@register_function
def build_apply_recipe(context: Context, *values: str) -> ast.Command | None:
    """Take the recipe's path and, before or after it, optionally the dataset's name."""
    path, *names = sorted(values, key=lambda value: not value.endswith(".recipe"))
    return None if context.has_word("show", "preview") else ast.ApplyRecipe(path, *map(ast.DatasetRef, names))


@register_function
def build_save(
    context: Context,
    path: str,
    *,
    source: str | None = None,
    title: str | None = None,
    for_excel: bool = False,
    file_for_each: Columns = (),
    sheet_for_each: Columns = (),
    sheet: str | None = None,
) -> ast.Step:
    datasets = (ast.DatasetRef(source),) if source else ()
    return ast.Save(path, datasets, file_for_each, sheet_for_each, for_excel=for_excel, title=title, sheet=sheet)


@register_function
def build_use(context: Context, dataset: str) -> ast.Step:
    return ast.Use(ast.DatasetRef(dataset))


@register_function
def build_rename_dataset(context: Context, dataset: str, name: str) -> ast.Step:
    return ast.RenameDataset(ast.DatasetRef(dataset), name)


@register_function
def make_unit_interval(context: Context, unit: str) -> ast.Formula:
    return ast.Duration(make_number(1), unit)


@register_function
def get_day_column_name(context: Context) -> str:
    return "Date" if context.has_word("date", "dates") else "Day"


@register_function
def build_range(
    context: Context,
    start: ast.Formula,
    end: ast.Formula,
    interval: ast.Formula | None = None,
    *,
    name: str,
    range_column: str,
) -> ast.Step:
    return ast.CreateRange(name, range_column, start, end, interval)


def get_named_ref(context: Context) -> ast.DatasetRef | None:
    """Return the dataset that the sentence is read against, or None if that is the current one."""
    is_current = context.dataset in (None, context.scope.current_dataset)
    return None if is_current else ast.DatasetRef(str(context.dataset))


@register_function
def build_show(context: Context) -> ast.Command:
    return ast.Show(get_named_ref(context))


@register_function
def build_describe(context: Context) -> ast.Command:
    return ast.Describe(get_named_ref(context))


@register_function
def build_list_columns(context: Context) -> ast.Command:
    return ast.ListColumns(get_named_ref(context))


@register_function
def build_set_variable(context: Context, value: ast.Formula, name: str) -> ast.Step:
    return ast.SetVariable(name, value)

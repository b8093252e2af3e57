"""Steps that join, look up, stack, align or compare datasets."""

from decimal import Decimal
from functools import reduce
from typing import Any

from msgspec import Struct

from ladle_grammar import ast
from ladle_grammar.english.builders.basics import Columns
from ladle_grammar.english.context import Context
from ladle_grammar.english.name_index import get_name_index
from ladle_grammar.english.registry import Slot, register_function


class KeyColumn(Struct, frozen=True):
    name: str
    dataset: str | None = None


type Keys = tuple[tuple[KeyColumn, ...], ...]  # Each key is one column that both sides have, or a pair.
type KeyPairs = tuple[tuple[str, str], ...]


@register_function
def make_key_column(context: Context, *names: str) -> list[KeyColumn]:
    """Take a column's name and, before or after it, optionally its dataset's."""
    if len(names) == 1:
        return [KeyColumn(*names)]
    return [
        KeyColumn(name, dataset) for name, dataset in (names, names[::-1]) if dataset in context.scope.dataset_names
    ]


def _find_column(context: Context, dataset: str, column: KeyColumn) -> str | None:
    names = get_name_index(tuple(context.scope.get_columns(dataset))).find_exact(column.name)
    return names[0] if len(names) == 1 and column.dataset in (None, dataset) else None


def resolve_keys(context: Context, left: str, right: str, keys: Keys) -> KeyPairs | None:
    """Return `keys` as pairs of a column of `left` and one of `right`. The default is their only shared column."""
    if not keys:
        shared = [name for name in context.scope.get_columns(left) if name in context.scope.get_columns(right)]
        return ((shared[0], shared[0]),) if len(shared) == 1 else None
    if len(keys) == 2 and len(keys[0]) == len(keys[1]) == 1:  # `on Company and Name` may name one key's two columns.
        sides = [{name for name in (left, right) if _find_column(context, name, column)} for (column,) in keys]
        if sides in ([{left}, {right}], [{right}, {left}]):
            keys = (keys[0] + keys[1],)
    pairs = []
    for key in keys:
        for first, second in ((key[0], key[-1]), (key[-1], key[0])):
            left_name, right_name = _find_column(context, left, first), _find_column(context, right, second)
            if left_name and right_name:
                pairs.append((left_name, right_name))
                break
        else:
            return None
    return tuple(pairs)


def _list_inputs(context: Context, values: tuple[Any, ...]) -> list[str]:
    """Return the datasets in `values`, after the current one if there is only one. None may repeat."""
    names = [name for value in values for name in (value if isinstance(value, tuple) else (value,))]
    if len(names) == 1 and context.dataset:
        names.insert(0, context.dataset)
    return names if len(set(names)) == len(names) > 1 else []


def _list_refs(context: Context, values: tuple[Any, ...]) -> tuple[ast.DatasetRef, ...]:
    return tuple(map(ast.DatasetRef, _list_inputs(context, values)))


@register_function
def build_join(
    context: Context,
    *datasets: Any,
    keys: Keys = (),
    is_explicit: bool = False,
    keep_all: str | None = None,
    kept_dataset: str | None = None,
    keep_both: bool = False,
    keep_matched: bool = False,
    allow_many: bool = False,
    approximate: bool = False,
    ignore_case: bool = False,
    min_similarity: ast.UnquotedLiteral | None = None,
    one_to_one: bool = False,
    nearest: Keys = (),
    within: ast.Formula | None = None,
    condition: tuple[Any, ...] = (),
) -> ast.Step | None:
    """Join two datasets. Only the verb `join`, which `is_explicit` marks, may leave out the key."""
    names = _list_inputs(context, datasets)
    if not names or not (keys or nearest or condition or is_explicit) or (within and not nearest):
        return None
    pairs = resolve_keys(context, names[0], names[1], keys) if keys or not (nearest or condition) else ()
    nearest_pairs = _resolve_nearest_keys(context, names, nearest) if nearest else ()
    formula = _build_conjunction(context, names, condition)
    approximate = approximate or min_similarity is not None
    if pairs is None or nearest_pairs is None or len(nearest_pairs) > 1 or (condition and formula is None):
        return None
    if kept_dataset not in (None, *names) or (approximate and len(pairs) != 1):
        return None
    kept_side = kept_dataset and ("left" if kept_dataset == names[0] else "right")
    sides: set[Any] = {keep_all, kept_side, keep_both and "both", keep_matched and "neither"} - {None, False}
    if len(sides) > 1:
        return None
    left, right = map(ast.DatasetRef, names)
    return ast.Join(
        left,
        right,
        () if approximate else pairs,
        keep_all=sides.pop() if sides else "neither",
        allow_many=allow_many,
        ignore_case=ignore_case,
        approximate=pairs[0] if approximate else None,
        min_similarity=min_similarity.text if min_similarity else None,
        nearest=nearest_pairs[0] if nearest_pairs else None,
        within=within,
        condition=formula,
        one_to_one=one_to_one,
    )


@register_function
def build_reconciliation(
    context: Context,
    *datasets: Any,
    keys: Keys = (),
    kept_dataset: str | None = None,
    keep_both: bool = False,
    keep_matched: bool = False,
    ignore_case: bool = False,
    one_to_one: bool = True,
    nearest: Keys = (),
    within: ast.Formula | None = None,
    condition: tuple[Any, ...] = (),
) -> ast.Step | None:
    """Join one to one and, unless the sentence says which rows to keep, keep the unmatched rows of both sides."""
    return build_join(
        context,
        *datasets,
        keys=keys,
        kept_dataset=kept_dataset,
        keep_both=keep_both or not (kept_dataset or keep_matched),
        keep_matched=keep_matched,
        ignore_case=ignore_case,
        one_to_one=one_to_one,
        nearest=nearest,
        within=within,
        condition=condition,
    )


def _resolve_nearest_keys(context: Context, datasets: list[str], keys: Keys) -> KeyPairs | None:
    """`The closest date` also means the only date column of each dataset, whatever the other one is called."""
    if pairs := resolve_keys(context, datasets[0], datasets[1], keys):
        return pairs
    left_names, right_names = (
        [name for name, kind in context.scope.get_columns(dataset).items() if kind in ("date", "datetime")]
        for dataset in datasets
    )
    is_any_date = [column.name.casefold() for key in keys for column in key] == ["date"]
    return ((left_names[0], right_names[0]),) if is_any_date and len(left_names) == len(right_names) == 1 else None


@register_function
def make_threshold(context: Context, number: ast.UnquotedLiteral) -> ast.UnquotedLiteral | None:
    """Accept a percent, or a fraction such as 0.8."""
    if number.text.startswith(("0.", ".")) and number.text[-1].isdigit():
        return ast.UnquotedLiteral(f"{(Decimal(number.text) * 100).normalize():f}%")
    return number if number.text.endswith("%") else None


@register_function
def append_comparison(context: Context, conditions: tuple[Any, ...], operator: str, bound: KeyColumn) -> Any:
    """Continue the last of `conditions` with its subject, as in `Days is at least Low and at most High`."""
    return (*conditions, (conditions[-1][0], operator, bound))


def _build_conjunction(context: Context, datasets: list[str], conditions: tuple[Any, ...]) -> ast.Formula | None:
    formulas = [formula for parts in conditions if (formula := _build_join_condition(context, datasets, parts))]
    if not formulas or len(formulas) < len(conditions):
        return None
    return reduce(lambda left, right: ast.BinaryOperation("and", left, right), formulas)


def _build_join_condition(context: Context, datasets: list[str], parts: tuple[Any, ...]) -> ast.Formula | None:
    """Take two columns around an operator or a distance, or a column and its two bounds. Each is in one dataset."""
    operands: list[ast.Formula] = []
    for column in (part for part in parts if isinstance(part, KeyColumn)):
        matches = [(name, dataset) for dataset in datasets if (name := _find_column(context, dataset, column))]
        if len(matches) != 1:
            return None
        operands.append(ast.QualifiedColumn(*matches[0]) if column.dataset else ast.Identifier(matches[0][0]))
    if isinstance(parts[1], str):
        return ast.BinaryOperation(parts[1], operands[0], operands[1])
    if not isinstance(parts[1], KeyColumn):
        return ast.Between(operands[0], *(ast.BinaryOperation(sign, operands[1], parts[1]) for sign in "-+"))
    return ast.Between(operands[0], operands[1], operands[2])


@register_function
def mark_matched(context: Context, *datasets: str) -> Slot:
    return Slot("keep_matched", True)


@register_function
def build_cross_join(context: Context, *datasets: Any) -> ast.Step | None:
    refs = _list_refs(context, datasets)
    return ast.CrossJoin(refs[0], refs[1]) if refs else None


@register_function
def build_look_up(context: Context, *, columns: Columns, source: str, keys: Keys = ()) -> ast.Step | None:
    if context.dataset is None or context.dataset == source:
        return None
    if any(column.name in columns for key in keys for column in key):
        return None
    pairs = resolve_keys(context, context.dataset, source, keys)
    names = [_find_column(context, source, KeyColumn(name)) for name in columns]
    return ast.LookUp(tuple(filter(None, names)), ast.DatasetRef(source), pairs) if pairs and all(names) else None


@register_function
def build_stack(
    context: Context,
    *datasets: Any,
    keep_duplicates: bool = False,
    remove_duplicates: bool = False,
    source_column: str | None = None,
) -> ast.Step | None:
    refs = _list_refs(context, datasets)
    if not refs or (keep_duplicates and remove_duplicates):
        return None
    return ast.Concatenate(refs, remove_duplicates, source_column=source_column)


@register_function
def build_stack_alike(
    context: Context, *datasets: Any, keep_duplicates: bool = False, remove_duplicates: bool = False
) -> ast.Step | None:
    """Stack datasets that have the same columns. For any others, `into one table` may mean a join."""
    if len({frozenset(context.scope.get_columns(name)) for name in _list_inputs(context, datasets)}) > 1:
        return None
    return build_stack(context, *datasets, keep_duplicates=keep_duplicates, remove_duplicates=remove_duplicates)


@register_function
def build_union(context: Context, *datasets: str) -> ast.Step | None:
    """Stack datasets as SQL's `union` does, without duplicates."""
    return build_stack(context, *datasets, remove_duplicates=True)


@register_function
def build_side_by_side(
    context: Context, *datasets: str, keep_both: bool = False, keep_matched: bool = False
) -> ast.Step | None:
    refs = _list_refs(context, datasets)
    return ast.HorizontalMerge(refs[0], refs[1], overlap_only=not keep_both) if len(refs) == 2 else None


@register_function
def build_bind_columns(
    context: Context, *datasets: str, keep_both: bool = False, keep_matched: bool = False
) -> ast.Step | None:
    refs = _list_refs(context, datasets)
    return ast.ColumnUnion(refs[0], refs[1:], row_count="shortest" if keep_matched else "longest") if refs else None


@register_function
def build_append_columns(
    context: Context, *datasets: str, keep_both: bool = False, keep_matched: bool = False
) -> ast.Step | None:
    """Take the added dataset and then, unless it is the current one, the main dataset."""
    return build_bind_columns(context, *datasets[::-1], keep_matched=keep_matched)


@register_function
def build_compare(
    context: Context,
    old: str,
    new: str,
    *,
    keys: Keys,
    tolerance: ast.Formula | None = None,
    with_differences: bool = False,
) -> ast.Step | None:
    pairs = resolve_keys(context, old, new, keys)
    if pairs is None or any(left != right for left, right in pairs):
        return None
    return ast.Compare(
        ast.DatasetRef(old), ast.DatasetRef(new), tuple(left for left, _ in pairs), tolerance, with_differences
    )

"""Aligns the columns of tables that are concatenated vertically."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress
from operator import is_none
from typing import Literal

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count, format_list
from ladle.plan.names import find_nearest_name, normalize_name, quote_identifier, require_name
from ladle.suggestions import suggest_clause

type AlignmentPolicy = Literal["same", "all", "shared", "position"]
type LabeledColumns = tuple[str, Sequence[str]]  # The label of a dataset or file, and its column names.
type ColumnAlignment = dict[str, list[str | None]]  # For each output column, its name in each input, or None.

_MAX_LABELS = 4
_MAX_NEAR_MATCH_CANDIDATES = 200


def align_columns(
    inputs: Sequence[LabeledColumns], policy: AlignmentPolicy = "same", aliases: Iterable[tuple[str, str]] = ()
) -> ColumnAlignment:
    """Match the columns of `inputs` according to `policy`. `aliases` has (old name, new name) pairs from `treating`."""
    if policy == "position":
        if alias := next(iter(aliases), None):
            cause = "Columns that are matched by position need no `treating`."
            raise LadleError(cause, "Keep one of the two.", code=ErrorCode.INVALID_ARGUMENT, at=alias[0])
        return _align_by_position(inputs)
    alignment = align_by_name(inputs, aliases)
    if policy == "shared":
        alignment = {name: input_names for name, input_names in alignment.items() if None not in input_names}
        if not alignment:
            hint = suggest_clause("Add `{}` to keep every column.", "keeping all columns")
            raise LadleError("No column is in all of them.", hint, code=ErrorCode.SCHEMA_MISMATCH)
    elif policy == "same" and (differences := describe_absent_columns(inputs, alignment)):
        hints = [*differences, *_suggest_clauses(alignment)]
        raise LadleError("The columns differ.", *hints, code=ErrorCode.SCHEMA_MISMATCH)
    return alignment


def align_by_name(inputs: Sequence[LabeledColumns], aliases: Iterable[tuple[str, str]] = ()) -> ColumnAlignment:
    """Align all columns by name, in order of first appearance.

    Names are compared normalized, except those that only an exact comparison tells apart within one input.
    """
    all_names = dict.fromkeys(name for _, names in inputs for name in names)
    ambiguous_keys = set()
    for _, names in inputs:
        first_names: dict[str, str] = {}
        for name in names:
            key = normalize_name(name)
            if first_names.setdefault(key, name) != name:
                ambiguous_keys.add(key)
    new_names = _resolve_aliases(aliases, all_names, ambiguous_keys)
    alignment: ColumnAlignment = {}
    output_names: dict[str, str] = {}  # By normalized name.
    for index, (label, names) in enumerate(inputs):
        for name in names:
            new_name = new_names.get(name, name)
            key = normalize_name(new_name)
            output_name = new_name if key in ambiguous_keys else output_names.setdefault(key, new_name)
            if output_name not in alignment:
                alignment[output_name] = [None] * len(inputs)
            if (other_name := alignment[output_name][index]) is not None:
                raise LadleError(
                    f"{label} has both {quote_identifier(other_name)} and {quote_identifier(name)}, "
                    "so they cannot be one column.",
                    "Leave out that `treating`, or first drop one of the two.",
                    code=ErrorCode.DUPLICATE_NAME,
                )
            alignment[output_name][index] = name
    return alignment


def describe_absent_columns(inputs: Sequence[LabeledColumns], alignment: ColumnAlignment) -> list[str]:
    """Return one message line per group of `inputs` that lack the same columns."""
    labels_by_absent_names: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for (label, _), *input_names in zip(inputs, *alignment.values(), strict=True):
        if absent_names := tuple(compress(alignment, map(is_none, input_names))):
            labels_by_absent_names[absent_names].append(label)
    lines = []
    for absent_names, labels in labels_by_absent_names.items():
        subject, verb = format_list(labels, max_items=_MAX_LABELS), "lacks" if len(labels) == 1 else "lack"
        lines.append(f"{subject} {verb} {format_list(map(quote_identifier, absent_names))}.")
    return lines


def _resolve_aliases(
    aliases: Iterable[tuple[str, str]], all_names: dict[str, None], ambiguous_keys: set[str]
) -> dict[str, str]:
    """Map every variant of an old name to its new name. A new name that an input has keeps that input's letter case."""
    variants_by_key: dict[str, list[str]] = defaultdict(list)
    for name in all_names:
        variants_by_key[normalize_name(name)].append(name)
    new_names: dict[str, str] = {}
    for old_name, new_name in aliases:
        variants = variants_by_key.get(normalize_name(old_name))
        if not variants or normalize_name(old_name) in ambiguous_keys:
            variants = [require_name("column", old_name, all_names)]
        target = str(new_name)
        if target not in all_names:
            target = variants_by_key.get(normalize_name(target), [target])[0]
        if (previous_target := new_names.get(variants[0], target)) != target:
            targets = f"{quote_identifier(previous_target)} and {quote_identifier(target)}"
            cause = f"{quote_identifier(old_name)} cannot be both {targets}."
            raise LadleError(cause, "Keep one of the two.", code=ErrorCode.INVALID_ARGUMENT, at=old_name)
        new_names |= dict.fromkeys(variants, target)
    return new_names


def _align_by_position(inputs: Sequence[LabeledColumns]) -> ColumnAlignment:
    _, first_names = inputs[0]
    if mismatches := [(label, names) for label, names in inputs if len(names) != len(first_names)]:
        widths = [f"{label} has {format_count(len(names), 'column')}" for label, names in [inputs[0], *mismatches]]
        raise LadleError(
            f"Matching by position needs as many columns in each: {format_list(widths, max_items=_MAX_LABELS)}.",
            "First drop the extra columns, or match by name with `keeping all columns`.",
            code=ErrorCode.SCHEMA_MISMATCH,
        )
    return {name: [names[index] for _, names in inputs] for index, name in enumerate(first_names)}


def _suggest_clauses(alignment: ColumnAlignment) -> list[str]:
    """Return hint lines with the clauses that resolve a mismatch, including `treating` for similar column names."""
    clauses = [
        suggest_clause("  {}            (a column that one lacks is missing in its rows)", "keeping all columns"),
        suggest_clause("  {}", "keeping only shared columns"),
        suggest_clause("  {}", "matching columns by position"),
    ]
    renamings = []
    partial_names = [name for name, input_names in alignment.items() if None in input_names]
    for index, name in enumerate(partial_names[:_MAX_NEAR_MATCH_CANDIDATES]):
        candidates = [other for other in partial_names[:index] if not _has_common_input(alignment, name, other)]
        substrings = (other for other in candidates if normalize_name(other) in normalize_name(name))
        if similar_name := find_nearest_name(name, candidates) or next(substrings, None):
            renamings.append(f"treating {quote_identifier(name)} as {quote_identifier(similar_name)}")
    if renamings:
        has_other_differences = len(partial_names) > 2 * len(renamings)
        extra_clauses = ["keeping all columns"] if has_other_differences else []
        clauses.append(suggest_clause("  {}", ", ".join([*renamings, *extra_clauses])))
    return ["Add one of these:", *clauses]


def _has_common_input(alignment: ColumnAlignment, name: str, other_name: str) -> bool:
    return any(None not in pair for pair in zip(alignment[name], alignment[other_name], strict=True))

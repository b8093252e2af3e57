"""Reports unmatched keys that differ from a key of the other side only in case, spaces or Unicode normalization."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ladle.compiler.context import CompileContext
from ladle.compiler.join_keys import JoinKeys, JoinSide
from ladle.compiler.join_output import JoinResult
from ladle.compiler.join_report import format_key_value
from ladle.engines.table_sources import make_table
from ladle.notes import NoteKind
from ladle.plan.expressions import Column, Expr, make_is_null
from ladle.plan.names import quote_identifier
from ladle.plan.operators import Filter, Join, Plan, PositionalJoin, PositionalJoinInput, Project, Slice, select_columns
from ladle.plan.types import COUNT, TypeKind

if TYPE_CHECKING:
    import polars as pl

_MAX_EXAMINED_ROWS = 200_000  # Of the unmatched rows of each side.
_MAX_CLASSIFIED_PAIRS = 1_000
_ZERO_WIDTH = r"[\x{200B}-\x{200D}\x{2060}\x{FEFF}]"
_SURROUNDING_SPACES = rf"^(?:\s|{_ZERO_WIDTH})+|(?:\s|{_ZERO_WIDTH})+$"
_INNER_ZERO_WIDTH = rf"([^\s\p{{Cf}}]\s*){_ZERO_WIDTH}+(\s*[^\s\p{{Cf}}])"
_IRREGULAR_TEXT = r"[^ -~]|^ | $"  # Any other text needs only case folding.


class _Difference(NamedTuple):
    description: str
    fix: str  # `{column}` stands for the key's name.
    remove: Callable[[pl.Expr], pl.Expr]


_CASE = _Difference("letter case", "add `ignoring case`", lambda text: text.str.to_uppercase())
_DIFFERENCES = (
    _Difference("surrounding spaces", "Trim {column}", lambda text: text.str.replace_all(_SURROUNDING_SPACES, "")),
    _Difference(
        "invisible spaces",
        r'Change the column {column} to replace_pattern(replace_pattern({column}, "\p{{Cf}}", ""), "\s", " ")',
        lambda text: text.str.replace_all(_INNER_ZERO_WIDTH, "${1}${2}").str.replace_all(r"\s", " "),
    ),
    _Difference(
        "Unicode normalization", "Change the column {column} to normalize({column})", lambda text: text.str.normalize()
    ),
    _CASE,
)


def report_near_misses(keys: JoinKeys, result: JoinResult, context: CompileContext) -> None:
    """Add a note for each kind of difference."""
    if not (keys.has_text_key and any(result.unmatched_counts)):
        return
    notes: dict[_Difference, str] = {}
    for left_keys, right_keys in _iter_near_misses(keys, result, context):
        for index, name in _get_text_names(keys).items():
            texts = left_keys.select(left=name).with_columns(right=right_keys[name])
            for difference, example in _classify_differences(texts, keys.ignore_case):
                notes.setdefault(difference, _format_note(difference, example, keys, index))
    for text in notes.values():
        context.add_note(NoteKind.SUGGESTION, text)


def _get_text_names(keys: JoinKeys) -> dict[int, str]:
    return {index: f"text {index}" for index, type_ in enumerate(keys.types) if type_.kind is TypeKind.TEXT}


def _iter_near_misses(
    keys: JoinKeys, result: JoinResult, context: CompileContext
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Yield left keys and the right keys that they nearly match, of which at least one is unmatched.

    Only the smaller side is scanned, because it also has every matched key of the larger side.
    """
    import polars as pl

    sides, text_names = (keys.left, keys.right), list(_get_text_names(keys).values())
    key_names = [f"key {index}" for index in range(len(keys.types))]
    unmatched = {
        side: _add_loose_keys(_collect_unmatched_keys(keys, side, result, context), text_names)
        for side, count in zip(sides, result.unmatched_counts, strict=False)
        if count
    }
    is_every_side_counted = len(result.unmatched_counts) == len(sides)
    scanned = min(sides, key=lambda side: side.table.row_count) if is_every_side_counted else keys.right
    for batch in context.engine.iter_batches(_select_keys(keys, scanned, scanned.plan)):
        batch = _add_loose_keys(batch, text_names)
        for side, probes in unmatched.items():
            hits = batch.join(probes, on=key_names, how="semi", maintain_order="left")
            if hits.is_empty():
                continue
            if side is scanned:  # Only a matched key also belongs to the other side.
                hits = hits.join(probes, on=batch.columns, how="anti", maintain_order="left")
                hits = hits.clear() if result.unmatched_counts[sides.index(side)] > _MAX_EXAMINED_ROWS else hits
            pairs = probes.join(hits.unique(key_names, keep="first"), on=key_names, maintain_order="left")
            pairs = pairs.filter(pl.any_horizontal(pl.col(name) != pl.col(f"{name}_right") for name in text_names))
            if not pairs.is_empty():
                own = pairs.head(_MAX_CLASSIFIED_PAIRS)
                other = own.select(**{name: f"{name}_right" for name in text_names})
                yield (own, other) if side is keys.left else (other, own)


def _collect_unmatched_keys(
    keys: JoinKeys, side: JoinSide, result: JoinResult, context: CompileContext
) -> pl.DataFrame:
    """Return the distinct keys of the first `_MAX_EXAMINED_ROWS` unmatched rows of `side`."""
    import polars as pl

    if side is keys.left and result.is_preserved[0] and not result.has_repeats[0]:
        # The result starts with one row for each left row, so it lines up with the left keys.
        left_keys = context.engine.materialize(_select_keys(keys, side, side.plan))
        matches = context.engine.materialize(select_columns(result.row_numbers, [keys.right.row_number.name]))
        inputs = tuple(
            PositionalJoinInput(table, {name: name for name in table.schema}) for table in (left_keys, matches)
        )
        unmatched = Filter(PositionalJoin(inputs, left_keys.row_count), make_is_null(keys.right.row_number))
        plan: Plan = Slice(select_columns(unmatched, left_keys.schema), 0, _MAX_EXAMINED_ROWS)
    else:
        is_unmatched = pl.repeat(True, side.table.row_count + 1, eager=True).scatter(0, False)  # Rows count from 1.
        for batch in context.engine.iter_batches(result.row_numbers):
            is_unmatched.scatter(batch.drop_nulls()[side.row_number.name], False)
        numbers = is_unmatched.arg_true().head(_MAX_EXAMINED_ROWS).cast(pl.Int64).to_frame("unmatched")
        rows = Join(
            side.plan, make_table({"unmatched": COUNT}, numbers), ((side.row_number.name, "unmatched"),), "semi"
        )
        plan = _select_keys(keys, side, rows)
    return context.engine.collect(plan).unique(maintain_order=True)


def _select_keys(keys: JoinKeys, side: JoinSide, plan: Plan) -> Plan:
    """Select each key of `side` as "key N", but a text key as "text N", without case folding."""
    text_names = _get_text_names(keys)
    columns: dict[str, Expr] = {}
    for index, (key, name) in enumerate(zip(side.keys, side.key_names, strict=True)):
        if index in text_names:
            columns[text_names[index]] = Column(side.columns[name].name, key.type)
        else:
            columns[f"key {index}"] = key
    return Project(plan, columns)


def _add_loose_keys(keys: pl.DataFrame, text_names: Sequence[str]) -> pl.DataFrame:
    """Add "key N" for each "text N" of `text_names`: the text without any of `_DIFFERENCES`."""
    import polars as pl

    for name in text_names:
        loose = pl.col(name)
        is_irregular = keys[name].str.contains(_IRREGULAR_TEXT)
        if is_irregular.any():
            irregular: pl.Expr = pl.when(is_irregular).then(loose)
            for difference in _DIFFERENCES[:-1]:
                irregular = difference.remove(irregular)
            loose = irregular.fill_null(loose)
        keys = keys.with_columns(_CASE.remove(loose).alias(name.replace("text", "key")))
    return keys


def _classify_differences(texts: pl.DataFrame, ignore_case: bool) -> Iterator[tuple[_Difference, tuple[str, str]]]:
    """Yield each difference that remains in a row of the two `texts` when all others are removed, with that row."""
    import polars as pl

    for difference in _DIFFERENCES[:-1] if ignore_case else _DIFFERENCES:
        left, right = map(pl.col, texts.columns)
        for other in _DIFFERENCES:
            if other is not difference:
                left, right = other.remove(left), other.remove(right)
        if examples := texts.filter(left != right).head(1).rows():
            yield difference, (examples[0][0], examples[0][1])


def _format_note(difference: _Difference, example: tuple[str, str], keys: JoinKeys, key_index: int) -> str:
    import polars as pl

    left, right = (
        f"{format_key_value(text)} in {side.label}" for text, side in zip(example, (keys.left, keys.right), strict=True)
    )
    text = f"Some unmatched keys differ only in {difference.description}: {left} and {right}. To match them, "
    if difference is _CASE:
        return f"{text}{difference.fix}."
    steps = []
    for value, side in zip(example, (keys.left, keys.right), strict=True):
        if pl.select(difference.remove(pl.lit(value))).item() != value:
            column = quote_identifier(side.key_names[key_index])
            steps += [f"Use {quote_identifier(side.name)}", difference.fix.format(column=column)]
    return f"{text}first: {'; '.join(steps)}"

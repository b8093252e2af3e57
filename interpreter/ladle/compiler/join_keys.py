"""Resolution and type coercion of the keys on which joins and comparisons match two datasets."""

import datetime as dt
from collections.abc import Iterator, Sequence

from ladle.compiler.context import CompileContext, InputDataset, resolve_column_names
from ladle.engines.base import Engine
from ladle.engines.preconditions import check_casts
from ladle.errors import ErrorCode, LadleError, raise_errors
from ladle.plan.aggregates import ROW_COUNT, add_row_numbers, make_aggregate, plan_aggregation
from ladle.plan.casting import cast_to
from ladle.plan.expressions import (
    AggregateFunction,
    Column,
    Constant,
    Expr,
    Op,
    Value,
    fold_case,
    make_call,
    make_if,
    make_is_not_null,
    make_is_null,
    make_number,
)
from ladle.plan.names import find_name, make_unknown_name_error, quote_identifier, require_name
from ladle.plan.operators import Distinct, Filter, MaterializedTable, Plan, Project, select_columns
from ladle.plan.predicates import build_comparison, build_conjunction, can_compare, negate_condition
from ladle.plan.type_promotion import find_common_type
from ladle.plan.types import COUNT, DataType, TypeKind

# An arbitrary value of each kind, which replaces a missing key. Numeric kinds use 0.
_MISSING_KEY_SUBSTITUTES: dict[TypeKind, Value] = {
    TypeKind.NONE: "?",
    TypeKind.TEXT: "?",
    TypeKind.BOOLEAN: False,
    TypeKind.DATE: dt.date(2000, 1, 1),
    TypeKind.DATETIME: dt.datetime(2000, 1, 1),
    TypeKind.TIME: dt.time(),
}
_MAX_COLLECTED_KEYS = 20_000  # An aggregate query has a fixed cost that exceeds counting this many.
_KEY_ROW_COUNT = Column("rows", COUNT)
# The columns of a table of matching pairs.
LEFT_ROW = Column("left row", COUNT)
RIGHT_ROW = Column("right row", COUNT)


class JoinSide:
    """One input of a join.

    `plan` outputs `columns` (keyed by their original names), `keys` and `row_number`. Their names in `plan` start with
    `prefix`, so they cannot collide with those of the other side. `label` identifies the dataset in messages.
    """

    def __init__(self, dataset: InputDataset, label: str, prefix: str, key_names: list[str], keys: list[Expr]) -> None:
        self.key_names = key_names
        self.name = dataset.name
        self.label = label
        self.table = dataset.table
        schema = self.table.schema
        self.columns = {name: Column(f"{prefix}{index}", schema[name]) for index, name in enumerate(schema)}
        self.keys = [Column(f"{prefix} key {index}", key.type) for index, key in enumerate(keys)]
        self.row_number = Column(f"{prefix} row", COUNT)
        numbered_table, row_number = add_row_numbers(self.table)
        outputs: dict[str, Expr] = {column.name: Column(name, column.type) for name, column in self.columns.items()}
        outputs |= {column.name: key for column, key in zip(self.keys, keys, strict=True)}
        self.plan: Plan = Project(numbered_table, outputs | {self.row_number.name: row_number})

    def has_duplicate_keys(self, engine: Engine) -> bool:
        """Return whether `select_duplicate_keys` would select any row. This is faster than running it."""
        if len(self.keys) == 1 and self.table.row_count <= _MAX_COLLECTED_KEYS:
            values = engine.collect(select_columns(self.plan, [self.keys[0].name])).to_series().drop_nulls()
            return values.n_unique() < len(values)
        if len(self.keys) == 1:
            key_count, distinct_count = engine.compute_counts(
                self.plan,
                make_aggregate(AggregateFunction.COUNT, self.keys[0]),
                make_aggregate(AggregateFunction.DISTINCT_COUNT, self.keys[0]),
            )
            return key_count != distinct_count
        names = tuple(key.name for key in self.keys)
        keys = Filter(select_columns(self.plan, names), build_conjunction(list(map(make_is_not_null, self.keys))))
        return engine.count_rows(keys) != engine.count_rows(Distinct(keys, names))

    def select_duplicate_keys(self, plan: Plan | None = None) -> Plan:
        """Select each key that has no missing part and occurs in several rows, with its row count.

        `plan` is a subset of the rows of `self.plan`, by default all.
        """
        counts = plan_aggregation(plan or self.plan, [key.name for key in self.keys], {_KEY_ROW_COUNT.name: ROW_COUNT})
        is_duplicate = build_comparison(Op.LESS, make_number(1), _KEY_ROW_COUNT)
        return Filter(counts, build_conjunction([is_duplicate, *map(make_is_not_null, self.keys)]))


class JoinKeys:
    """The two sides of a join, with each pair of key columns cast to its common type.

    `pairs` are the key names from the sentence, and `names` the resolved (left, right) column names. If `match_missing`
    is set, a missing key equals another missing key, as it does when duplicates are detected.
    """

    def __init__(
        self,
        left: InputDataset,
        right: InputDataset,
        pairs: Sequence[tuple[str, str]],
        context: CompileContext,
        ignore_case: bool = False,
        match_missing: bool = False,
    ) -> None:
        left_schema, right_schema = left.table.schema, right.table.schema
        self.ignore_case = ignore_case
        self.names = resolve_key_names(pairs, left, right)
        resolve_column_names([left_name for left_name, _ in self.names], left_schema)  # Rejects a repeated key.
        type_pairs = [(left_schema[left_name], right_schema[right_name]) for left_name, right_name in self.names]
        raise_errors(
            _make_key_type_error(_order_key_pair(pair, left, right), left, right, *type_pair)
            for pair, type_pair in zip(pairs, type_pairs, strict=True)
            if not can_compare(*type_pair)
        )
        self.types = [find_common_type(type_pair) for type_pair in type_pairs]
        self._nullable_key_indexes = self._find_nullable_keys(left, right, context) if match_missing else []
        left_label, right_label = left.name, right.name
        if left.name == right.name:
            left_label, right_label = f"the first {left.name}", f"the second {right.name}"
        left_names, right_names = ([pair[index] for pair in self.names] for index in (0, 1))
        self.left = JoinSide(left, left_label, "a", left_names, self._build_keys(left, 0, context, ignore_case))
        self.right = JoinSide(right, right_label, "b", right_names, self._build_keys(right, 1, context, ignore_case))

    @property
    def has_text_key(self) -> bool:
        return any(type_.kind is TypeKind.TEXT for type_ in self.types)

    @property
    def pairs(self) -> tuple[tuple[str, str], ...]:
        """The names of the key columns in `left.plan` and `right.plan`."""
        return tuple((left.name, right.name) for left, right in zip(self.left.keys, self.right.keys, strict=True))

    def coalesce_key(self, index: int) -> Expr:
        """Return the key at `index` in an outer join: the left value, or else the right value."""
        left_name, right_name = self.names[index]
        columns = self.left.columns[left_name], self.right.columns[right_name]
        return make_call(Op.COALESCE, *(cast_to(column, self.types[index]) for column in columns))

    def restore_key_names(self, duplicate_keys: MaterializedTable, side: JoinSide) -> Plan:
        """Give the result of `side.select_duplicate_keys` the user's column names and its missing values back."""
        columns: dict[str, Expr] = {name: key for (name, _), key in zip(self.names, side.keys, strict=False)}
        for index, is_missing in zip(self._nullable_key_indexes, side.keys[len(self.names) :], strict=True):
            columns[self.names[index][0]] = make_if(negate_condition(is_missing), side.keys[index])
        return Project(duplicate_keys, columns | {f"rows in {side.label}": _KEY_ROW_COUNT})

    def _build_keys(
        self, dataset: InputDataset, side_index: int, context: CompileContext, ignore_case: bool
    ) -> list[Expr]:
        targets = [(pair[side_index], key_type) for pair, key_type in zip(self.names, self.types, strict=True)]
        check_casts(context.engine, dataset.table, dict(targets), dataset.name)
        keys = [cast_to(Column(name, dataset.table.schema[name]), key_type) for name, key_type in targets]
        if ignore_case:
            keys = list(map(fold_case, keys))
        for index in self._nullable_key_indexes:
            # A join never matches missing keys. Substitute a value, and add a flag that distinguishes the two.
            key = keys[index]
            substitute = Constant(_MISSING_KEY_SUBSTITUTES.get(key.type.kind, 0), key.type)
            keys[index] = make_call(Op.COALESCE, key, substitute)
            keys.append(make_is_null(key))
        return keys

    def _find_nullable_keys(self, left: InputDataset, right: InputDataset, context: CompileContext) -> list[int]:
        """Return the indexes of the keys that have missing values on both sides."""
        left_counts = context.count_missing(left.table, (name for name, _ in self.names))
        right_counts = context.count_missing(right.table, (name for _, name in self.names))
        return [
            index
            for index, (left_name, right_name) in enumerate(self.names)
            if left_counts[left_name] and right_counts[right_name]
        ]


def resolve_key_names(
    pairs: Sequence[tuple[str, str]], left: InputDataset, right: InputDataset
) -> list[tuple[str, str]]:
    """Return the (left, right) column names that each of `pairs` refers to."""
    pairs = [_order_key_pair(pair, left, right) for pair in pairs]
    raise_errors(error for pair in pairs for error in _find_unknown_keys(pair, left, right))
    return [
        (require_name("column", left_name, left.table.schema), require_name("column", right_name, right.table.schema))
        for left_name, right_name in pairs
    ]


def _order_key_pair(pair: tuple[str, str], left: InputDataset, right: InputDataset) -> tuple[str, str]:
    """Return `pair` as (left name, right name). A sentence may give the two names in either order."""
    first, second = pair
    left_schema, right_schema = left.table.schema, right.table.schema
    if not find_name(first, left_schema) and find_name(first, right_schema) and find_name(second, left_schema):
        return second, first
    return pair


def _find_unknown_keys(pair: tuple[str, str], left: InputDataset, right: InputDataset) -> Iterator[LadleError]:
    unknown_keys = [
        (name, dataset)
        for name, dataset in zip(pair, (left, right), strict=True)
        if not find_name(name, dataset.table.schema)
    ]
    hints = []
    if pair[0] == pair[1]:  # The sentence has one name for both sides, which gets at most one error.
        if len(unknown_keys) == 1:
            hints.append("Where the key has two names, give both: CustomerId = Id")
        unknown_keys = unknown_keys[:1]
    for name, dataset in unknown_keys:
        error = make_unknown_name_error("column", name, dataset.table.schema, *hints)
        error.cause = f"{dataset.name} has no column {quote_identifier(name)}."
        yield error


def _make_key_type_error(
    pair: tuple[str, str], left: InputDataset, right: InputDataset, left_type: DataType, right_type: DataType
) -> LadleError:
    left_name, right_name = pair
    dataset, name = (right, right_name) if left_type.kind is TypeKind.TEXT else (left, left_name)
    return LadleError(
        f"The keys' types clash: {quote_identifier(left_name)} is {left_type} in {left.name}, "
        f"and {quote_identifier(right_name)} is {right_type} in {right.name}.",
        "First give them one type, for example:",
        f"  Use {quote_identifier(dataset.name)}",
        f"  Convert the column {quote_identifier(name)} to text",
        at=left_name,
        code=ErrorCode.TYPE_MISMATCH,
    )

"""`Join`: on keys, on the nearest or the most similar key, on a condition, or on nothing."""

from typing import Any, Literal, Self, override

from msgspec.structs import replace

from ladle_grammar.ast.actions import (
    Options,
    partition_children,
    register_action,
    register_constant,
    register_flags,
    register_option,
    require_settings,
)
from ladle_grammar.ast.clauses import DatasetRef
from ladle_grammar.ast.expressions import Formula
from ladle_grammar.ast.fields import KeyPair
from ladle_grammar.ast.formatting import Formatter, format_flag, join_words
from ladle_grammar.ast.matching import SimilarityThreshold, format_similarity_threshold
from ladle_grammar.ast.sentences import Effect, HelpTopic, Step
from ladle_grammar.ast.sides import Side, format_sides, resolve_side
from ladle_grammar.errors import ParseError

type KeptSides = Literal["neither", "left", "right", "both"]


class Join(Step, frozen=True):
    left: DatasetRef
    right: DatasetRef
    keys: tuple[KeyPair, ...] = ()
    nearest: KeyPair | None = None  # The key of an as-of join.
    within: Formula | None = None  # The tolerance of `nearest`.
    keep_all: KeptSides = "neither"
    allow_many: bool = False
    ignore_case: bool = False
    approximate: KeyPair | None = None  # The key that is matched by similarity.
    min_similarity: SimilarityThreshold | None = None
    condition: Formula | None = None
    one_to_one: bool = False

    effect = Effect.COMBINES
    result_suffix = "Join"
    wizard_heading = "Join"
    suffixes_duplicates_with_dataset_name = True
    help_topics = (
        HelpTopic(
            title="Join",
            group="Combining",
            position=110,
            keywords=("join", "merge", "match", "wizard"),
            description=(
                "Matches rows by their keys, as `First_Join`. By default it keeps matched rows, and says how many "
                "found no match. A missing key matches nothing. A key that repeats on both sides needs `allowing many"
                " matches`, or `one to one`, which pairs equal keys in row order. `Join` alone starts a wizard."
            ),
            examples=(
                "Join Sales and Products on Product",
                "Join Sales and Products on Product keeping all rows of Sales",
                "Join Sales and Products on Product keeping all rows",
                "Join Jan and Feb on Name and Units",
                "Join Sales and Feb on Id = Units",
                "Join Sales and Sales on Region allowing many matches",
                "Join Sales and Sales on Region and the nearest Day within 3 days",
                "Join Sales and Sales on Region and the nearest Day one to one  # each row at most once",
                "Join:\n  First dataset: Sales\n  Second dataset: Products\n  Keys: Product\n  Keep: all rows",
            ),
            expected_csv=(
                "Id,Day,Region,Product,Amount,Price\n"
                "1,2024-01-05,West,Tea,40,$4.50\n"
                "2,2024-01-20,East,Coffee,120,$7.00\n"
                "3,2024-02-03,West,Coffee,75,$7.00\n"
                "4,2024-02-11,East,Tea,,$4.50\n"
            ),
        ),
        HelpTopic(
            title="Join where",
            group="Combining",
            position=112,
            keywords=("join", "range", "band", "conditional"),
            description=(
                "Gives every pair of rows for which a condition holds, with or without keys. Write a name that both "
                "datasets have as `Amount of Sales`."
            ),
            examples=(
                "Join Sales and Budget on Region where Amount > Q1",
                "Join Sales and Budget where Amount + 20 is between Q1 and Q2 keeping all rows of Sales",
                "Join Jan and Feb where Units of Jan < Units of Feb one to one",
            ),
            expected_csv="Id,Day,Region,Product,Amount,Q1,Q2\n2,2024-01-20,East,Coffee,120,90,95\n",
        ),
        HelpTopic(
            title="Join approximately",
            group="Combining",
            position=114,
            keywords=("join", "fuzzy", "approximate", "approximately"),
            description=(
                "Matches each row with the most similar text of the second dataset, if it is at least 85% similar, "
                "and adds the column `Similarity`. A tie stops the step. Other keys must match exactly."
            ),
            setup="Load staff.csv as Staff",
            files={"staff.csv": "Employee,Team\nANN LEE,North\nBo Dias,South\n"},
            examples=(
                "Join Staff and People on Employee = Name approximately",
                "Join Staff and People on Employee = Name approximately at least 50% similar one to one",
            ),
            expected_csv='Employee,Team,Name,City,Since,Similarity\nANN LEE,North,"Lee, Ann",N.Y.,Mar-21,100%\n',
        ),
    )

    @classmethod
    def from_children(cls, *children: Any) -> Self:
        (left, right), options = partition_children(children)
        if "nearest" in options and "approximate" in options:
            raise ParseError(
                "A join takes `the nearest` or `approximately`, but not both.",
                "Write the other as a condition, such as: where similarity(Company, Name) >= 85%",
            )
        if options.get("one_to_one"):
            options.pop("allow_many", None)
        return cls(left, right, **_resolve_kept_side(options, left, right))

    @override
    def is_well_formed(self) -> bool:
        has_criterion = bool(self.keys or self.nearest or self.approximate or self.condition)
        return has_criterion and self == self.to_canonical()

    @override
    def to_canonical(self) -> Self:
        approximate = None if self.nearest else self.approximate
        return replace(
            self,
            within=self.within if self.nearest else None,
            approximate=approximate,
            min_similarity=self.min_similarity if approximate else None,
            allow_many=self.allow_many and not self.one_to_one,
        )

    @override
    def get_created_columns(self) -> list[str]:
        return ["Similarity"] if self.approximate else []

    @override
    def get_wizard_values(self) -> dict[str, object]:
        repeats = "one_to_one" if self.one_to_one else "allow_many" if self.allow_many else None
        return super().get_wizard_values() | {
            "first": self.left,
            "second": self.right,
            "join_keys": self.format_keys,
            "join_condition": self.condition,
            "repeats": repeats,
        }

    def format_keys(self, formatter: Formatter) -> list[str]:
        """Return the text of each key: the exact ones, then the nearest or the approximate one."""
        keys = [formatter.format_key(key) for key in self.keys]
        if self.nearest:
            tolerance = "" if self.within is None else f" within {formatter.format_arithmetic(self.within)}"
            keys.append(f"the nearest {formatter.format_key(self.nearest)}{tolerance}")
        elif self.approximate:
            threshold = format_similarity_threshold(self.min_similarity)
            keys.append(f"{formatter.format_key(self.approximate)} approximately{threshold}")
        return keys

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        keys = self.format_keys(formatter)
        return (
            f"Join {formatter.format_refs((self.left, self.right))}"
            + (f" on {join_words(keys)}" if keys else "")
            + ("" if self.condition is None else f" where {formatter.format_formula(self.condition)}")
            + format_flag("one to one", self.one_to_one)
            + _format_kept_sides(formatter, self)
            + format_flag("allowing many matches", self.allow_many and not self.one_to_one)
            + format_flag("ignoring case", self.ignore_case)
        )


class CrossJoin(Step, frozen=True):
    left: DatasetRef
    right: DatasetRef
    keep_all: KeptSides = "neither"  # Has an effect only if a dataset has no rows.

    effect = Effect.COMBINES
    result_suffix = "Join"
    suffixes_duplicates_with_dataset_name = True
    help_topics = (
        HelpTopic(
            title="Join every row",
            group="Combining",
            position=113,
            keywords=("join", "cross", "cartesian", "combinations"),
            description="Gives every pair of a row of the first dataset and a row of the second, as `First_Join`.",
            examples=("Join every row of Jan with every row of Budget",),
            expected_csv=(
                "Name,Units,Region,Q1,Q2\nAnn,3,West,100,110\nAnn,3,East,90,95\nBo,5,West,100,110\nBo,5,East,90,95\n"
            ),
        ),
    )

    @classmethod
    def from_children(cls, *children: Any) -> Self:
        (left, right), options = partition_children(children)
        return cls(left, right, **_resolve_kept_side(options, left, right))

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        left, right = formatter.format_ref(self.left), formatter.format_ref(self.right)
        return f"Join every row of {left} with every row of {right}{_format_kept_sides(formatter, self)}"


def _resolve_kept_side(options: Options, left: DatasetRef, right: DatasetRef) -> Options:
    """Replace the dataset that `keeping all rows of` names with "left" or "right"."""
    side: Any = options.get("keep_all")
    if isinstance(side, DatasetRef) or side in ("first", "second"):
        options["keep_all"] = "left" if resolve_side(side, left, right) == "first" else "right"
    return options


def _format_kept_sides(formatter: Formatter, step: Join | CrossJoin) -> str:
    left, right = format_sides(formatter, step.left, step.right)
    suffixes = {"both": "", "left": f" of {left}", "right": f" of {right}"}
    return "" if step.keep_all == "neither" else f" keeping all rows{suffixes[step.keep_all]}"


register_flags("allow_many", "one_to_one")
register_constant("matched_only", keep_all="neither")
register_constant("left_join", keep_all="left")
register_constant("right_join", keep_all="right")
register_constant("full_join", keep_all="both")


@register_action("nearest")
def _build_nearest(key: KeyPair, within: Formula | None = None) -> Options:
    return Options(nearest=key, within=within)


@register_action("approximate")
def _build_approximate(key: KeyPair, threshold: Options | None = None) -> Options:
    return Options(threshold or {}, approximate=key)


@register_action("keep_all")
def _build_keep_all(side: Side | DatasetRef | None = None) -> Options:
    return Options(keep_all=side or "both")


register_option("join_condition", "condition")
register_constant("match_case", ignore_case=False)
register_constant("repeats_on_one_side", repeats=None)
register_constant("repeats_on_both_sides", repeats="allow_many")
register_constant("repeats_paired", repeats="one_to_one")


@register_action("join_keys")
def _build_join_keys(*keys: Options) -> Options:
    return partition_children(keys)[1]


@register_action("join_wizard")
def _build_join_wizard(*children: Options) -> Join:
    _, options = partition_children(children)
    require_settings(options, "Join", first="First dataset: A", second="Second dataset: B")
    if options.keys().isdisjoint(("nearest", "approximate", "condition")):
        require_settings(options, "Join", keys="Keys: Id")
    if flag := options.pop("repeats", None):
        options[flag] = True
    return Join.from_children(options.pop("first"), options.pop("second"), options)

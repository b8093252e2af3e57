"""The similarity of two texts: one minus their Levenshtein distance over the longer length, after normalization."""

import polars as pl
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from ladle.plan.types import MAX_DIGITS, SIMILARITY

FULL_SCORE: int = 10**SIMILARITY.scale  # A score is a similarity in hundredths of a percent.
WORD_ORDERS = ("written", "sorted")

# Letters whose accent or ligature Unicode does not decompose.
_TRANSLITERATIONS = {"Ø": "O", "Ł": "L", "Đ": "D", "Ħ": "H", "Ŧ": "T", "Æ": "AE", "Œ": "OE", "ẞ": "SS"}
_IGNORED_CHARACTERS = r"[\x{0300}-\x{036F}\p{Cf}'’`.]"  # These do not separate words: `O'Neil`, `U.S.A.`
_WORD = r"[\p{L}\p{M}\p{N}]+"


def normalize_texts(texts: pl.Series) -> pl.DataFrame:
    """Return, for each of `texts`, its words concatenated in each of `WORD_ORDERS`, and its "digits"."""
    folded = pl.col("text").str.normalize("NFKD").str.to_uppercase().str.replace_many(_TRANSLITERATIONS)
    words = folded.str.replace_all(_IGNORED_CHARACTERS, "").str.normalize("NFC").str.extract_all(_WORD)
    return (
        texts.to_frame("text")
        .lazy()
        .select(words)
        .select(written=pl.col("text").list.join(""), sorted=pl.col("text").list.sort().list.join(""))
        .with_columns(digits=pl.col("written").str.replace_all(r"\D+", ""))
        .collect()
    )


def compute_max_distance(length: int, min_score: int) -> int:
    """Return the largest distance with which texts, the longer of `length` characters, score at least `min_score`."""
    return length * (2 * (FULL_SCORE - min_score) + 1) // (2 * FULL_SCORE)


def compute_similarities(pairs: pl.Series) -> pl.Series:
    """Compute `Op.SIMILARITY` for `pairs`, a struct of the texts "first" and "second"."""
    rows = pairs.struct.unnest()
    distinct = rows.drop_nulls().unique()
    first, second = normalize_texts(distinct["first"]), normalize_texts(distinct["second"])
    distances = {
        order: cpdist(first[order].to_list(), second[order].to_list(), scorer=Levenshtein.distance, dtype="int64")
        for order in WORD_ORDERS
    }
    length = pl.max_horizontal(side["written"].str.len_chars().cast(pl.Int64) for side in (first, second))
    score = (2 * FULL_SCORE * (length - pl.min_horizontal(*WORD_ORDERS)) + length) // (2 * length)  # Rounds half up.
    is_comparable = (length > 0) & (first["digits"] == second["digits"])
    similarity = pl.when(is_comparable).then(score).otherwise(0).cast(pl.Decimal(MAX_DIGITS, SIMILARITY.scale))
    scores = pl.DataFrame(distances).select(similarity=similarity / FULL_SCORE)
    return rows.join(distinct.hstack(scores), on=["first", "second"], how="left", maintain_order="left")["similarity"]

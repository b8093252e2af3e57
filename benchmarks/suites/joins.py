"""Compares lookups, joins and similarity with Polars, DuckDB or RapidFuzz code that gives the same rows in order.

Both run in this process, on tables that are already in memory, as in the suite `steps`.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

import duckdb
import numpy as np
import polars as pl
from polars import col
from polars.testing import assert_frame_equal
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import Matcher, cpdist

from benchmarks.harness import SENTENCE_FILTER, ResultTable, format_ratio, measure_best_seconds, scale_count
from ladle.compiler.context import CompileContext, InputDataset
from ladle.compiler.dispatch import evaluate_step
from ladle.engines import start_engine
from ladle.engines.base import Engine
from ladle.io.dtype_mapping import convert_frame
from ladle_grammar.parser import parse_sentence

SMALL_ROW_COUNT, LARGE_ROW_COUNT = 10_000, 1_000_000
MEMORY_LIMIT_BYTES = 16 * 10**9  # Enough that nothing spills.
MIN_SIMILARITY = 0.85 - 1e-6


class Tables(NamedTuple):
    Sales: pl.DataFrame
    Book: pl.DataFrame  # As many rows, with the same amounts in another order.
    Products: pl.DataFrame  # One row for every 100 sales, as have `Bands` and `Rules`.
    Bands: pl.DataFrame
    Rules: pl.DataFrame
    Payments: pl.DataFrame  # As many rows as `Sales`, with a keyword that `Rules` lacks in 2% of them.
    Sizes: pl.DataFrame  # 5 rows.
    Names: pl.DataFrame  # One row for every 10 sales.
    Typed: pl.DataFrame  # The same names in another order, half of them misspelt.


def generate_tables(row_count: int) -> Tables:
    numbers, texts, small_count = np.random.default_rng(4), Random(4), max(10, row_count // 100)

    def generate_words(count: int, min_syllables: int = 2) -> list[str]:
        syllables = [consonant + vowel for consonant in "bcdfghklmnprstvz" for vowel in "aeiou"]
        return ["".join(texts.choices(syllables, k=texts.randint(min_syllables, 5))).title() for _ in range(count)]

    def add_typo(name: str) -> str:
        index = texts.randrange(1, len(name))
        return name if texts.random() < 0.5 else f"{name[:index]}x{name[index + 1 :]}"

    keywords = pl.Series(generate_words(small_count, 4)).unique(maintain_order=True)
    amounts = numbers.integers(0, small_count * 20, row_count)
    first_names, suffixes = generate_words(500), ["", "", " Ltd", " Company"]
    names = [f"{texts.choice(first_names)} {word}{texts.choice(suffixes)}" for word in generate_words(row_count // 10)]
    lows = np.arange(small_count) * 20
    return Tables(
        Sales=pl.DataFrame(
            {
                "Id": np.arange(row_count),
                "Product": numbers.integers(0, small_count, row_count),
                "Amount": amounts,
                "Time": numbers.integers(0, 10**6, row_count),
                "Note": "paid to " + keywords.sample(row_count, with_replacement=True, seed=4) + " by card",
            }
        ),
        Book=pl.DataFrame(
            {
                "Entry": np.arange(row_count),
                "Amount": numbers.permutation(amounts),
                "Posted": numbers.integers(0, 10**6, row_count),
            }
        ),
        Products=pl.DataFrame({"Product": np.arange(small_count), "Price": numbers.integers(1, 99, small_count)}),
        Bands=pl.DataFrame({"Band": np.arange(small_count), "Low": lows, "High": lows + 19}),
        Rules=pl.DataFrame({"Rule": np.arange(len(keywords)), "Keyword": keywords}),
        Payments=pl.select(
            Id=np.arange(row_count), Keyword=keywords.sample(row_count, with_replacement=True, seed=5)
        ).with_columns(Keyword=pl.when(col("Id") % 50 == 0).then(pl.lit("Other")).otherwise("Keyword")),
        Sizes=pl.DataFrame({"Size": ["XS", "S", "M", "L", "XL"]}),
        Names=pl.DataFrame({"Name": names}),
        Typed=pl.DataFrame({"Company": list(map(add_typo, texts.sample(names, len(names))))}),
    )


def _look_up_text_keys(tables: Tables) -> pl.DataFrame:
    """Also search the unmatched keys for those that differ only in case or spaces, which the step reports."""
    rows = tables.Payments.join(tables.Rules, on="Keyword", how="left", validate="m:1", maintain_order="left")
    loose_key = col("Keyword").str.strip_chars().str.to_uppercase()
    unmatched = rows.lazy().filter(col("Rule").is_null()).select(col("Keyword").unique())
    assert unmatched.join(tables.Rules.lazy(), on=loose_key, how="semi").collect().is_empty()
    return rows


def _join_ranges(tables: Tables) -> pl.DataFrame:
    connection = duckdb.connect()
    connection.register("Sales", tables.Sales.to_arrow())
    connection.register("Bands", tables.Bands.to_arrow())
    return connection.sql("from Sales join Bands on Amount between Low and High order by Id, Band").pl()


def _join_keywords(tables: Tables) -> pl.DataFrame:
    found = col("Note").str.extract_many(tables.Rules["Keyword"].implode(), overlapping=True).list.unique()
    rows = tables.Sales.lazy().with_columns(Keyword=found).explode("Keyword").join(tables.Rules.lazy(), on="Keyword")
    return rows.sort("Id", "Rule").collect()


def _join_within_window(tables: Tables) -> pl.DataFrame:
    pairs = tables.Sales.lazy().join(tables.Book.lazy(), on="Amount")
    return pairs.filter((col("Time") - col("Posted")).abs() < 10_000).sort("Id", "Entry").collect()


def _join_one_to_one(tables: Tables) -> pl.DataFrame:
    occurrence = pl.int_range(pl.len()).over("Amount")
    sales, book = (table.lazy().with_columns(n=occurrence) for table in (tables.Sales, tables.Book))
    return sales.join(book, on=["Amount", "n"], maintain_order="left").drop("n").collect()


def _join_nearest_one_to_one(tables: Tables) -> pl.DataFrame:
    distance = (col("Time") - col("Posted")).abs()
    pairs = tables.Sales.lazy().join(tables.Book.lazy(), on="Amount").filter(distance <= 100_000)
    rows = pairs.sort(distance, "Id", "Entry").collect()
    used_sales, used_entries, indexes = set(), set(), []
    for index, (sale, entry) in enumerate(zip(rows["Id"].to_list(), rows["Entry"].to_list(), strict=True)):
        if sale not in used_sales and entry not in used_entries:
            used_sales.add(sale)
            used_entries.add(entry)
            indexes.append(index)
    return rows[indexes].drop("Posted").sort("Id")


def _normalize_names(names: pl.Series) -> list[list[str]]:
    words = names.str.normalize("NFKD").str.to_uppercase().str.replace_all(r"\p{M}", "").str.extract_all(r"\w+")
    return [words.list.join("").to_list(), words.list.sort().list.join("").to_list()]


def _find_similar_names(queries: pl.Series, choices: pl.Series) -> pl.DataFrame:
    """Compare all pairs with RapidFuzz's fastest interface, in both word orders."""
    frames = []
    for query_forms, choice_forms in zip(_normalize_names(queries), _normalize_names(choices), strict=True):
        matcher = Matcher(choice_forms, Levenshtein.normalized_similarity)
        offsets, indexes, scores = matcher.within(query_forms, score_cutoff=MIN_SIMILARITY, workers=-1)
        rows = np.repeat(np.arange(len(queries)), np.diff(offsets))
        frames.append(pl.DataFrame({"query": rows, "choice": indexes, "score": scores}))
    return pl.concat(frames).group_by("query", "choice").max().sort("query", "choice")


def _join_approximately(tables: Tables) -> pl.DataFrame:
    pairs = _find_similar_names(tables.Typed["Company"], tables.Names["Name"])
    best = pairs.filter(col("score") == col("score").max().over("query"))
    return tables.Typed[best["query"]].hstack(tables.Names[best["choice"]]).with_columns(Similarity=best["score"])


def _group_similar(tables: Tables) -> pl.DataFrame:
    variants = tables.Typed.group_by("Company", maintain_order=True).len()
    names = variants.sort("len", descending=True, maintain_order=True)["Company"]
    replacements: dict[int, int] = {}
    for later, earlier, _ in _find_similar_names(names, names).filter(col("choice") < col("query")).iter_rows():
        if earlier not in replacements:
            replacements.setdefault(later, earlier)
    old, new = names.gather(list(replacements)), names.gather(list(replacements.values()))
    return tables.Typed.with_columns(col("Company").replace(old, new))


def _compute_similarity(tables: Tables) -> pl.DataFrame:
    names = tables.Typed["Company"]
    forms = zip(_normalize_names(names), _normalize_names(names.str.head(12)), strict=True)
    scores = [cpdist(*pair, scorer=Levenshtein.normalized_similarity, workers=-1) for pair in forms]
    return tables.Typed.with_columns(Score=np.maximum(*scores))


class Job(NamedTuple):
    peer: str
    run_peer: Callable[[Tables], pl.DataFrame]
    current_dataset: str = "Sales"


JOBS = {
    "Look up Price from Products by Product": Job(
        "Polars", lambda t: t.Sales.join(t.Products, on="Product", how="left", validate="m:1", maintain_order="left")
    ),
    "Look up Rule from Rules by Keyword": Job("Polars", _look_up_text_keys, "Payments"),
    "Join every row of Sales with every row of Sizes": Job(
        "Polars", lambda t: t.Sales.join(t.Sizes, how="cross", maintain_order="left_right")
    ),
    "Join Sales and Bands where Amount is between Low and High": Job("DuckDB", _join_ranges),
    "Join Sales and Rules where Note contains Keyword": Job("Polars", _join_keywords),
    "Join Sales and Book on Amount where abs(Time - Posted) < 10000": Job("Polars", _join_within_window),
    "Join Sales and Book on Amount one to one": Job("Polars", _join_one_to_one),
    "Join Sales and Book on Amount and the nearest Time = Posted within 100000 one to one": Job(
        "Polars", _join_nearest_one_to_one
    ),
    "Join Typed and Names on Company = Name approximately allowing many matches": Job("RapidFuzz", _join_approximately),
    "Group similar values in Company": Job("RapidFuzz", _group_similar, "Typed"),
    "Create the column Score as similarity(Company, left(Company, 12))": Job("RapidFuzz", _compute_similarity, "Typed"),
}


def measure_job(sentence: str, tables: Tables, engine: Engine) -> tuple[float, ...]:
    """Return the best seconds of Ladle and of the peer for `sentence`. Raise if their results differ."""
    step, job = parse_sentence(sentence), JOBS[sentence]
    names = {ref: ref.name if ref else job.current_dataset for ref in step.get_input_refs()}
    inputs = {ref: InputDataset(name, 1, convert_frame(getattr(tables, name))) for ref, name in names.items()}
    results = {}
    seconds = measure_best_seconds(
        lambda: results.update(actual=engine.collect(evaluate_step(step, CompileContext(engine, inputs, {})))),
        lambda: results.update(expected=job.run_peer(tables)),
    )
    actual = results["actual"].with_columns(pl.selectors.decimal().cast(pl.Float64))
    assert_frame_equal(actual, results["expected"], check_column_order=False, check_dtypes=False, abs_tol=1e-4)
    return seconds


def run_suite() -> Iterator[ResultTable]:
    rows = {sentence: [f"`{sentence}`", job.peer] for sentence, job in JOBS.items() if SENTENCE_FILTER in sentence}
    with TemporaryDirectory() as temp_directory:
        engine = start_engine("polars", Path(temp_directory), MEMORY_LIMIT_BYTES)
        for is_large, size in enumerate((SMALL_ROW_COUNT, max(SMALL_ROW_COUNT, scale_count(LARGE_ROW_COUNT)))):
            tables = generate_tables(size)
            for sentence, row in rows.items():
                ladle_seconds, peer_seconds = measure_job(sentence, tables, engine)
                row += [f"{ladle_seconds * 1000:,.1f}", f"{peer_seconds * 1000:,.1f}"]
                if is_large:
                    row.append(format_ratio(ladle_seconds / peer_seconds))
        engine.close()
    headers = [f"{tool}, {size} (ms)" for size in ("small", "large") for tool in ("Ladle", "Peer")]
    yield ResultTable("joins", ["Step", "Peer", *headers, "Ladle's time over the peer's"], list(rows.values()))

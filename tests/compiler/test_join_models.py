"""Holds the joins to nested loops over plain lists."""

import random
from collections import Counter
from decimal import Decimal
from itertools import product

import polars as pl
import pytest
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from ladle.compiler.pairing.similar_texts import find_similar_pairs
from support.list_tables import run_on_tables
from support.similarity_model import compute_similarity

KEEP_CLAUSES = ("", "keeping all rows of A", "keeping all rows of B", "keeping all rows")


def generate_rows(generator, row_count, max_value=12):
    """Return rows of (group, number, number, text), each of which may be missing."""

    def generate_row():
        text = " ".join("".join(generator.choices("abc", k=generator.randint(1, 3))) for _ in range(2))
        values = (generator.choice("pq"), generator.randint(0, max_value), generator.randint(0, max_value), text)
        return tuple(None if generator.random() < 0.08 else value for value in values)

    return [generate_row() for _ in range(row_count)]


def run_join(clauses, left, right):
    """Return the (left index, right index) of each result row. A is (g, x, y, s), and B is (h, u, v, t)."""
    a = [["i", *"gxys"], *([index, *row] for index, row in enumerate(left))]
    b = [["j", *"huvt"], *([index, *row] for index, row in enumerate(right))]
    (_, *rows), _ = run_on_tables(f"Join A and B {clauses}\nKeep the columns i and j", A=a, B=b)
    return [tuple(int(cell) if cell else None for cell in row) for row in rows]


def add_unmatched(pairs, keep_clause, left, right):
    rows = list(pairs)
    if keep_clause and not keep_clause.endswith("B"):
        rows += [(index, None) for index in set(range(len(left))) - {i for i, _ in pairs}]
    rows.sort()
    if keep_clause and not keep_clause.endswith("A"):
        rows += [(None, index) for index in sorted(set(range(len(right))) - {j for _, j in pairs})]
    return rows


def take_greedily(pairs):
    taken = {}
    for i, j in pairs:
        if i not in taken and j not in taken.values():
            taken[i] = j
    return list(taken.items())


def find_pairs(predicate, left, right):
    """`predicate` takes the values of both rows. A comparison with a missing value is false."""

    def is_match(i, j):
        try:
            return predicate(*left[i], *right[j])
        except TypeError:
            return False

    return [pair for pair in product(range(len(left)), range(len(right))) if is_match(*pair)]


CONDITIONS = {
    "where x is between u and v": lambda g, x, y, s, h, u, v, t: u <= x <= v,
    "where u > x and u < y": lambda g, x, y, s, h, u, v, t: x < u < y,
    "where x <= v and u <= y": lambda g, x, y, s, h, u, v, t: x <= v and u <= y,
    "where x * 1.5 < u and y > 3": lambda g, x, y, s, h, u, v, t: x * 1.5 < u and y > 3,
    "where x >= u and (v is missing or x < v)": lambda g, x, y, s, h, u, v, t: x >= u and (v is None or x < v),
    "where abs(x - u) <= 2": lambda g, x, y, s, h, u, v, t: abs(x - u) <= 2,
    "where (x - u) / 3 is between -1 and 0": lambda g, x, y, s, h, u, v, t: -1 <= (x - u) / 3 <= 0,
    "where x + u = 7": lambda g, x, y, s, h, u, v, t: x + u == 7,
    "where x * u > 60": lambda g, x, y, s, h, u, v, t: x * u > 60,
    "where x = u or y = v": lambda g, x, y, s, h, u, v, t: (x is not None and x == u) or (y is not None and y == v),
    "where s < t": lambda g, x, y, s, h, u, v, t: s < t,
    "where s contains left(t, 2)": lambda g, x, y, s, h, u, v, t: t[:2] in s,
    "where t starts with left(s, 1)": lambda g, x, y, s, h, u, v, t: t[0] == s[0],
    "where similarity(s, t) > 60%": lambda g, x, y, s, h, u, v, t: compute_similarity(s, t) > Decimal("0.6"),
    "on g = h where x > u": lambda g, x, y, s, h, u, v, t: g and g == h and x > u,
    "on g = h where t contains s": lambda g, x, y, s, h, u, v, t: g and g == h and s in t,
    "on g = h and x = u allowing many matches": lambda g, x, y, s, h, u, v, t: g and g == h and x - u == 0,
}


@pytest.mark.parametrize("is_one_to_one", [False, True])
@pytest.mark.parametrize("clauses", CONDITIONS)
def test_join_matches_nested_loop(clauses, is_one_to_one):
    generator = random.Random(f"{clauses}{is_one_to_one}")
    left, right, keep_clause = (
        generate_rows(generator, 40),
        generate_rows(generator, 30),
        generator.choice(KEEP_CLAUSES),
    )
    pairs = find_pairs(CONDITIONS[clauses], left, right)
    expected = add_unmatched(take_greedily(pairs) if is_one_to_one else pairs, keep_clause, left, right)
    assert run_join(f"{clauses} {'one to one' * is_one_to_one} {keep_clause}", left, right) == expected


@pytest.mark.parametrize("seed", range(16))
def test_nearest_one_to_one_takes_closest_pairs_first(seed):
    generator = random.Random(seed)
    left, right = generate_rows(generator, 120, 150), generate_rows(generator, 100, 150)
    if seed % 2:  # Equal distances between long runs stall the vectorized rounds.
        left = [(g, x and x % 4 * 2, y, s) for g, x, y, s in left]
        right = [(h, u and u % 4 * 2 + 1, v, t) for h, u, v, t in right]
    tolerance, has_condition = generator.choice([1, 5, None]), seed % 4 == 0
    pairs = find_pairs(
        lambda g, x, y, s, h, u, v, t: (
            g and g == h and abs(x - u) <= (tolerance or 999) and (not has_condition or y < v)
        ),
        left,
        right,
    )
    pairs.sort(key=lambda pair: abs(left[pair[0]][1] - right[pair[1]][1]))
    clauses = (f"within {tolerance}" if tolerance else "") + " where y < v" * has_condition
    assert run_join(f"on g = h and the nearest x = u {clauses} one to one", left, right) == sorted(take_greedily(pairs))


def test_nearest_with_condition_chooses_among_the_rows_that_satisfy_it():
    generator = random.Random(1)
    left, right = generate_rows(generator, 40), generate_rows(generator, 30)
    pairs = find_pairs(lambda g, x, y, s, h, u, v, t: abs(x - u) <= 3 and y < v, left, right)
    pairs.sort(key=lambda pair: (abs(left[pair[0]][1] - right[pair[1]][1]), right[pair[1]][1], pair[1]), reverse=True)
    assert run_join("on the nearest x = u within 3 where y < v", left, right) == sorted(dict(pairs).items())


@pytest.mark.parametrize("threshold", [50, 75, 100])
def test_approximate_join_takes_the_most_similar_rows(threshold):
    generator = random.Random(threshold)
    left, right = generate_rows(generator, 40), generate_rows(generator, 40)
    scores = {(i, j): compute_similarity(left[i][3], right[j][3]) for i, j in product(range(40), repeat=2)}
    pairs = sorted((pair for pair in scores if scores[pair] * 100 >= threshold), key=lambda pair: -scores[pair])
    best = [(i, j) for i, j in pairs if scores[i, j] == max(scores[i, other] for other in range(40))]
    key = f"on s = t approximately at least {threshold}% similar"
    assert run_join(f"{key} allowing many matches", left, right) == sorted(best)
    assert run_join(f"{key} one to one", left, right) == sorted(take_greedily(pairs))


@pytest.mark.parametrize("threshold", [60, 80])
def test_grouping_matches_plain_loop(threshold):
    texts = [row[3] for row in generate_rows(random.Random(threshold), 150)]
    kept, replacements = [], {}
    for text, _ in Counter(filter(None, texts)).most_common():
        replacements[text] = next((other for other in kept if compute_similarity(text, other) * 100 >= threshold), text)
        if replacements[text] == text:
            kept.append(text)
    table = [["i", "s"], *enumerate(texts)]
    (_, *rows), _ = run_on_tables(f"Group similar values in s at least {threshold}% similar", A=table)
    assert [text for _, text in rows] == [replacements.get(text, "") for text in texts]


@pytest.mark.parametrize("threshold", ["0.7", "0.85", "1"])
def test_blocking_loses_no_pair(threshold):
    generator = random.Random(threshold)

    def apply_edits(text):
        for _ in range(generator.randint(0, 4)):
            index = generator.randrange(len(text))
            text = text[:index] + generator.choice(["", "X", "XY"]) + text[index + generator.randint(0, 1) :]
        return text

    left = ["".join(generator.choices("ABCDEFGH", k=9)) + generator.choice(["LTDCO", "GMBH"]) for _ in range(4_000)]
    right = list(map(apply_edits, left))
    scores = cdist(left, right, scorer=Levenshtein.normalized_similarity, score_cutoff=float(threshold) - 1e-6)
    frames = [pl.DataFrame({"text": texts, "group": 0}) for texts in (left, right)]
    actual = find_similar_pairs(*frames, Decimal(threshold), 10**9)
    assert [side.tolist() for side in actual] == [side.tolist() for side in scores.nonzero()]

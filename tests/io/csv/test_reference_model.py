"""Property tests. The oracles are Python's `csv` module, and the values that the cells were formatted from."""

import csv
import datetime as dt
import gzip
import io
import re
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ladle import LadleError
from ladle.errors import ErrorCode

VERBATIM_CLAUSES = "with all columns as text with a header skipping 0 rows keeping empty rows"
VERBATIM_CLAUSES += " keeping repeated headers ignoring trailing separators"
CELLS = st.lists(st.sampled_from(["a", "é", "1", " ", ",", ";", '"', "\n", "\r\n", "\r"]), max_size=4).map("".join)


def parse_csv(text, separator=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True))


@st.composite
def valid_csv_texts(draw, separator):
    lines = [f"a{separator}b{separator}c\n"]
    for row in draw(st.lists(st.lists(CELLS, max_size=3), max_size=6)):
        quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
        csv.writer(line := io.StringIO(), delimiter=separator, quoting=quoting).writerow(row)
        lines.append(line.getvalue()[:-2] + draw(st.sampled_from(["\n", "\n", "\r\n", "\r\n", "\r"])))
    return "".join(lines)[: draw(st.sampled_from([None, -1]))]


def pad_rows(rows):
    return [row[:3] + [""] * (3 - len(row)) for row in rows]


@given(st.data(), st.sampled_from(",;"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.booleans())
def test_every_strategy_matches_the_csv_module(load_all_strategies, data, separator, encoding, is_compressed):
    text = data.draw(valid_csv_texts(separator))
    content = gzip.compress(text.encode(encoding)) if is_compressed else text.encode(encoding)
    loaded = load_all_strategies(content, f'{VERBATIM_CLAUSES} separated by "{separator}"')
    assert loaded.table == pad_rows(parse_csv(text, separator))


@given(st.lists(valid_csv_texts(","), min_size=2, max_size=4))
def test_coalesced_files_keep_their_row_labels(load, texts):
    files = {f"{index}.csv": text for index, text in enumerate(texts)}
    loaded = load(files, f'{VERBATIM_CLAUSES} separated by "," with the file name in File', "scan")
    assert loaded.rows == [[*row, name] for name, text in files.items() for row in pad_rows(parse_csv(text)[1:])]


@given(st.lists(st.sampled_from(["x", "x", ",", '"', '"', "\n", "\r"]), max_size=14).map("".join))
def test_malformed_file_matches_the_csv_module_or_is_rejected(load_all_strategies, tail):
    text = "a,b,c\n" + "x,y,z\n" * 70 + tail
    try:
        rows = parse_csv(text)
    except csv.Error:
        rows = None
    if rows is None or any("".join(row[3:]).strip() for row in rows):
        with pytest.raises(LadleError, match=r"a.csv, line \d+") as caught:
            load_all_strategies(text, VERBATIM_CLAUSES)
        assert caught.value.code is ErrorCode.MALFORMED_FILE
    else:
        assert load_all_strategies(text, VERBATIM_CLAUSES).table == pad_rows(rows)


@given(st.lists(st.sampled_from(["x", "é ", ",", ", ", " ", '"y, z"', '" \n "', '"', "\n"]), max_size=12).map("".join))
def test_spaces_after_separators_are_skipped_as_by_the_csv_module(load_all_strategies, tail):
    text = "a, b, c\n" + "x, y, z\n" * 70 + tail
    try:
        rows = list(csv.reader(io.StringIO(text, newline=""), skipinitialspace=True, strict=True))
    except csv.Error:
        rows = None
    if rows is None or any("".join(row[3:]).strip() for row in rows):
        with pytest.raises(LadleError, match=r"a.csv, line \d+"):
            load_all_strategies(text, f'{VERBATIM_CLAUSES} separated by ", "')
    else:
        assert load_all_strategies(text, f'{VERBATIM_CLAUSES} separated by ", "').table == pad_rows(rows)


@given(st.lists(st.sampled_from(["x", '3"', ',"', ",", "\n", "\r\n"]), max_size=12).map("".join), st.booleans())
def test_literal_quotes_match_the_csv_module(load_all_strategies, tail, is_stated):
    text = "a,b,c\n" + 'x,3" wide,z\n' * 70 + (tail if is_stated else tail.replace(',"', ""))
    rows = list(csv.reader(io.StringIO(text, newline=""), quoting=csv.QUOTE_NONE))
    clauses = f"{VERBATIM_CLAUSES} with no quoting" if is_stated else VERBATIM_CLAUSES
    if any("".join(row[3:]) for row in rows):
        with pytest.raises(LadleError, match=r"a.csv, line \d+"):
            load_all_strategies(text, clauses)
    else:
        assert load_all_strategies(text, clauses).table == pad_rows(rows)


@given(valid_csv_texts(","))
def test_short_rows_are_noted_at_the_lines_of_the_csv_module(load_all_strategies, text):
    reader, short_lines, line = csv.reader(io.StringIO(text, newline="")), [], 1
    for row in reader:
        if len(row) < 3 and "".join(row).strip():
            short_lines.append(line)
        line = reader.line_num + 1
    notes = " ".join(load_all_strategies(text, f'{VERBATIM_CLAUSES} separated by ","').notes)
    match = re.search(r"Filled (\d+) short rows? with missing values \(lines? (.*?)(?: and \d+ more)?\)", notes)
    noted = (int(match[1]), list(map(int, re.findall(r"\d+", match[2])))) if match else (0, [])
    assert noted == (len(short_lines), short_lines[:5])


NUMBER_STYLES = {"plain": ("", "."), "English": (",", "."), "German": (".", ","), "French": ("\u202f", ",")}


@given(
    st.lists(st.none() | st.integers(-(10**25), 10**25) | st.integers(-2000, 2000), max_size=6),
    st.sampled_from([1, 2, 4]),
    st.sampled_from(list(NUMBER_STYLES)),
)
def test_formatted_numbers_round_trip(load_all_strategies, unscaled_values, scale, style):
    group_separator, decimal_mark = NUMBER_STYLES[style]
    numbers = [None if unscaled is None else Decimal(f"{unscaled}e-{scale}") for unscaled in (1, *unscaled_values)]
    cells = [
        "NA" if number is None else f"{number:,f}".translate({ord(","): group_separator, ord("."): decimal_mark})
        for number in numbers
    ]
    loaded = load_all_strategies(
        "k;x\n" + "".join(f"k;{cell}\n" for cell in cells), strategies=("in_memory", "large_scan", "fast_path")
    )
    assert loaded.get_column("x") == ["" if number is None else f"{number:f}" for number in numbers]


@given(
    st.lists(st.datetimes(dt.datetime(1969, 1, 1), dt.datetime(2068, 1, 1)), max_size=5),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y"]),
    st.sampled_from([" %H:%M:%S", " %I:%M:%S %p"]),
)
def test_formatted_datetimes_round_trip(load_all_strategies, timestamps, date_format, time_format):
    timestamps = [*timestamps, dt.datetime(2020, 1, 31)]  # The last value always determines the date order.
    text = "k;x\n" + "".join(f"k;{timestamp:{date_format}{time_format}}\n" for timestamp in timestamps)
    loaded = load_all_strategies(text, strategies=("in_memory", "large_scan", "fast_path"))
    assert loaded.get_column("x") == [f"{timestamp:%Y-%m-%d %H:%M:%S}" for timestamp in timestamps]


EDGE_CASE_CELLS = (
    *("0", "1", "-1", "-0", "+1", "007", "12345678901234567890", "1.5", "1.50", "-0.25", ".5", "1,234", "1.234", "1,5"),
    *("1e5", "1.5e-3", "0.1234567890123456", "(5)", "$5", "$1,234.50", "$-", "5%", "2.5%", " 5", "NA", "nan", "", " "),
    *("true", "x", "2020-01-31", "2020-01-31 10:00:00", "01/02/2020", "13/02/2020", "02/13/2020", "10:00"),
)


@given(st.lists(st.sampled_from(EDGE_CASE_CELLS), min_size=2, max_size=4))
def test_inferred_type_is_independent_of_the_sample(load_all_strategies, cells):
    text = "key,x\n" + "".join(f'k,"{cell}"\n' for cell in cells)
    try:
        loaded = load_all_strategies(text, strategies=("in_memory", "large_scan"))
    except LadleError as error:
        assert error.code is ErrorCode.AMBIGUOUS_INPUT
    else:
        assert loaded.types["x"] != "text" or loaded.get_column("x") == cells

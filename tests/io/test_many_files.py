"""Many small files give the same table, notes and errors whether or not they are batched."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import ladle
from ladle.io.thresholds import LoadThresholds, use_load_thresholds
from ladle.user_paths import create_path_resolver, strip_directory
from support.files import write_file
from support.recipes import run_recipe

UNBATCHED = LoadThresholds(max_union_groups=10**9)
BATCHED = LoadThresholds(max_union_groups=0, json_block_bytes=1, json_segment_bytes=30, min_streamed_json_bytes=0)
UNIFORM = LoadThresholds(min_uniform_json_bytes=1)

JSON_POOLS = [
    ["1", "-7", "120", "null"],
    ["1.50", "12.25", "-0.10"],
    ["1.5", "2", "0.125", "null"],
    ["0.30000000000000004", "1e-9", "2.5", "12345678901234567890", "0.12345678901234567890"],
    ["true", "false", "null"],
    ['"12"', '"007"', '"1.5"', '"NA"', '""', '"\\u0031"', '"x"', '"-"'],
    ['"2024-01-31"', '"2024-02-01"', "null"],
    ['"a\\"b"', "[1, 2]", "3", '"inf"'],
    ['{"x": 1, "y": "a"}', '{"y": "5"}', '{"x": 2.5}', "{}", "null"],
]
CSV_CELLS = ["1", "2.50", "x", "", "2024-01-31", "Total"]


def load_both_ways(cli, sentence, thresholds=BATCHED, last_sentence="Show all rows"):
    """Assert that both ways agree on the messages, the values and the types, and return those."""
    outcomes = []
    for active_thresholds in (UNBATCHED, thresholds):
        shutil.rmtree(".ladle", ignore_errors=True)
        with use_load_thresholds(active_thresholds):
            outcomes.append(cli("do", sentence, "List the columns", last_sentence, status=None))
    assert outcomes[0] == outcomes[1]
    assert "does not fit here" not in outcomes[0].err
    return outcomes[0]


def write_files(suffix, texts):
    shutil.rmtree("data", ignore_errors=True)
    for index, text in enumerate(texts):
        write_file(f"data/{index}{suffix}", text)


@st.composite
def json_documents(draw):
    pools = {key: st.sampled_from(draw(st.sampled_from(JSON_POOLS))) for key in "ab"}
    record = st.fixed_dictionaries({"a": pools["a"]}, optional={"b": pools["b"]})
    documents = []
    for records in draw(st.lists(st.lists(record, max_size=3), min_size=3, max_size=7)):
        rows = ["{" + ", ".join(f'"{key}": {value}' for key, value in row.items()) + "}" for row in records]
        documents.append(draw(st.sampled_from(["[%s]", '{"page": 1, "data": [%s]}'])) % ",\n".join(rows))
    return documents


@settings(max_examples=60)
@given(json_documents(), st.sampled_from(["", ", with a as text", ', treating "-" as missing']))
def test_json_files_load_alike_in_any_blocks(cli, documents, clause):
    write_files(".json", documents)
    load_both_ways(cli, f'Load the files "data/*.json" as Rows keeping all columns{clause}')


@settings(max_examples=40)
@given(json_documents())
def test_json_files_have_types_of_their_concatenation(documents):
    pages = [document[document.index("[") + 1 : document.rindex("]")] for document in documents]
    write_files(".json", [f"[{page}]" for page in [*pages, '{"a": null}']])
    write_file("all.json", f"[{','.join([*filter(None, pages), '{"a": null}'])}]")
    files, single = run_recipe('Load "data/*.json" as Rows keeping all columns'), run_recipe("Load all.json")
    for name, values in single.columns.items():  # The files have one more if a key is only null in one of them.
        assert (files.columns[name], files.types[name]) == (values, single.types[name])


@settings(max_examples=20)
@given(st.data(), st.sampled_from([-1, 12, 4096]))
def test_csv_union_in_memory_matches_one_plan(cli, data, max_in_memory_bytes):
    headers = data.draw(st.lists(st.sampled_from(["a,b", "b,a", "a,c", "c,d"]), min_size=3, max_size=6))
    rows = st.lists(st.tuples(*[st.sampled_from(CSV_CELLS)] * 2).map(",".join), max_size=3)
    write_files(".csv", ["\n".join([header, *data.draw(rows), ""]) for header in headers])
    thresholds = LoadThresholds(max_union_groups=0, max_in_memory_bytes=max_in_memory_bytes)
    load_both_ways(cli, 'Load the files "data/*.csv" as Rows keeping all columns', thresholds)


LINE_LAYOUTS = [
    *['{"a":%s,"b":%s}', '{"b": %s, "a": %s}', '{"a": %s, "n": {"b": %s}}', '{"n":{"a":%s},"a":%s}', '{"a":%s,"a":%s}'],
    *['{"a":%s,\n"b":%s}', '{"a":%s} {"b":%s}', '{"a":%s,"q\\"":%s}\n', '{"a":[%s,\n%s]}', "[%s,%s]", '{"a":%s,%s}'],
]
TRICKY_VALUES = [
    '"x,"',
    r'",\"b\":1"',
    r'"\ud83d\ude00é"',
    r'"\ud800"',
    r'"a\\"',
    '"null"',
    '":1"',
    "01",
    '"\t"',
    "NaN",
    '["a, b", "c"]',
    '["a", "]", 1.0,null]',
    "[]",
]


@settings(max_examples=80)
@given(st.data(), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_streamed_lines_match_whole_file(cli, data, line_end, has_final_line_end):
    pools = [st.sampled_from(data.draw(st.sampled_from([*JSON_POOLS, TRICKY_VALUES]))) for _ in range(2)]
    layouts = st.sampled_from([LINE_LAYOUTS[0], data.draw(st.sampled_from(LINE_LAYOUTS))])
    rows = data.draw(st.lists(st.tuples(layouts, st.tuples(*pools)), min_size=3, max_size=5))
    text = line_end.join(layout % values for layout, values in rows) + line_end * has_final_line_end
    Path("rows.jsonl").write_bytes(text.encode())
    load_both_ways(cli, "Load rows.jsonl", BATCHED)


@settings(max_examples=60)
@given(st.data(), st.sampled_from(LINE_LAYOUTS[:5]), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_split_of_uniform_lines_matches_decoder(cli, data, layout, line_end, has_final_line_end):
    pools = [st.sampled_from(data.draw(st.sampled_from([*JSON_POOLS, *[TRICKY_VALUES] * 5]))) for _ in range(2)]
    lines = [layout % values for values in data.draw(st.lists(st.tuples(*pools), min_size=3, max_size=4))]
    file_lines = data.draw(st.sampled_from([[lines], [lines[:1], lines[1:]], [lines, [], lines]]))
    write_files(".jsonl", [line_end.join(part) + line_end * has_final_line_end for part in file_lines])
    load_both_ways(cli, 'Load the files "data/*.jsonl" as Rows with the file name in the column File', UNIFORM)


def test_uniform_lines_are_split_at_keys_only(monkeypatch):
    monkeypatch.delattr("ladle.io.json.reader.FlatColumn")  # Any other way fails.
    write_files(".jsonl", ['{"a": "x, ", "n": {"a": 1.50}}', '{"a": ", \\"n\\": {", "n": {"a": ["b c", 1]}}\r\n'])
    with use_load_thresholds(UNIFORM):
        result = run_recipe('Load "data/*.jsonl" as Rows with the file name in the column File')
    assert result.rows == [("x, ", "1.50", "0.jsonl"), (', "n": {', '["b c",1]', "1.jsonl")]


@pytest.mark.parametrize("last_line", [b'{"b": 2, "a": "y"}', b"", b'{"a": "\xff", "b": 2}', b'{"a": "y", "b": 02}'])
def test_late_line_of_other_layout_is_read_or_reported(cli, last_line):
    Path("rows.jsonl").write_bytes(b'{"a": "x", "b": 1}\n' * 6000 + last_line + b"\n")
    thresholds = replace(UNIFORM, min_streamed_json_bytes=0)
    outcome = load_both_ways(cli, "Load rows.jsonl", thresholds, last_sentence="Show the last 2 rows")
    assert ("line 6001" in outcome.err) == last_line.endswith(b"02}")


def flatten_record(record, prefix=""):
    for key, value in record.items():
        if isinstance(value, dict):
            yield from flatten_record(value, f"{prefix}{key}.")
        elif value not in (None, ""):
            yield prefix + key, value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


JSON_KEYS = st.sampled_from(["a", "b", "é", 'q"'])
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | st.text('a é"\\{}[],\n'),
    lambda values: st.lists(values, max_size=2) | st.dictionaries(JSON_KEYS, values),
    max_leaves=5,
)


@settings(max_examples=60)
@given(st.lists(st.dictionaries(JSON_KEYS, JSON_VALUES), min_size=2, max_size=6), st.booleans())
def test_flattened_values_match_json_module(records, is_array):
    records = [{"id": index, **record} for index, record in enumerate(records)]
    write_file("a.json", json.dumps(records, indent=1) if is_array else "\n".join(map(json.dumps, records)))
    with use_load_thresholds(BATCHED):
        result = run_recipe("Load a.json with all columns as text")
    rows = [{name: cell for name, cell in zip(result.columns, row, strict=True) if cell} for row in result.rows]
    assert rows == [dict(flatten_record(record)) for record in records]


def test_streamed_file_with_late_windows_1252_byte_is_read_once(cli):
    write_files(".jsonl", ['{"a": "x"}\n{"a": "y"}\n'] * 3)
    Path("data/1.jsonl").write_bytes('{"a": "z"}\n{"a": "Köln-Müngersdorf"}\n'.encode("cp1252"))
    load_both_ways(cli, 'Load the files "data/*.jsonl" as Rows')
    assert cli.show_data_rows() == ["x", "y", "z", "Köln-Müngersdorf", "x", "y"]


def test_empty_page_does_not_affect_types():
    write_files(".json", ['{"id": "p1", "orders": []}', '{"id": "p2", "orders": [{"id": 7}]}'])
    assert run_recipe('Load "data/*.json" as Rows').columns == {"id": [7]}


def test_parsed_and_scanned_files_of_one_header_keep_file_order(cli):
    rows = [[f"{index},{'x' * 5000 if index % 2 else 'y'}"] * 2 for index in range(12)]
    write_files(".csv", ["\n".join(["a,b", *file_rows]) for file_rows in rows])
    cli.run_steps('Load the files "data/*.csv" as Rows')
    assert cli.show_data_rows() == [row for file_rows in rows for row in file_rows]


def test_alternating_schemas_keep_file_order(cli):
    write_files(".json", [f'[{{"n": {index}, "{"ab"[index % 2]}": true}}]' for index in range(30)])
    cli.run_steps('Load the files "data/*.json" as Rows keeping all columns')
    assert cli.show_data_rows() == [f"{index},,true" if index % 2 else f"{index},true," for index in range(30)]


@pytest.mark.parametrize("content", [b'[{"n": 1', b'[{"n": "\\ud800"}]', b'[{"n": "\xff"}]'])
def test_invalid_json_file_among_valid_ones_is_named(cli, content):
    write_files(".json", ['[{"n": "a"}]'] * 3)
    Path("data/1.json").write_bytes(content)
    assert "1.json" in load_both_ways(cli, 'Load the files "data/*.json" as Rows').err


@pytest.mark.parametrize("name", ["data", "data/0.csv", "data2/0.csv", "link/0.csv", "link", "link/..", "data/alias"])
def test_path_helpers_agree_with_pathlib(working_directory, name):
    write_files(".csv", ["a\n"])
    Path("link").symlink_to("data")
    Path("data/alias").symlink_to("0.csv")
    path, directory = working_directory / name, working_directory / "data"
    assert create_path_resolver()(path) == str(path.resolve())
    expected = str(path.relative_to(directory)) if path.is_relative_to(directory) else None
    assert strip_directory(path, str(directory)) == expected


def build_sales_text(note, line_end="\n"):
    """Return a file that is too large to be parsed in Python, and small enough to be coalesced."""
    return line_end.join(["Item,Units,Note", *(f'item {number},3,"{note}"' for number in range(500)), ""])


@pytest.mark.parametrize("file_index", [0, 39])
def test_total_row_is_found_in_any_coalesced_file(file_index):
    texts = [build_sales_text("a")] * 40
    texts[file_index] += "Subtotal,1500,a\nitem x,1,a\nitem y,1,a\nitem z,1,a\n"
    write_files(".csv", texts)
    with pytest.raises(ladle.LadleError, match=f"^[^\n]*{file_index}.csv, line 502"):
        ladle.run('Load the files "data/*.csv" as Rows')


def test_coalesced_files_keep_quoted_newlines():
    notes = ["a, b", "c\nd", "e"]
    write_files(
        ".csv", [build_sales_text(note, line_end) for note, line_end in zip(notes, ["\r\n", "\n", "\n"], strict=True)]
    )
    ladle.run('Load the files "data/*.csv" as Rows with the file name in File\nSave as out.csv')
    expected = [(note, f"{index}.csv") for index, note in enumerate(notes) for _ in range(500)]
    assert pl.read_csv("out.csv").select("Note", "File").rows() == expected


def test_small_parquet_files_are_stacked_in_order():
    Path("data").mkdir()
    values = [[10 ** (index % 3) + index] * (6000 if index == 7 else 2) for index in range(20)]
    for index, numbers in enumerate(values):
        pl.DataFrame({"n": numbers}).write_parquet(f"data/{index}.parquet")
    ladle.run('Load the files "data/*.parquet" as Rows with the file name in File\nSave as out.csv')
    expected = [(number, f"{index}.parquet") for index, numbers in enumerate(values) for number in numbers]
    assert pl.read_csv("out.csv").rows() == expected


def write_report(index, last_lines):
    rows = "".join(f"ash,{index + 1}.50\n" for _ in range(index + 2))
    write_file(f"in/{index}.csv", f"Name,Amount\n{rows}{last_lines}")


def test_each_small_file_has_totals_of_its_own_rows():
    for index in range(6):
        total = f"Total,{(index + 1.5) * (index + 2):.2f}\n"
        write_report(index, ["", total, f"Name,Amount\n{total}"][index % 3])
    write_file("in/6.csv", "Name,Amount\nelm,1\noak,2\nTotal,111.50\nfir,4\n")  # The sum of the rows of all files.
    run = ladle.run('Load "in/*.csv" as A skipping total rows with the file name in File')
    assert run["A"].groupby("File").size().tolist() == [2, 3, 4, 5, 6, 7, 4]
    assert any("6.csv" in note and "is not the sum" in note for note in run.notes)


def test_first_of_several_small_files_with_a_total_is_reported():
    for index in range(5):
        write_report(index, f"Total,{(index + 1.5) * (index + 2):.2f}\n" if index > 1 else "")
    with pytest.raises(ladle.LadleError, match=r"2\.csv, line 6: .* the sum of 4 rows"):
        ladle.run('Load "in/*.csv" as A')


def test_duration_among_numbers_does_not_hide_a_total():
    write_file("a.csv", "Name,Amount\nash,1\nelm,2\noak,4\nTotal,7\nfir,1:30\n")
    with pytest.raises(ladle.LadleError, match="the sum of 3 rows"):
        ladle.run("Load a.csv")

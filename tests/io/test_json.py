"""Loading and saving JSON and JSON Lines."""

import datetime as dt
import gzip
import json
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pytest

import ladle
from ladle.errors import ErrorCode
from support.files import read_file, write_file
from support.recipes import capture_recipe_error, get_message, run_recipe


def load_json(text, suffix="json", clause=""):
    write_file(f"a.{suffix}", text)
    return run_recipe(f"Load a.{suffix} {clause}")


def test_nested_objects_become_columns_and_arrays_stay_text():
    result = load_json(
        '[{"id": 1, "at": {"city": "Oslo"}, "tags": ["a b", 1.50]}, {"id": 2, "at": null, "late": true}]'
    )
    assert result.columns == {
        "id": [1, 2],
        "at.city": ["Oslo", None],
        "tags": ['["a b",1.50]', None],
        "late": [None, True],
    }


def test_key_first_seen_in_later_batch_is_kept():
    result = load_json('{"a": 1}\n' * 25_000 + '{"a": 2, "b": {"c": "x"}}\n', "jsonl")
    assert (len(result.rows), result.rows[0], result.rows[-1]) == (25_001, (1, None), (2, "x"))


@pytest.mark.parametrize(
    ("cells", "values", "type_"),
    [
        (["9007199254740993", "1"], [9007199254740993, 1], "integer"),
        (["0.1234567890123456789", "1"], [Decimal("0.1234567890123456789"), 1], "decimal"),
        (["0.30000000000000004", "1e-9", "NaN"], [0.30000000000000004, 1e-9, None], "float"),
        (["1.5", "-Infinity"], [1.5, float("-inf")], "float"),
        (["1e400"], ["1e400"], "text"),
        (['"00501"', "10001"], ["00501", "10001"], "text"),
        (['"2020-01-31"', '""'], [dt.date(2020, 1, 31), None], "date"),
        (["1", '"x"', "true"], ["1", "x", "true"], "text"),
        (['"\\u00e9\\"\\n"', '"null"'], ['é"\n', "null"], "text"),
    ],
)
def test_values_load_losslessly(cells, values, type_):
    result = load_json("".join(f'{{"k": 0, "v": {cell}}}\n' for cell in cells), "jsonl")
    assert (result.columns["v"], result.types["v"]) == (values, type_)


def test_as_text_preserves_number_literals():
    assert load_json('[{"a": 1.50}, {"a": 1e3}]', clause="with a as text").columns == {"a": ["1.50", "1e3"]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("suffix", "compress"), [("json", bytes), ("json.gz", gzip.compress)])
def test_encoding_is_detected(encoding, suffix, compress):
    text = '[\r\n{"Straße": "Zoë Müller aus Köln, größer"}\r\n]'
    Path(f"a.{suffix}").write_bytes(compress(text.encode(encoding)))
    assert run_recipe(f"Load a.{suffix}").columns == {"Straße": ["Zoë Müller aus Köln, größer"]}


@pytest.mark.parametrize("orient", ["records", "columns", "split", "table"])
def test_pandas_orientations_load(orient):
    columns = {"n": [1, 2], "t": ["x", None]}
    text = pd.DataFrame(columns).to_json(orient=orient, **{"index": False} if orient == "table" else {})
    assert load_json(text).columns == columns


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ('{"count": 2, "results": [{"a": 1}, {"a": 2}]}', {"a": [1, 2]}),
        ('{"a": [1, 2], "b": ["x", "y"]}', {"a": [1, 2], "b": ["x", "y"]}),
        ('{"a": {"0": 1, "5": 2}}', {"index": [0, 5], "a": [1, 2]}),
        ('[["a", "b"], [1, "x"], [2]]', {"a": [1, 2], "b": ["x", None]}),
        ("[[1, 2], [3, 4]]", {"Column1": [1, 3], "Column2": [2, 4]}),
        ('[{"a": 1}]\n[{"a": 2}]', {"a": [1, 2]}),
        ('{"id": 1, "tags": ["x"]}', {"id": [1], "tags": ['["x"]']}),
        ("[1, 2]", {"Column1": [1, 2]}),
        ('[{"a.b": 1, "a": {"b": 2}, "q\\"": 3}]', {"a.b": [1], "a.b_1": [2], 'q"': [3]}),
    ],
)
def test_orientation_is_detected(text, columns):
    assert load_json(text).columns == columns


@pytest.mark.parametrize(
    ("text", "code", "message"),
    [
        ("", ErrorCode.EMPTY_FILE, "is empty"),
        ("[]", ErrorCode.EMPTY_FILE, "is empty"),
        ('{"data": [], "count": 0}', ErrorCode.EMPTY_FILE, "is empty"),
        ('[\n{"a": 1},\n]', ErrorCode.MALFORMED_FILE, "line 3: this is not JSON (trailing comma"),
        ('{"a": 1}\n{"a": ', ErrorCode.MALFORMED_FILE, "line 2: this is not JSON (it ends in the middle"),
        ('{"a": [{"x": 1}], "b": [{"y": 2}]}', ErrorCode.AMBIGUOUS_INPUT, "more than one table: a and b"),
        ("[" + '{"a":' * 500 + "1" + "}" * 500 + "]", ErrorCode.LIMIT_EXCEEDED, "nested too deeply"),
        ("\x00\x01\x02\x03" * 50, ErrorCode.UNSUPPORTED, "is not text"),
    ],
    ids=lambda value: ascii(str(value)[:20]),
)
def test_invalid_file_is_rejected(text, code, message):
    write_file("a.json", text)
    error = capture_recipe_error("Load a.json")
    assert error.code is code
    assert message in get_message(error)


def test_inapplicable_layout_clause_is_rejected():
    write_file("a.json", '[{"a": 1}, {"a": 2}]')
    assert "does not apply to a.json" in get_message(capture_recipe_error("Load a.json skipping the last 1 row"))


def test_saved_json_preserves_all_digits():
    write_file("a.csv", 'id,price,day,"no""te"\n123456789012345678901,1.50,2020-01-31,"é\n\\"\n2,2.00,,\n')
    ladle.run("Load a.csv\nSave as a.json\nSave as a.jsonl\nKeep the rows where id < 0\nSave as none.json")
    expected = [
        {"id": 123456789012345678901, "price": "1.50", "day": "2020-01-31", 'no"te': "é\n\\"},
        {"id": 2, "price": "2.00", "day": None, 'no"te': None},
    ]
    assert json.loads(read_file("a.json"), parse_float=str) == expected
    assert [json.loads(line, parse_float=str) for line in read_file("a.jsonl").splitlines()] == expected
    assert json.loads(read_file("none.json")) == []


def test_csv_spectrum_files_match_json_module(public_data):
    paths = sorted((public_data / "csv-spectrum" / "json").glob("*.json"))
    assert len(paths) == 11
    for path in paths:
        expected = [tuple(cell or None for cell in row.values()) for row in json.loads(path.read_bytes())]
        assert run_recipe(f'Load "{path}" with all columns as text').rows == expected


def test_csvkit_files_load(public_data):
    flat, nested, lines = (
        run_recipe(f'Load "{public_data}/csvkit/testjson{suffix}.json"') for suffix in ("", "_nested", "_multiline")
    )
    assert list(flat.types.values()) == ["text", "decimal", "datetime", "boolean", "time", "date", "integer"]
    assert nested.columns["nested.nested.integer"] == flat.columns["integer"][:2] == [40, 63]
    assert lines.columns == {"a": [2, None], "b": [3, 2], "d": [None, 4]}


def test_sheet_clause_selects_nested_array():
    write_file("a.json", '{"orders": [{"x": 1}], "people": {"new": [{"y": 2}], "old": []}}')
    assert run_recipe("Load the sheet [people.new] of a.json").columns == {"y": [2]}
    assert "The arrays are orders" in get_message(capture_recipe_error("Load the sheet staff of a.json"))


def test_pattern_skips_empty_api_pages():
    write_file("1.json", '{"results": [{"id": 7}], "count": 1}')
    write_file("2.json", '{"results": [], "count": 0}')
    write_file("3.json", "[]")
    assert ladle.run("Load *.json as Pages")["Pages"].to_dict("records") == [{"id": 7}]


def test_page_with_empty_array_at_shared_record_path_is_skipped():
    write_file("1.json", '{"request": "a1", "body": {"orders": [{"id": 7}]}}')
    write_file("2.json", '{"request": "a2", "body": {"orders": []}}')
    assert ladle.run("Load *.json as Pages")["Pages"].to_dict("records") == [{"id": 7}]


@pytest.mark.parametrize("key", ["tags", "items", "data", "value"])
def test_record_with_empty_array_loads_as_row(key):
    write_file("1.json", f'{{"id": 1, "total": 5, "{key}": ["x"]}}')
    write_file("2.json", f'{{"id": 2, "total": 0, "{key}": []}}')
    rows = [{"id": 1, "total": 5, key: '["x"]'}, {"id": 2, "total": 0, key: "[]"}]
    assert ladle.run("Load *.json as All")["All"].to_dict("records") == rows
    assert ladle.run("Load 2.json as One")["One"].to_dict("records") == rows[1:]

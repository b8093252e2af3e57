"""The file input and output of every engine."""

import csv
import io
from codecs import BOM_UTF8
from random import Random

import duckdb
import polars as pl
import pyarrow.parquet as pq
import pytest

from ladle.engines.base import MalformedCsvError
from ladle.engines.dtypes import to_polars_schema
from ladle.engines.table_sources import ParquetFiles, get_frame
from ladle.plan import types
from ladle.plan.operators import CsvScan, MaterializedTable, Slice, select_columns
from support.engine_samples import VALUES, execute_plan, generate_table, make_sample_table
from support.files import write_file

CELLS = ["", "plain", "a;b", 'say "hi"', "two\nlines", '"\n"\n', "\ufeffmark", "ü" * 40, "\n" * 800]


def encode_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode()


@pytest.mark.parametrize("line_terminator", ["\n", "\r\n"])
@pytest.mark.parametrize("preamble", [b"", BOM_UTF8, b'A 3" title\nx;y;z\n'])
def test_scan_handles_line_breaks_in_quotes(engine, working_directory, line_terminator, preamble):
    random = Random(0)
    rows = [["1", "2", "3"], *(random.choices(CELLS, weights=[20] * 8 + [1], k=3) for _ in range(100))]
    content = encode_csv(rows, delimiter=";", lineterminator=line_terminator).removesuffix(line_terminator.encode())
    path = write_file(working_directory / "[a]*: b%20.csv", preamble + content)
    scan = CsvScan(path, ("x", "y", "z"), ";", preamble.count(b"\n"))
    assert execute_plan(engine, scan) == [tuple(cell or None for cell in row) for row in rows]


@pytest.mark.parametrize("names", [("x",), ("x", "y")])
def test_scan_gives_nulls_for_empty_lines_and_short_rows(engine, working_directory, names):
    path = write_file(working_directory / "a.csv", ",".join(names) + "\n" + "\n" * 900 + "short\n" * 300)
    padding = (None,) * (len(names) - 1)
    expected = [names, *[(None, *padding)] * 900, *[("short", *padding)] * 300]
    assert execute_plan(engine, CsvScan(path, names, ",", 0)) == expected


@pytest.mark.parametrize(("row", "has_quotes"), [(b'a,""', True), (b"a,", True), (b"a,", False)])
def test_scan_reads_empty_string_as_null(engine, working_directory, row, has_quotes):
    path = write_file(working_directory / "a.csv", row + b"\n")
    assert execute_plan(engine, CsvScan(path, ("x", "y"), ",", 0, has_quotes)) == [("a", None)]


def test_scan_without_quoting_reads_quotes_as_text(engine, working_directory):
    rows = [(f'"{index}', '3" wide' if index % 3 else "x") for index in range(200)]
    path = working_directory / "a.csv"
    path.write_text("".join(f"{first},{second}\n" for first, second in rows))
    assert execute_plan(engine, CsvScan(path, ("x", "y"), ",", 0, has_quotes=False)) == rows


def test_scan_of_header_only_file_gives_no_rows(engine, working_directory):
    path = write_file(working_directory / "a.csv", "x,y\n")
    assert execute_plan(engine, CsvScan(path, ("x", "y"), ",", 1)) == []


@pytest.mark.parametrize("malformed_row", [b"1,2,3\n", b"1,\xff\n"])
def test_scan_rejects_malformed_row_late_in_file(engine, working_directory, malformed_row):
    path = write_file(working_directory / "a.csv", b"1,2\n" * 400 + malformed_row + b"1,2\n" * 10)
    with pytest.raises(MalformedCsvError):
        engine.materialize(CsvScan(path, ("x", "y"), ",", 0))


@pytest.mark.parametrize("row_count", [0, 1, 60])
def test_written_parquet_is_one_standard_file(engine, working_directory, row_count):
    source, rows = generate_table(row_count, **VALUES)
    path = working_directory / "stored"
    engine.write_parquet(source, path)
    assert dict(pl.read_parquet_schema(path)) == to_polars_schema(source.schema)
    assert pl.read_parquet(path).rows() == pl.from_arrow(pq.read_table(path)).rows() == rows
    stored_table = MaterializedTable(source.schema, row_count, ParquetFiles((path,)))
    assert execute_plan(engine, Slice(stored_table, 0, 50)) == rows[:50]


def test_exported_parquet_has_footer_metadata_and_correct_statistics(engine, working_directory):
    source, rows = generate_table(100, **{name: VALUES[name] for name in ("text", "decimal", "float")})
    engine.export_parquet(source, working_directory / "a.parquet", {"note": "ours"})
    footer = pq.read_metadata(working_directory / "a.parquet")
    assert (footer.metadata[b"note"], footer.row_group(0).column(0).compression) == (b"ours", "SNAPPY")
    for index, name in enumerate(source.schema):
        for value in {row[index] for row in rows[:20]} - {None}:
            matches = duckdb.execute(f"""SELECT * FROM 'a.parquet' WHERE "{name}" = ?""", [value]).fetchall()
            assert matches == [row for row in rows if row[index] == value]


def test_lazy_frame_is_aggregated_and_materialized(engine, working_directory):
    pl.DataFrame({"n": range(400)}, {"n": pl.Int16}).write_parquet(working_directory / "a.parquet")
    source = pl.scan_parquet(working_directory / "a.parquet").cast(pl.Int64)
    aggregates = engine.aggregate_lazy_frame(source, [pl.len(), pl.max("n")])
    assert (aggregates["len"].sum(), aggregates["n"].max()) == (400, 399)
    assert execute_plan(engine, engine.materialize_lazy_frame(source, {"n": types.COUNT}, 400)) == [
        (n,) for n in range(400)
    ]


def test_materialized_table_survives_deletion_of_its_input(engine, working_directory):
    source, rows = generate_table(200)
    path = working_directory / "a.parquet"
    get_frame(source).write_parquet(path)
    result = engine.materialize(select_columns(MaterializedTable(source.schema, 200, ParquetFiles((path,))), ["id"]))
    path.unlink()
    assert engine.collect(result).rows() == rows


@pytest.mark.parametrize("row_count", [0, 150])
def test_written_csv_has_one_header_and_minimal_quoting(engine, working_directory, row_count):
    source, rows = generate_table(row_count, **{"two\nlines": (types.TEXT, CELLS[1:-1]), "day": VALUES["date"]})
    engine.write_csv(source, working_directory / "out", ";")
    expected = encode_csv([source.schema, *rows], delimiter=";", lineterminator="\n")
    assert (working_directory / "out").read_bytes() == expected


def test_iter_batches_yields_all_rows_in_order(engine):
    rows = [(number,) for number in range(500)]
    assert [
        row for batch in engine.iter_batches(make_sample_table({"n": types.COUNT}, rows)) for row in batch.rows()
    ] == rows

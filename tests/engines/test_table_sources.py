"""The `TableSource` contract, CSV-backed tables, and the translation of Polars errors."""

from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from msgspec.structs import replace

from ladle.engines import start_engine
from ladle.engines.base import MalformedCsvError
from ladle.engines.csv_tables import PrefetchHint, open_csv_table, open_stored_table, set_prefetch_hint
from ladle.engines.table_sources import ParquetFiles
from ladle.plan import types
from ladle.plan.aggregates import ROW_COUNT
from ladle.plan.cell_format import CellFormat
from ladle.plan.csv_table import CsvDialect, CsvPart, CsvTable
from ladle.plan.expressions import Column, Op, make_number, make_predicate
from ladle.plan.operators import Aggregate, CsvScan, Filter, MaterializedTable, Project, SourceScan, select_columns
from support.engine_samples import execute_plan, generate_table
from support.files import write_file

SCHEMA = {"Id": types.COUNT, "Name": types.TEXT}
DIALECT = CsvDialect(",", 1, "none", (CellFormat(missing_markers=("NA",)), CellFormat(has_safe_prefix=True)))
ROWS = [(1, "a"), (None, "b")]


@pytest.fixture
def polars_engine(tmp_path_factory):
    with closing(start_engine("polars", tmp_path_factory.mktemp("polars"), 10**9)) as engine:
        yield engine


@pytest.fixture
def csv_table():
    write_file("a.csv", "Id,Name\n1,a\nNA,b\n")
    return CsvTable((Path("a.csv").absolute(),), DIALECT, SCHEMA, len(ROWS))


def test_every_engine_opens_a_stored_csv_file(engine, csv_table):
    assert execute_plan(engine, open_stored_table(engine, csv_table.paths, SCHEMA, len(ROWS), DIALECT)) == ROWS


def test_every_engine_opens_several_csv_files_with_labels(engine, csv_table):
    write_file("b.csv", "Title\nId,Name\n3,c")
    dialect = replace(DIALECT, parts=(CsvPart(1, 2, ("first",)), CsvPart(2, 1, (None,))))
    paths, schema = [*csv_table.paths, Path("b.csv").absolute()], SCHEMA | {"File": types.TEXT}
    table = open_stored_table(engine, paths, schema, 3, dialect)
    assert execute_plan(engine, table) == [(1, "a", "first"), (None, "b", "first"), (3, "c", None)]


def test_csv_source_follows_its_moved_file(polars_engine, csv_table):
    table = open_csv_table(polars_engine, csv_table)
    table.source.csv_table.paths = (Path("a.csv").rename("moved.csv"),)
    assert execute_plan(polars_engine, table) == ROWS


def test_table_derived_from_csv_source_has_no_csv_table(polars_engine, csv_table):
    source = polars_engine.materialize(select_columns(open_csv_table(polars_engine, csv_table), ["Id"])).source
    assert source.csv_table is None


def test_csv_source_reports_cell_count_and_safe_prefixes(polars_engine, csv_table):
    source = open_csv_table(polars_engine, csv_table).source
    assert (source.csv_cell_count, source.has_safe_prefix("Id"), source.has_safe_prefix("Name")) == (4, False, True)


def test_hinted_column_is_cached_by_the_first_read(polars_engine):
    row_count = 25_000  # Enough for projection pushdown, without which every column is read.
    write_file("a.csv", "Id,Name\n" + "1,a\n" * row_count)
    table = open_csv_table(polars_engine, CsvTable((Path("a.csv"),), DIALECT, SCHEMA, row_count))
    set_prefetch_hint(polars_engine, PrefetchHint(frozenset({"name"})))
    polars_engine.collect(select_columns(table, ["Id"]))
    Path("a.csv").unlink()
    assert polars_engine.collect(select_columns(table, ["Name"])).rows() == [("a",)] * row_count


def test_only_hinted_columns_are_cached_if_all_would_not_fit(tmp_path):
    row_count, names = 25_000, [f"c{index}" for index in range(20)]
    write_file("a.csv", ",".join(names) + "\n" + (",".join(map(str, range(20))) + "\n") * row_count)
    dialect = CsvDialect(",", 1, "none", (CellFormat(),) * len(names))
    with closing(start_engine("polars", tmp_path, 16 * 10**6)) as engine:
        table = open_csv_table(
            engine, CsvTable((Path("a.csv"),), dialect, dict.fromkeys(names, types.COUNT), row_count)
        )
        assert engine.collect(select_columns(table, ["c1"])).rows() == [(1,)] * row_count
        assert engine.collect(select_columns(table, ["c1", "c2"])).rows() == [(1, 2)] * row_count
        Path("a.csv").unlink()
        assert engine.collect(select_columns(table, ["c1"])).rows() == [(1,)] * row_count
        with pytest.raises(FileNotFoundError):
            engine.collect(select_columns(table, ["c2"]))


def test_source_scan_reads_a_source_without_a_row_count(polars_engine):
    table, rows = generate_table(20, n=(types.COUNT, range(4)))
    assert execute_plan(polars_engine, SourceScan(table.schema, table.source)) == rows


def test_rows_without_columns_are_counted(engine):
    filtered = Filter(generate_table(2000)[0], make_predicate(Op.LESS, Column("id", types.COUNT), make_number(1500)))
    assert execute_plan(engine, Aggregate(Project(filtered, {}), (), {"rows": ROW_COUNT})) == [(1500,)]


def test_polars_error_is_malformed_csv_only_for_a_csv_scan(polars_engine):
    write_file("a.csv", "1,2\n1,2,3\n")
    with pytest.raises(MalformedCsvError):
        polars_engine.collect(CsvScan(Path("a.csv"), ("a", "b"), ",", 0))

    pl.DataFrame({"Id": [1]}).write_parquet("a.parquet")
    table = MaterializedTable({"schema": types.COUNT}, 1, ParquetFiles((Path("a.parquet"),)))
    with pytest.raises(pl.exceptions.ColumnNotFoundError, match="schema"):
        polars_engine.collect(table)

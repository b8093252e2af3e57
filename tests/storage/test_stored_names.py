"""The field names that workspaces, logs and saved Parquet files store.

msgspec omits defaults and ignores unknown keys, so a renamed field would read back as its default with no error.
To rename an attribute, keep its stored name with `field(name=...)`.
"""

import json
import shutil
import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from ladle.plan.cell_format import CellFormat
from ladle.plan.csv_table import CsvDialect
from ladle.plan.types import DataType, NumberFormat, TypeKind
from ladle.storage import records, yaml_log
from ladle_grammar.ast import ReadOptions

SAMPLE = Path(__file__).with_name("formats") / "1"
STORED_NAMES = {
    records.StepRecord: "sentence folder origin unpinned reads made used renamed variable variables_read sources "
    "absolute loaded left_out loads_own_output saved notes",
    records.Result: "schema rows release derivation notes found fingerprint text_form",
    records.Version: "name number key run",
    records.Variable: "name type value",
    records.Derivation: "sentence inputs variables",
    records.FileRecord: "path hash",
    records.SaveRecord: "files notes",
    records.RunPosition: "run steps",
    records.UndoLinks: "steps undo redo undo_is_edit",
    records.Preview: "sentence folder point",
    CsvDialect: "separator skip_lines quotes notations",
    CellFormat: "missing format around groups point has_odd_signs is_as_saved starts_plainly",
    DataType: "kind digits scale currency zoned style",
    NumberFormat: "places prefix suffix group point negative",
    ReadOptions: "separator encoding header skip_rows skip_last_rows stop_before cells date_order decimal_mark "
    "column_types all_text missing_marks keep_empty_rows",
    yaml_log.Log: "format ladle steps",
    yaml_log.LoggedStep: "step sentence reads makes found loaded saved notes recipe left_out",
    yaml_log.LoggedVersion: "dataset version rows run columns fingerprint",
    yaml_log.LoggedFile: "file fingerprint",
}
RECORD_QUERIES = {
    records.StepRecord: "SELECT record FROM steps",
    records.Result: "SELECT record FROM results",
    records.UndoLinks: "SELECT lineage FROM runs",
    records.SaveRecord: "SELECT record FROM saves",
    records.Preview: "SELECT record FROM preview",
}


@pytest.fixture
def sample_records():
    """Each record of the format 1 sample, as its type and its JSON value."""
    with closing(sqlite3.connect(shutil.copy(SAMPLE / "workspace" / "catalog.sqlite", "."))) as catalog:
        return [
            (record_type, json.loads(envelope)["record"])
            for record_type, query in RECORD_QUERIES.items()
            for (envelope,) in catalog.execute(query)
        ]


def collect_set_fields(value, names_by_type):
    """Add the stored name of each field of `value`, at any depth, that differs from its default."""
    if isinstance(value, msgspec.Struct):
        names_by_type[type(value)].update(msgspec.to_builtins(value))
        value = msgspec.structs.astuple(value)
    if isinstance(value, dict):
        value = tuple(value.values())
    if isinstance(value, tuple | list):
        for item in value:
            collect_set_fields(item, names_by_type)


@pytest.mark.parametrize("struct", STORED_NAMES, ids=lambda struct: struct.__name__)
def test_stored_field_names_are_unchanged(struct):
    assert set(STORED_NAMES[struct].split()) <= set(struct.__struct_encode_fields__)


def test_stored_type_names_are_unchanged():
    expected = "no type,text,integer,decimal,float,money,percent,boolean,date,datetime,time"
    assert ",".join(TypeKind) == expected
    assert str(DataType(TypeKind.MONEY, currency="$")) == "money ($)"
    assert str(msgspec.json.decode('{"kind": "datetime", "zoned": true}', type=DataType)) == "datetime with a zone"


def test_saved_parquet_file_keeps_its_types(cli):
    cli.run_steps(
        f'Load "{SAMPLE / "types.parquet"}" as Saved',
        f'Load "{SAMPLE / "types.csv"}" as Original',
        "Sort by Id descending",
    )
    assert cli.show_csv("Saved") == cli.show_csv("Original")


def test_sample_records_decode_without_loss(sample_records):
    for record_type, stored in sample_records:
        assert json.loads(msgspec.json.encode(msgspec.convert(stored, record_type))) == stored


def test_sample_sets_every_stored_field(sample_records):
    names_by_type = defaultdict(set)
    collect_set_fields([msgspec.convert(stored, record_type) for record_type, stored in sample_records], names_by_type)
    collect_set_fields([yaml_log.read_log(path) for path in SAMPLE.glob("[lf]*.yaml")], names_by_type)
    assert names_by_type == {struct: set(names.split()) for struct, names in STORED_NAMES.items()}

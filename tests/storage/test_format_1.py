"""A workspace and logs of format 1, written by the release that introduced it. Never regenerate this sample."""

import shutil
from pathlib import Path

import pytest
import yaml

from support.files import list_stored_files, read_data_rows

SAMPLE = Path(__file__).with_name("formats") / "1"
VERSIONS = yaml.safe_load((SAMPLE / "versions.yaml").read_text("utf-8"))
TOTALS = ["Süd,2469.5,4", "West,20,2"]


@pytest.fixture(autouse=True)
def sample(working_directory):
    shutil.copytree(SAMPLE, working_directory, dirs_exist_ok=True)
    Path("workspace").rename(".ladle")


def test_every_type_reads_back(cli):
    assert cli.show_csv("Types, version 1 from run 1").splitlines()[1:] == [
        '1,"Größe, XL",007,12345678901234567890123,1.50,1.5e-7,"$1,200.50",12.5%,true,2020-01-31,'
        "2020-01-31 17:00:00.25,2020-01-31 16:00:00+00:00,09:30:00,",
        "2,NA,010,-5,2.25,2.5e+20,($45.00),50.0%,false,2020-02-29,"
        "2020-02-29 00:00:00,2020-06-30 23:30:00+00:00,17:45:10,",
        "3,,,,,,,,,,,,,",
    ]


def test_csv_backed_table_reads_back(cli):
    assert Path("notations.csv").read_bytes() in map(Path.read_bytes, list_stored_files())
    assert cli.show_csv("Notations from run 1").splitlines()[1:] == [
        '1,Größe; XL,1.5,"1.200,50 €","12,5%",true,2020-01-31,2020-01-31 17:00:00,2020-01-31 16:00:00+00:00,09:30:00,',
        ',NA,-2.25,"(45,00 €)","-50,0%",false,2020-02-29,2068-02-29 00:00:00,2020-06-30 23:30:00+00:00,17:45:10,',
        "3,,,,,,,,,,",
    ]


def test_every_version_reads_back_before_and_after_clean(cli):
    for command in ("verify", "clean"):
        cli(command)
        assert {reference: cli.show_csv(reference).splitlines() for reference in VERSIONS} == VERSIONS


@pytest.mark.parametrize("source", [("1",), ("log.yaml", "--workspace", "new")], ids=["run", "log"])
def test_it_replays_as_logged(cli, source):
    assert "24 steps" in (output := cli("replay", *source).err)
    assert "all as logged" in output
    assert read_data_rows("totals_may.csv") == TOTALS


def test_undo_redo_and_restore_still_work(cli):
    cli.run_steps("Redo")
    assert cli.show_csv().splitlines()[1].endswith(",($90.00)")
    cli.run_steps("Undo", "Undo")
    assert [row[0] for row in cli.show_csv().splitlines()[1:]] == ["3", "2"]
    cli("restore", "totals_may.csv")
    assert Path("totals_may.csv").read_text() == "typed by hand\n"


def test_source_rows_have_the_file_and_only_the_lines_that_are_certain(cli):
    def fetch_source_row(cell):
        cli.run_steps(f"Explain {cell} and save it as trace.csv")
        return Path("trace.csv").read_text("utf-8").splitlines()[1]

    header = cli.show_csv("Notations from run 1").partition(",")[0]
    line_number = int(fetch_source_row(f"[{header}] of Notations, version 1 from run 1 in row 3").split(",")[1])
    assert Path("notations.csv").read_text("utf-8").splitlines()[line_number - 1].startswith("3;")
    header = cli.show_csv("Types, version 1 from run 1").partition(",")[0]
    assert fetch_source_row(f"[{header}] of Types, version 1 from run 1 in row 3").startswith("types.csv,,3,")

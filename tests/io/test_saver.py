"""`Save` to files: formats, formula escaping, partitioned output and failures."""

import csv
import gzip
import os
import re
import resource
import signal
from pathlib import Path

import pytest

import ladle
from ladle.cli.main import run_command
from ladle.errors import ErrorCode
from support.files import read_file, read_user_files, write_file
from support.recipes import capture_recipe_error, get_message


def write_column(values):
    with open("a.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("Row", "Value"), *enumerate(values)])


def read_column(name):
    with open(name, newline="", encoding="utf-8") as file:
        return [value for _, value in csv.reader(file)][1:]


def test_csv_is_utf8_with_minimal_quoting():
    write_file("a.csv", '"a";"b"\r\n"é";"x,y"\r\n"say ""hi""";""\r\n')
    ladle.run('Load a.csv\nSave as new/folder/b.csv\nSave as b.tsv.gz\nSave as b.dat separated by "|"')
    assert read_file("new/folder/b.csv") == 'a,b\né,"x,y"\n"say ""hi""",\n'
    assert gzip.decompress(Path("b.tsv.gz").read_bytes()).decode() == 'a\tb\né\tx,y\n"say ""hi"""\t\n'
    assert read_file("b.dat").startswith("a|b\né|x,y\n")


def test_tilde_expands_in_path_but_not_in_key_value(working_directory, monkeypatch):
    monkeypatch.setenv("HOME", str(working_directory / "home"))
    write_column(["~"])
    ladle.run('Load a.csv\nSave as "~/b.csv"\nSave as "~nobody here.csv"\nSave as "{Value}/c.csv" for each Value')
    assert {"home/b.csv", "~nobody here.csv", "~/c.csv"} <= read_user_files().keys()


def test_formulas_are_escaped_and_ordinary_text_is_not():
    formulas = ["=1+1", " =A1", "\t=1", "@SUM(A1)", "+cmd|' /C calc'!A0", "-2+3+cmd|x!A0", "-A1", '+HYPERLINK("x")']
    ordinary = ["+44 20 7946", "+1 (555) 123-4567", "-5 kg", "@name", "-", "- item", "a=b", "-10%", "+/-"]
    write_column(formulas + ordinary)
    run = ladle.run("Load a.csv\nSave as guarded.csv\nSave as raw.csv with formulas unguarded")
    assert read_column("guarded.csv") == [f"'{formula}" for formula in formulas] + ordinary
    assert read_column("raw.csv") == formulas + ordinary
    assert "\n".join(run.notes).count("Put a ' before 8 values") == 1


def test_formulas_are_escaped_in_headers_and_partitions():
    write_file("a.csv", "k,=A1\nx,=1+1\ny,ok\n")
    ladle.run('Load a.csv\nSave as "{k}.csv" for each k')
    assert (read_file("x.csv"), read_file("y.csv")) == ("k,'=A1\nx,'=1+1\n", "k,'=A1\ny,ok\n")


def test_partitioned_output_preserves_row_order():
    write_file("a.csv", "Region,Year,n\nWest,2020,1\nEast,2020,2\nWest,2020,0\n")
    ladle.run('Load a.csv\nSave as "out/{Year}/{Region}.csv" for each Region and Year')
    assert read_file("out/2020/West.csv") == "Region,Year,n\nWest,2020,1\nWest,2020,0\n"
    assert read_file("out/2020/East.csv") == "Region,Year,n\nEast,2020,2\n"


@pytest.mark.parametrize("path", ["out/{Value}.csv", "out/{Value}/x.csv"])
def test_key_values_cause_no_path_traversal_or_collision(working_directory, path):
    values = [
        "..",
        "../up",
        f"{working_directory}/x",
        "a/b",
        "a_b",
        "A_B",
        "",
        "missing",
        "CON",
        ".git",
        "x" * 300,
        "x" * 301,
    ]
    write_column(values)
    ladle.run(f'Load a.csv\nSave as "{path}" for each Value')
    saved = [name for name in read_user_files() if name.endswith(".csv") and name != "a.csv"]
    assert all(name.startswith("out/") and name.count("/") == path.count("/") and "/." not in name for name in saved)
    assert len({name.lower() for name in saved}) == len(values)
    assert sorted(value for name in saved for value in read_column(name)) == sorted(values)


@pytest.mark.parametrize(
    ("step", "code", "message"),
    [
        ("Save as out", ErrorCode.UNSUPPORTED, "does not say which format"),
        ("Save as out.xls", ErrorCode.UNSUPPORTED, "end the name in .xlsx"),
        ("Save as out.db", ErrorCode.UNSUPPORTED, "Save to the table"),
        ("Save as s3://bucket/out.csv", ErrorCode.UNSUPPORTED, "not to web addresses"),
        ('Save as "{Value}.csv"', ErrorCode.INVALID_PATH, "add: for each Value"),
        ("Save as out.csv for each Value", ErrorCode.INVALID_PATH, '"out_{Value}.csv"'),
        ("Save as out.csv with a sheet for each Value", ErrorCode.INVALID_ARGUMENT, "has no sheets"),
        ('Save as out.json separated by ";"', ErrorCode.INVALID_ARGUMENT, "has no separator"),
        ("Load a.csv as b\nSave a and b as out.csv", ErrorCode.INVALID_ARGUMENT, "holds one dataset"),
        ("Save as folder.csv", ErrorCode.INVALID_PATH, "is a folder"),
        ("Save as a.csv/out.csv", ErrorCode.INVALID_PATH, "is a file, not a folder"),
        ("Save as ./a.csv", ErrorCode.OUTPUT_CONFLICT, "does not overwrite"),
        ("Save as soft.csv", ErrorCode.OUTPUT_CONFLICT, "does not overwrite"),
        ("Save as hard.csv", ErrorCode.OUTPUT_CONFLICT, "does not overwrite"),
        ('Save as "{Value}.csv" for each Value', ErrorCode.OUTPUT_CONFLICT, "does not overwrite"),
        ("Save as old.csv\nSave as new/b.xlsx\nCheck that Row > 5", ErrorCode.CHECK_FAILED, "check failed"),
    ],
)
def test_rejected_save_writes_nothing(step, code, message):
    write_column(["x", "a"])
    write_file("old.csv", "precious")
    os.mkdir("folder.csv")
    os.symlink("a.csv", "soft.csv")
    os.link("a.csv", "hard.csv")
    error = capture_recipe_error(f"Load a.csv\n{step}")
    assert error.code is code
    assert message in get_message(error)


def test_overwritten_file_is_backed_up_unless_ladle_wrote_it(capfd):
    write_column(["x", "y"])
    write_file("out.csv", "precious")
    assert run_command(["do", "Load a.csv", "Save as out.csv"]) == 0
    assert read_file(re.search(r"kept as (\S+)\.\s", capfd.readouterr().err)[1]) == "precious"
    assert run_command(["do", "Keep the first 1 row", "Save as out.csv"]) == 0
    assert "kept" not in capfd.readouterr().err
    assert read_column("out.csv") == ["x"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_read_only_directory_is_rejected():
    write_column(["x"])
    os.mkdir("closed", 0o555)
    assert capture_recipe_error("Load a.csv\nSave as closed/out.csv").code is ErrorCode.PERMISSION_DENIED
    assert (
        capture_recipe_error("Load a.csv\nSave to the table t in the database closed/out.db").code
        is ErrorCode.PERMISSION_DENIED
    )


@pytest.mark.parametrize(
    "target",
    [
        *(f"as out.{suffix}" for suffix in ("csv", "csv.gz", "json", "jsonl", "parquet", "xlsx")),
        "to the table t in the database out.db",
    ],
)
def test_full_disk_is_reported_and_preserves_existing_file(command, target):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    write_column(os.urandom(20).hex() for _ in range(40_000))
    write_file(target.split()[-1], "" if target.endswith(".db") else "precious")
    assert run_command(["do", "Load a.csv"]) == 0
    before = read_user_files()
    stderr = command("do", f"Save {target}", status=1, preexec_fn=limit_file_size).stderr
    assert re.search("no space|disk", stderr)
    assert "panic" not in stderr
    assert read_user_files() == before

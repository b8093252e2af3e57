"""`ladle.run` and the `Run` that it returns."""

import datetime as dt
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ladle
from ladle.errors import ErrorCode
from support.files import write_file

A = pd.DataFrame({"k": ["x", "y"], "v": [1, 2]})


def test_run_is_callable_after_importing_cli():
    code = "import ladle.cli.main, ladle; ladle.run('Set x to 1'); print(ladle.run('Set x to 2').number)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "2\n"


def test_run_is_mapping_that_accepts_references(capsys):
    run = ladle.run(
        """
        Concatenate A and A as Both
        Drop duplicates
        """,
        {"A": A},
    )
    assert list(run) == ["A", "Both"]
    assert (len(run["Both"]), len(run["both, version 1"]), len(run.current)) == (2, 4, 2)
    assert run.sentences[-1] == "Drop duplicates"
    assert run.get("Neither") is None
    with pytest.raises(ladle.LadleError, match="Did you mean Both"):
        run["Bot"]
    assert capsys.readouterr() == ("", "")


def test_recipe_path_resolves_files_from_its_directory(working_directory):
    write_file("job/a.csv", "v\n1\n")
    write_file("job/r.recipe", "Load a.csv\n")
    assert ladle.run(Path("job/r.recipe"), workspace="elsewhere")["a"]["v"].tolist() == [1]
    assert not (working_directory / ".ladle").exists()
    with pytest.raises(ladle.LadleError, match=r"Path\('job/r.recipe'\)"):
        ladle.run("job/r.recipe")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("03", "03"),
        ('a "b"', 'a "b"'),
        (True, True),
        (np.int64(-3), -3),
        (0.1, Decimal("0.1")),
        (np.float32(0.5), Decimal("0.5")),
        (1e-7, 1e-7),
        (Decimal("1E+3"), 1000),
        (dt.date(2020, 1, 2), dt.date(2020, 1, 2)),
        (pd.Timestamp("2020-01-02 03:04"), dt.datetime(2020, 1, 2, 3, 4)),
        (np.datetime64("2020-01-02T03:04", "ns"), dt.datetime(2020, 1, 2, 3, 4)),
        (None, None),
        (pd.NA, None),
        (pd.NaT, None),
    ],
)
def test_variables_keep_their_values(value, expected):
    (actual, _) = ladle.run("Create w as X", {"A": A}, {"X": value})["A"]["w"]
    assert pd.isna(actual) if expected is None else actual == expected


@pytest.mark.parametrize("value", [[1], np.array([1, 2]), A])
def test_non_scalar_variable_is_rejected(value):
    with pytest.raises(ladle.LadleError, match="Give text, a number"):
        ladle.run("Use A", {"A": A}, {"X": value})


def test_error_has_location_and_discards_saves():
    with pytest.raises(ladle.LadleError) as raised:
        ladle.run("Save A as out.csv\nSort by vv", {"A": A})
    assert (raised.value.place.line, raised.value.cause) == (2, "There is no column vv.")
    assert raised.value.code is ErrorCode.UNKNOWN_COLUMN
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)
    assert not Path("out.csv").exists()


def test_run_is_readable_from_another_thread():
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(ladle.run, "Sort by v descending", {"A": A}).result()
    assert run["A"]["v"].tolist() == [2, 1]


def test_html_representation_escapes_markup():
    html = ladle.run("Use A", {"A": pd.DataFrame({"<b>": ["<i>"]})})._repr_html_()
    assert "&lt;b&gt;" in html
    assert "&lt;i&gt;" in html
    assert "<i>" not in html


def test_frame_shadowed_by_load_is_rejected():
    write_file("a.csv", "v\n9\n")
    with pytest.raises(ladle.LadleError, match="would not be used") as raised:
        ladle.run("Load a.csv as A", {"A": A})
    assert raised.value.code is ErrorCode.DUPLICATE_NAME


def test_name_resolved_in_earlier_run_is_reported(capsys):
    ladle.run("Use A", {"A": A})
    ladle.run("Sort by v and call it B\nUse A", {"Other": A})
    assert capsys.readouterr().err == "A is version 1 from run 1.\n"

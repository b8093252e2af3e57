"""`%%ladle` cells in a real IPython shell."""

from decimal import Decimal
from pathlib import Path

import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

from support.files import write_file


@pytest.fixture
def shell(working_directory, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(working_directory / "ipython"))
    shell = InteractiveShell.instance()
    shell.user_ns.update(a=pd.DataFrame({"k": ["x", "y"], "v": [1, 2]}), b=pd.DataFrame({"k": ["y"], "v": [2]}))
    shell.run_line_magic("load_ext", "ladle")
    yield shell
    InteractiveShell.clear_instance()


def run_cell(shell, *lines, succeeds=True):
    with capture_output() as output:
        result = shell.run_cell("\n".join(["%%ladle", *lines]))
    assert result.success == succeeds, output.stdout + output.stderr
    return output


def test_cell_imports_and_exports_frames(shell):
    before = shell.user_ns["a"]
    output = run_cell(shell, "Concatenate a and b remove all duplicates as both")
    assert shell.user_ns["both"].to_dict("list") == {"k": ["x", "y"], "v": [1, 2]}
    assert shell.user_ns["a"] is before
    assert "<td" in output.outputs[-1].data["text/html"]


def test_modified_frame_is_reloaded(shell):
    run_cell(shell, "Union a and b as both")
    shell.run_cell("both.loc[0, 'v'] = 10")
    run_cell(shell, "Compute the sum of v as total and call it sums")
    assert shell.user_ns["sums"]["total"].tolist() == [14]


def test_rerunning_cell_overwrites_modified_frame(shell):
    run_cell(shell, "Union a and b as both")
    shell.run_cell("both.loc[0, 'v'] = 10")
    run_cell(shell, "Union a and b as both")
    assert shell.user_ns["both"]["v"].tolist() == [1, 2, 2]


def test_unmodified_frame_keeps_currency(shell):
    write_file("p.csv", "price\n$1.50\n")
    run_cell(shell, "Load p.csv")
    assert shell.user_ns["p"]["price"].tolist() == [Decimal("1.5")]
    run_cell(shell, "Save p as out.csv")
    assert Path("out.csv").read_text() == "price\n$1.50\n"


def test_importing_frame_is_dataset_preserving(shell):
    run_cell(shell, "Use a")
    run_cell(shell, "Keep the rows that are not in b by k")
    assert shell.user_ns["a"]["k"].tolist() == ["x"]
    run_cell(shell, "Undo")
    assert shell.user_ns["a"]["k"].tolist() == ["x", "y"]


def test_non_frame_variable_is_not_overwritten(shell):
    shell.user_ns["model"] = 3
    assert "left as it is" in run_cell(shell, "Union a and b as model").stdout
    assert shell.user_ns["model"] == 3


def test_error_has_no_traceback_and_keeps_earlier_steps(shell):
    output = run_cell(shell, "Union a and b as both", "Sort by vv", succeeds=False)
    assert "cell:2:9: There is no column vv." in output.stderr
    assert "Traceback" not in output.stdout + output.stderr
    assert len(shell.user_ns["both"]) == 3


def test_plot_displays_as_svg_and_line_magic_displays_html(shell):
    assert "<svg" in run_cell(shell, "Use a", "Plot v by k").outputs[-1].data["image/svg+xml"]
    with capture_output() as output:
        shell.run_cell("%ladle Describe b")
    assert "Distinct" in output.outputs[-1].data["text/html"]


def test_cell_reads_plain_english(shell):
    shell.user_ns["sales"] = pd.DataFrame({"Unit Price": [3, 9, 5], "Region": ["West", "East", "East"]})
    run_cell(shell, "In sales, remove the west region and sort by unit price")
    assert shell.user_ns["sales"]["Unit Price"].tolist() == [5, 9]

import shutil
from pathlib import Path

import openpyxl
import pytest

import ladle
from support.files import REPOSITORY_ROOT

RECIPE_DIRECTORY = REPOSITORY_ROOT / "recipes" / "variance"


def test_variance_recipe_writes_expected_workbook():
    directory = Path(shutil.copytree(RECIPE_DIRECTORY, "copy", ignore=shutil.ignore_patterns("out", ".ladle")))
    ladle.run(directory / "variance.recipe")

    workbook = openpyxl.load_workbook(directory / "out" / "variance.xlsx")
    assert workbook.sheetnames == ["Summary", "Lines", "Payments", "Budget and Spent by Department"]
    summary = workbook["Summary"]
    assert summary["A1"].value == "Spending against budget, January to March 2025"
    total_rows = [row for row in summary.iter_rows(min_row=4) if row[0].font.b]
    assert [[cell.value for cell in row] for row in total_rows] == [
        ["Sales Total", None, 4300, 3935.50, 364.50, pytest.approx(3935.50 / 4300)],
        ["Engineering Total", None, 5700, 5114.49, 585.51, pytest.approx(5114.49 / 5700)],
        ["Unassigned Total", None, 0, 46.80, -46.80, None],
        ["Total", None, 10000, 9096.79, 903.21, pytest.approx(0.909679)],
    ]
    assert ["$" in cell.number_format for cell in total_rows[0]] == [False, False, True, True, True, False]
    assert [len(chart.series) for chart in workbook.worksheets[-1]._charts] == [2]
    lines = {row[:3]: row[3:] for row in workbook["Lines"].values}
    assert lines["Sales", "Advertising", "Feb"] == (1500, 2000, -500)  # After a refund.
    assert lines["Engineering", "Hosting", "Feb"] == (1200, 1180, 20)  # The input has this payment twice.
    assert lines["Engineering", "Training", "Feb"] == (600, 0, 600)

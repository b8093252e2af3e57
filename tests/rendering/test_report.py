"""`ladle report`."""

import html
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ladle.cli.main import run_command

SCRIPT = "<script>document.title='ran'</script><img src=x>"
CSV = f"Region,Amount,<b>Note</b>\nWest,10,{SCRIPT}\nWest,10,{SCRIPT}\nEast,5,\n"
STEPS = [
    "Drop duplicates",
    "Set Rate to 2",
    "Plot (Amount * Rate) by Region and save it as chart.svg",
    "Set Rate to 3",
    "Check that Region is unique",
    "Save as out.csv",
    "Rename the dataset T to [</title><i>Clean]",
]


def write_report(*arguments):
    assert run_command(["report", *arguments, "--out", "report.html"]) == 0
    return Path("report.html").read_text("utf-8")


def extract_texts(page):
    return [html.unescape(text).strip() for text in re.split("<[^>]*>", page) if text.strip()]


def test_report_contains_graph_and_every_step(run_sentences):
    run_sentences(*STEPS, csv=CSV)
    Path("t.csv").unlink()
    Path("chart.svg").unlink()
    page = write_report()
    assert re.findall(r'href="#step-(\d)"', page) == ["1", "2", "4", "7", "8"]
    assert re.findall(r'id="step-(\d)"', page) == list("12345678")
    expected = {"T, version 1: 3 rows, 3 columns", "Dropped 1 duplicate row.", "−1 row", SCRIPT, "(missing)"}
    assert expected | {"West: 20"} <= set(extract_texts(page))  # The plot uses the value that Rate had at that step.
    assert not re.search(r"<(script|img|link|i|b>Note)\b", page)


def test_report_accepts_run_number(run_sentences):
    run_sentences(csv=CSV)
    run_sentences("--new", "Set Rate to 2")
    assert "Load the file t.csv as T" in extract_texts(write_report("1"))
    assert "Load the file t.csv as T" not in extract_texts(write_report())


def test_plot_falls_back_to_text_without_charts_extra(run_sentences, monkeypatch):
    run_sentences(*STEPS, csv=CSV)
    monkeypatch.setitem(sys.modules, "vl_convert", None)
    assert re.search("West +20 █", write_report())


def test_missing_table_file_does_not_fail_report(run_sentences):
    run_sentences("Drop duplicates", csv=CSV)
    for stored in Path(".ladle").rglob("*.parquet"):
        stored.unlink()
    page = write_report()
    assert "Its rows cannot be shown" in page
    assert "Dropped 1 duplicate row." in page


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_browser_renders_markup_in_data_as_text(run_sentences, working_directory):
    run_sentences(*STEPS, csv=CSV)
    # Remove the Content-Security-Policy, which would mask an escaping bug.
    Path("open.html").write_text(re.sub("<meta http-equiv[^>]*>", "", write_report()), "utf-8")
    options = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking"]
    options += [
        "disable-component-update",
        "disable-sync",
        f"user-data-dir={working_directory / 'profile'}",
        "dump-dom",
    ]
    if os.geteuid() == 0:
        options.append("no-sandbox")
    command = ["chromium", *(f"--{option}" for option in options), (working_directory / "open.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert "<title>Run 1: typed</title>" in page
    assert SCRIPT in extract_texts(page)
    assert (page.count("<table"), page.count("<svg"), page.count("<script"), page.count("<img")) == (3, 2, 0, 0)

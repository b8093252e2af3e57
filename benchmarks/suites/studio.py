"""Measures, in headless Chromium, how soon the studio's page is ready and how soon its grid follows an edit."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import polars as pl
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.harness import (
    REPEATS,
    ResultTable,
    build_ladle_command,
    delete_workspace,
    ensure_generated_inputs,
    format_seconds,
    scale_count,
)
from benchmarks.shapes import generate_table

_ROW_COUNT = 1_000_000
_CHROMIUM_ARGUMENTS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
_TIMEOUT_MILLISECONDS = 120_000
# Each follows the load. Its `{}` is typed last, and that edit is timed.
_EDITS = {
    "A filter": "Keep the rows where Quantity > {}",
    "A filter in plain English": "only rows with quantity over {}",
    "A new column": "Create Total as Amount * {}",
    "A filter, with a sort and a save below it": "Keep the rows where Quantity >= {}\nSort by Amount\nSave as out.csv",
    "A summary": "Compute the sum of (Amount + {}) as Total for each Store",
}
# Resolves to the seconds from the next key until the frame that shows new data is painted.
_START_TIMER_SCRIPT = """() => {
    const grid = document.querySelector(".data-grid");
    let start;
    addEventListener("keydown", () => (start = performance.now()), { once: true, capture: true });
    window.editSeconds = new Promise((resolve) => {
        const resolveAfterPaint = () => setTimeout(() => resolve((performance.now() - start) / 1000));
        const observer = new MutationObserver(() => {
            const isLoaded = grid.querySelector('[row-index="0"] .ag-cell[col-id^=column]')?.textContent;
            if (grid.dataset.contentId !== window.oldContentId && isLoaded) {
                observer.disconnect();
                requestAnimationFrame(resolveAfterPaint);
            }
        });
        window.oldContentId = grid.dataset.contentId;
        observer.observe(grid, { attributes: true, childList: true, subtree: true });
    });
}"""
_IS_IDLE_SCRIPT = "() => [...document.querySelectorAll('.column-detail')].every((detail) => detail.textContent)"


def _generate_inputs(directory: Path) -> None:
    generate_table("flights", scale_count(_ROW_COUNT)).write_csv(directory / "large.csv")
    pl.read_csv(directory / "large.csv", n_rows=1_000, infer_schema=False).write_csv(directory / "small.csv")


def _measure_session(browser: Browser, directory: Path, file_name: str, has_edits: bool) -> dict[str, float]:
    delete_workspace(directory)
    (directory / "main.recipe.unsaved").unlink(missing_ok=True)
    load = f"Load {file_name}\n"
    (directory / "main.recipe").write_text(load)
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.set_default_timeout(_TIMEOUT_MILLISECONDS)
    command, start_time = build_ladle_command("studio", "main.recipe", "--no-browser"), time.perf_counter()
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            page.goto(server.stdout.readline().decode().strip(), wait_until="commit")
            page.wait_for_function("() => document.querySelector('.ag-cell[col-id^=column]')?.textContent")
            timings = {"ready": time.perf_counter() - start_time}
            for label, template in _EDITS.items() if has_edits else ():
                timings[label] = _measure_edit(page, load, template)
        finally:
            page.close()
            server.terminate()
    return timings


def _measure_edit(page: Page, load: str, template: str) -> float:
    """Return the median time of replacing the digit in `template` with another."""
    before, _, after = template.partition("{}")
    page.keyboard.press("Control+a")
    page.evaluate(_START_TIMER_SCRIPT)
    page.keyboard.insert_text(f"{load}{before}1{after}")
    for _ in after:
        page.keyboard.press("ArrowLeft")
    page.evaluate("window.editSeconds")
    timings = []
    for digit in "234":
        page.keyboard.press("Shift+ArrowLeft")
        page.get_by_text("after line 2").wait_for()
        page.wait_for_function(_IS_IDLE_SCRIPT)
        page.evaluate(_START_TIMER_SCRIPT)
        page.keyboard.press(digit)
        timings.append(page.evaluate("window.editSeconds"))
    return median(timings)


def run_suite() -> Iterator[ResultTable]:
    directory = ensure_generated_inputs("studio", _generate_inputs)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_CHROMIUM_ARGUMENTS)
        small = [_measure_session(browser, directory, "small.csv", has_edits=False) for _ in range(REPEATS)]
        large = [_measure_session(browser, directory, "large.csv", has_edits=True) for _ in range(REPEATS)]

    def format_median(sessions: list[dict[str, float]], key: str) -> str:
        return format_seconds(median(timings[key] for timings in sessions))

    rows = [
        ["From the command to the grid, 1,000 rows", format_median(small, "ready"), "2 s"],
        [f"From the command to the grid, {scale_count(_ROW_COUNT):,} rows", format_median(large, "ready"), ""],
        *([f"Editing {label.lower()[0]}{label[1:]}", format_median(large, label), "0.3 s"] for label in _EDITS),
    ]
    yield ResultTable("studio", ["", "Time", "Aim"], rows)

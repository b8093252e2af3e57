"""Runs the named suites, or all of them, and writes their result tables to docs/performance.md."""

import argparse
import importlib
import pkgutil
import re
import sys
from pathlib import Path

from benchmarks import suites
from benchmarks.harness import SCALE, SENTENCE_FILTER, ResultTable

RESULTS_PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


def update_results_page(result_table: ResultTable) -> None:
    """Replace the section of `RESULTS_PAGE` that is marked with `result_table.name`, if there is one."""
    start_marker, end_marker = f"<!-- figures: {result_table.name} -->", "<!-- end -->"
    section = f"{start_marker}\n{result_table.to_markdown()}\n{end_marker}"
    page, replacement_count = re.subn(
        f"{start_marker}.*?{end_marker}", lambda _: section, RESULTS_PAGE.read_text("utf-8"), flags=re.DOTALL
    )
    if replacement_count:
        RESULTS_PAGE.write_text(page, "utf-8")
    else:
        print(f"{RESULTS_PAGE.name} has no marker {start_marker}, so the table is only printed.", file=sys.stderr)


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(names))
    parser.add_argument("--print", action="store_true", help="do not update docs/performance.md")
    options = parser.parse_args()
    for name in options.suites or names:
        for result_table in importlib.import_module(f"{suites.__name__}.{name}").run_suite():
            print(f"\n{result_table.name}\n\n{result_table.to_markdown()}", flush=True)
            if SCALE == 1 and not (options.print or SENTENCE_FILTER):
                update_results_page(result_table)


main()

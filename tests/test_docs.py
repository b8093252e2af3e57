"""Runs the examples of the README and the manual, each page from top to bottom in one directory.

The words after a block's opening fence say what to do with it:

- `csv sales.csv`, or any language and then a name: the file is written.
- `recipe`: the sentences are typed, as at the prompt. `recipe fails` expects an error.
- `result`: the current dataset, as CSV.
- `output`: lines that the block before it printed, in order. `…` stands for any text.
- `console`: each `$ ladle …` line runs, and prints the lines below it. In `console fails`, each must fail.
- `python`: runs.

Other blocks, such as `text` and `sh`, are left alone.
"""

import re
import shlex
from pathlib import Path

import pytest

from ladle.cli.main import run_command

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\S*) *(.*?)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def assert_prints(expected, printed):
    position = 0
    for line in filter(None, map(str.strip, expected.splitlines())):
        match = re.compile(".*?".join(map(re.escape, line.split("…")))).search(printed, position)
        assert match, f"{line!r} is not in:\n{printed}"
        position = match.end()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_do_what_the_page_says(page, capfd, monkeypatch):
    monkeypatch.setenv("LADLE_DEBUG", "1")
    monkeypatch.setenv("COLUMNS", "100")

    def run_ladle(*arguments):
        status = run_command(list(arguments))
        return status, capfd.readouterr()

    printed, names = "", {}
    for kind, detail, text in BLOCK.findall(page.read_text("utf-8")):
        if detail and detail != "fails":
            Path(detail).parent.mkdir(parents=True, exist_ok=True)
            Path(detail).write_text(text, "utf-8")
        elif kind == "recipe":
            status, (out, err) = run_ladle("do", text)
            assert status == (1 if detail else 0), f"{text}\n{err}"
            printed = err + out
        elif kind == "result":
            assert run_ladle("show", "--format", "csv")[1].out == text
        elif kind == "output":
            assert_prints(text, printed)
        elif kind == "console":
            for line, expected in re.findall(r"^\$ ladle (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
                status, (out, err) = run_ladle(*shlex.split(line, comments=True))
                assert (status != 0) == bool(detail), f"{line}\n{err}"
                assert_prints(expected, err + out)
        elif kind == "python":
            exec(text, names)
            printed = capfd.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_link_targets_exist(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", BLOCK.sub("", page.read_text("utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []

"""Colour and the progress line, tested in a pseudo-terminal."""

import os
import sys

import pexpect
import pyte
import pytest

from support.files import write_file

SLOW_TASK_SCRIPT = """
from ladle.dispatch.output import create_default_sink
sink = create_default_sink()
with sink.show_progress("Quick"):
    pass
with sink.show_progress("Load the table t from the database postgresql://me:secret@db/shop " + "x" * 99):
    input()
    sink.write_status("A note")
sink.write_text("Done")
"""


def spawn_python(*arguments, **variables):
    environment = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "NO_COLOR")}
    environment |= {"TERM": "xterm"} | variables
    return pexpect.spawn(
        sys.executable, list(arguments), env=environment, dimensions=(24, 80), encoding="utf-8", echo=False
    )


def test_slow_task_shows_and_erases_progress_line():
    child = spawn_python("-c", SLOW_TASK_SCRIPT)
    child.expect("Load the table")
    output = child.before + child.after
    child.sendline()
    output += child.read()
    screen = pyte.Screen(80, 24)
    pyte.Stream(screen).feed(output)
    assert [line.rstrip() for line in screen.display if line.strip()] == ["A note", "Done"]
    assert "secret" not in output
    assert "Quick" not in output


@pytest.mark.parametrize(("variables", "has_colour"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_terminal_output_uses_width_and_respects_no_color(variables, has_colour):
    write_file("t.csv", "k\n" + "x" * 200)
    output = spawn_python("-m", "ladle", "do", "Load t.csv", "Show", **variables).read()
    assert f"  {'x' * 76}…\r\n" in output
    assert ("\x1b[1m" in output) == has_colour

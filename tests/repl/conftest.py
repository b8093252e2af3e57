from contextlib import ExitStack, closing

import pytest

from support.files import write_file
from support.terminal import Terminal


@pytest.fixture
def start_repl():
    """A function that starts the REPL in a `Terminal`, which is closed after the test."""
    with ExitStack() as exit_stack:
        yield lambda *arguments, **options: exit_stack.enter_context(closing(Terminal(*arguments, **options)))


@pytest.fixture
def input_files():
    write_file("a.csv", "Id,Unit Price\n1,10\n2,20\n3,30\n")
    write_file("b.csv", "Id,Unit Price\n3,30\n4,40\n")
    write_file("c.csv", "Id,Colour,Size\n7,red,S\n")
    write_file("empty.csv", "Nothing\n")
    write_file("my days.csv", "Day\n01/02/2020\n03/04/2020\n")

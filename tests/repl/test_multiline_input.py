"""Whether Enter submits the input, and which lines form one sentence."""

import pytest

from ladle.authoring.multiline_input import get_last_sentence, needs_continuation, split_sentences


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Load a.csv", False),
        ("Union", False),
        ("Union:", True),
        ("column  UNION: # why", True),
        ("Union:\nLeft: A", True),
        ("Union:\n  Left: A\n  ", False),
        ("Union:\n  Left: A\n  Right: B\nSave as c.csv", False),
        ("Merge A and B horizontally,", True),
        ("Load a.csv # one,", False),
        ("", False),
    ],
)
def test_needs_continuation(text, expected):
    assert needs_continuation(text) is expected


def test_settings_and_lines_after_a_comma_need_no_indent():
    text = "Union:\nLeft: A\n\nRight: B\nUnion:\n Left: C\nLoad a.csv,\nskipping 1 row\nShow"
    assert split_sentences(text) == [
        ("Union:\n  Left: A\n\n  Right: B", 1),
        ("Union:\n Left: C", 5),
        ("Load a.csv,\n  skipping 1 row", 7),
        ("Show", 9),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Load a.csv\nSort by ", "Sort by "),
        ("Load a.csv\n", ""),
        ("Load a.csv\n  ", "Load a.csv\n  "),
        ("Load a.csv\nUnion:\nLeft: A\nRi", "Union:\nLeft: A\nRi"),
        ("Union:\n", "Union:\n"),
        ("Union:\nLeft: A\n\n", ""),
    ],
)
def test_get_last_sentence(text, expected):
    assert get_last_sentence(text) == expected

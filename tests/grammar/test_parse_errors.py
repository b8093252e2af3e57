"""An invalid sentence raises an error with a source location, a cause and a hint."""

import pytest

from ladle.api import run
from ladle.errors import ErrorCode, LadleError

MERGE = "Merge A and B horizontally"

# The sentence, with `→` at the offset of the error; a substring of the cause; and a substring of the hints.
CASES = [
    ("→Concatenat A and B", "No step starts with `Concatenat`", "For example:"),
    ("Create X as max(abs(Y) + →50,100)", "one number or several", "50, 100"),
    ("→Frobnicate", "No step starts with", "Type Help"),
    ("Load the →fiel a.csv", "`fiel` does not fit", "`the files`"),
    ("Load a.csv separated by →;", "does not fit", "`semicolons`"),
    ("Load a.csv\n  →Sort by Id", "does not fit", "take away the indent"),
    ("Save Sales→ # now", "not finished", "`as`"),
    ("Concatenate A →B", "does not fit", "`and`"),
    (
        "Concatenate A and B keep all duplicates, →remove all duplicates",
        "contradicts `keep all duplicates`",
        "Keep one",
    ),
    ("→Append the columns of B to A remove all duplicates", "mixes the options", "Concatenate A and B"),
    ("Append B to A with as many rows as the longest, with as many rows as →B", "cannot be both", "Keep one"),
    ("Merge A and B→", "not finished", "`horizontally`"),
    (f"{MERGE} aligning row →2147483648 with row 1", "Row 2147483648", "1 to 2147483647"),
    (f"{MERGE} aligning row 1 with row →0", "Row 0", "1 to 2147483647"),
    (f"{MERGE} aligning row →-1 with row 1", "Row -1", "1 to 2147483647"),
    (f"{MERGE} aligning row →{'9' * 5000} with row 1", "too large", "2147483647"),
    (f"{MERGE} →with an offset of -2147483647", "too large", "2147483647"),
    (f"{MERGE} taking x from →C", "C is not one of", "Type A or B"),
    ("Merge A and A horizontally taking x from →A", "on both sides", "`the first`"),
    ("→Union:\n  Left: A", "lacks a setting", "Right: B"),
    ("Union:\n  Left: A\n  →Rigth: B", "does not fit", "`Right:`"),
    ("Union:\n  Left:\n  →Right: B", "does not fit", "a dataset's name"),
    ("Union:\n  Left: A\n  →Left: B\n  Right: C", "`Left: B` contradicts `Left: A`", "Keep one"),
    ("→Left: A", "No step starts with", "settings are indented"),
    ("Horizontal merge:\n  Align rows: 1 with →2147483648", "Row 2147483648", "2147483647"),
    ("Column union:\n  Missing terminal rows filling: Repeat →some rows", "`some`", "`Repeat all rows`"),
    (
        "→Column union:\n  Main table: A\n  Joined tables: B\n  Row count complies: Data set defined",
        "lacks",
        "defining",
    ),
    ('Filter Region is →"West', "quote is never closed", "End it"),
    ("Keep →[Unit Price", "bracket is never closed", "`]`"),
    ("Keep →[]", "name is empty", "Type a name"),
    ("Filter (Amount > 1→", "not finished", "`)`"),
    ("Filter Id is one of →1,500, 3", "one number or several", "1500"),
    ("Set Day to →31/12/2024", "looks like a date", "2020-01-31"),
    ("Set Day to →2024-1-5", "looks like a date", "2020-01-31"),
    ("→Hide Price", "No step starts with", "Drop the column"),
    ("→Find duplicates in Name", "No step starts with", "Keep only the duplicates by"),
    ("Drop Qty →from Sales", "does not fit", "Use Sales"),
]


@pytest.mark.parametrize(("marked_text", "cause", "hint"), CASES, ids=[case[0][:70] for case in CASES])
def test_error_has_location_cause_and_hint(marked_text, cause, hint):
    with pytest.raises(LadleError) as raised:
        run("# A title\n" + marked_text.replace("→", ""))
    preceding_lines = marked_text.partition("→")[0].split("\n")
    assert str(raised.value).startswith(f"recipe:{len(preceding_lines) + 1}:{len(preceding_lines[-1]) + 1}: ")
    assert raised.value.code is ErrorCode.SYNTAX
    assert cause in raised.value.cause
    assert hint in "\n".join(raised.value.hints)


def test_caret_accounts_for_wide_and_combining_characters():
    with pytest.raises(LadleError) as raised:
        run("Keep [売上] and [e\u0301\x1b] 単価")
    assert str(raised.value).split("\n")[1:3] == ["    Keep [売上] and [e\u0301\\x1b] 単価", " " * 28 + "^^^^"]


def test_suggestion_redacts_password():
    with pytest.raises(LadleError, match="Did you mean") as raised:
        run("Lod the table t from the database postgresql://ann:hunter2@localhost/shop")
    assert "hunter2" not in str(raised.value)

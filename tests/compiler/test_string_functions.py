import pytest

from ladle.errors import ErrorCode
from support.recipes import capture_step_error, evaluate_formula, get_message, run_steps

WORDS = "n,s|1,a-b-c|,Ä$b|-1,|2,xay"


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("upper(s)", ["A-B-C", "Ä$B", "", "XAY"]),
        ("lower(s)", ["a-b-c", "ä$b", "", "xay"]),
        ("proper(s)", ["A-B-C", "Ä$B", "", "Xay"]),
        ("length(s)", ["5", "3", "", "3"]),
        ("left(s, n)", ["a", "", "", "xa"]),
        ("right(s, n)", ["c", "", "", "ay"]),
        ("mid(s, n, 2)", ["a-", "", "", "ay"]),
        ('mid("hello", 2, n)', ["e", "", "", "el"]),
        ('find(s, "a")', ["1", "", "", "2"]),
        ('find(s, "ä$") ignoring case', ["", "1", "", ""]),
        ('before(s, "-")', ["a", "", "", ""]),
        ('after(s, "-")', ["b-c", "", "", ""]),
        ('after(s, "A") ignoring case', ["-b-c", "", "", "y"]),
        ('split_part(s, "-", 2)', ["b", "", "", ""]),
        ('concat(s, "/", n)', ["a-b-c/1", "Ä$b/", "/-1", "xay/2"]),
        ('extract(s, "-(.)-")', ["b", "", "", ""]),
        ('extract(s, "A.") ignoring case', ["a-", "", "", "ay"]),
        ('replace(s, "$", "$0")', ["a-b-c", "Ä$0b", "", "xay"]),
        ('replace(s, "A", "$0") ignoring case', ["$0-b-c", "Ä$b", "", "x$0y"]),
        ('replace_pattern(s, "(a)(.)", "$2$1x$")', ["-ax$b-c", "Ä$b", "", "xyax$"]),
        ("pad(abs(n), 3)", ["001", "", "001", "002"]),
        ('pad(s, 4, "*")', ["a-b-c", "*Ä$b", "", "*xay"]),
        ('coalesce(s, "none")', ["a-b-c", "Ä$b", "none", "xay"]),
        ('if(n > 1, "x")', ["", "", "", "x"]),
    ],
)
def test_string_function_gives_expected_values(formula, expected):
    assert evaluate_formula(formula, WORDS) == expected


def test_empty_result_is_missing():
    assert evaluate_formula('trim(s) is missing and replace(s, " ", "") is missing', 'n,s|1,"  "|2,x') == [
        "true",
        "false",
    ]


@pytest.mark.parametrize(
    ("formula", "code", "message"),
    [
        ('s matches "("', ErrorCode.INVALID_ARGUMENT, "not a regular expression"),
        ('replace_pattern(s, "a", "$1")', ErrorCode.INVALID_ARGUMENT, "no group 1"),
        ("upper(n)", ErrorCode.TYPE_MISMATCH, "text(n)"),
        ("left(s)", ErrorCode.INVALID_ARGUMENT, "left(value, count)"),
        ("left(s, 1.5)", ErrorCode.TYPE_MISMATCH, "whole number"),
        ("uper(s)", ErrorCode.UNKNOWN_FUNCTION, "Did you mean upper?"),
        ("vlookup(s)", ErrorCode.UNKNOWN_FUNCTION, "Look up Price"),
        ("today()", ErrorCode.UNKNOWN_FUNCTION, "Set the variable"),
        ('before(s, "")', ErrorCode.INVALID_ARGUMENT, "nothing between these quotes"),
    ],
)
def test_invalid_call_suggests_correction(formula, code, message):
    error = capture_step_error(f"Create c as {formula}", WORDS)
    assert error.code is code
    assert message in get_message(error)


def test_ignoring_case_uses_unicode_case_folding():
    table = "s|Straße|STRASSE|ΟΔΟΣ|οδοσ|x"
    assert run_steps("Drop duplicates ignoring case", table).text == "s|Straße|ΟΔΟΣ|x"
    assert run_steps('Keep the rows where s is "strasse" ignoring case', table).text == "s|Straße|STRASSE"


def test_deep_nesting_does_not_expand_exponentially():
    formula = "n"
    for _ in range(24):
        formula = f"round(8 / ({formula}), 1)"
    assert evaluate_formula(formula, "n|2|4") == ["2.0", "4.0"]


def test_oversized_expression_is_rejected():
    error = capture_step_error("Create c as d" + " + 1 months" * 20, "d|2020-01-31")
    assert error.code is ErrorCode.LIMIT_EXCEEDED


def test_pad_inserts_zeros_after_sign():
    assert evaluate_formula("pad(n, 4)", "n|-5|5") == ["-005", "0005"]


def test_backslash_group_reference_is_rejected():
    assert "type $1" in get_message(capture_step_error(r'Create x as replace_pattern(t, "(e)", "\1")', "t|West"))

"""Type inference. Each column is loaded with all cells in the sample, and with the later cells outside it."""

import pytest

from ladle import LadleError
from ladle.errors import ErrorCode

STRATEGIES = ("in_memory", "large_scan", "fast_path")


def make_csv(cells):
    """Return CSV text with a row number in the column n, and the `|`-separated `cells` in the column x."""
    return "n,x\n" + "".join(f'{index},"{cell}"\n' for index, cell in enumerate(cells.split("|")))


@pytest.mark.parametrize(
    ("cells", "expected_type", "expected"),
    [
        ("1|-20|0|20200131", "integer", None),
        ("1|-0", "integer", "1|0"),
        ("31/01/68|31/01/69|31/01/70", "date", "2068-01-31|1969-01-31|1970-01-31"),
        ("31-Dec-69 23:59|01-Jan-69 00:00", "datetime", "1969-12-31 23:59:00|1969-01-01 00:00:00"),
        ("1.01 €|5.00€|2.02\u00a0€", "money (€)", "1.01 €|5.00 €|2.02 €"),
        ("02.03.2024|01/13/2024", "date", "2024-03-02|2024-01-13"),
        ("01/13/2024|02.03.2024", "date", "2024-01-13|2024-03-02"),
        ("02.23.2024|01/03/2024", "date", "2024-02-23|2024-01-03"),
        ("+1|-2", "integer", "1|-2"),
        ("1|NA|n/a|NULL|nAn|#N/A|   |\u00a0", "integer", "1|||||||"),
        ("NA|1", "integer", "|1"),
        ("|1", "integer", None),
        (" 1|22 ", "integer", "1|22"),
        ("1|9223372036854775808|-" + "9" * 38, "integer", None),
        ("1|1,234|1,234,567", "integer", "1|1234|1234567"),
        ("1,00,000|12,34,567|999", "integer", "100000|1234567|999"),
        ("1'234|12'345'678", "integer", "1234|12345678"),
        ("1\u00a0234|12\u202f345|5", "integer", "1234|12345|5"),
        ("5|−3", "integer", "5|-3"),
        ("5|(3)|1,200", "integer", "5|-3|1200"),
        ("1.50|-0.25|10.00", "decimal", None),
        ("1.50|-0.00", "decimal", "1.50|0.00"),
        ("1.50|2.125|3", "decimal", "1.5|2.125|3"),
        ("1|2.5", "decimal", None),
        ("1.50|.25|-.75", "decimal", "1.50|0.25|-0.75"),
        ("1.5|+2.5|-1.0", "decimal", "1.5|2.5|-1.0"),
        ("1.50|1,234.50|12.00-", "decimal", "1.50|1234.50|-12.00"),
        ("0.1|12345678901234567890.123456789", "decimal", None),
        ("1.2345|1.2e-9", "float", "1.2345|1.2e-9"),
        ("1.5|0.30000000000000004", "float", None),
        ("1.5E+3|2E-2", "float", "1500|0.02"),
        ("1.234,5|7,25", "decimal", "1234.5|7.25"),
        ("$5|$200,000", "money ($)", None),
        ("$1,234.50|($45.00)", "money ($)", None),
        ("-$5.00|$1234.00", "money ($)", None),
        ("1.234,50 €|-7,25 €", "money (€)", None),
        ("CHF 1'234.50|CHF 7.00", "money (CHF)", None),
        ("₹1,00,000|₹500", "money (₹)", "₹100,000|₹500"),
        (" 1,234.50 | (45.00)| -   ", "decimal", "1234.50|-45.00|0.00"),
        (" -   | 1,200 | 7 ", "integer", "0|1200|7"),
        (" 1.50 | - ", "text", " 1.50 | - "),
        (" $1,234.50 | $(45.00)| $-   ", "money ($)", "$1,234.50|($45.00)|$0.00"),
        ("12.5%|-3%|100%", "percent", None),
        ("12,5 %|3,0 %", "percent", None),
        ("true|FALSE|True", "boolean", "true|false|true"),
        ("|", "no type", None),
    ],
)
def test_number_formats_are_inferred(load_all_strategies, cells, expected_type, expected):
    loaded = load_all_strategies(make_csv(cells), strategies=STRATEGIES)
    assert (loaded.types["x"], "|".join(loaded.get_column("x"))) == (expected_type, expected or cells)


@pytest.mark.parametrize(
    ("cells", "expected_type", "expected"),
    [
        ("2020-01-31|NA", "date", "2020-01-31|"),
        ("2020-01-31|2020/2/1", "date", "2020-01-31|2020-02-01"),
        ("01/02/2020|25/12/2020", "date", "2020-02-01|2020-12-25"),
        ("01/02/2020|1/31/2020", "date", "2020-01-02|2020-01-31"),
        ("01.02.2020|3.4.2020", "date", "2020-02-01|2020-04-03"),
        ("31.01.20|01.02.99", "date", "2020-01-31|1999-02-01"),
        ("1/31/20|2/1/20", "date", "2020-01-31|2020-02-01"),
        ("31-Jan-20|1-FEB-20", "date", "2020-01-31|2020-02-01"),
        ("31JAN2020|01FEB2020", "date", "2020-01-31|2020-02-01"),
        ("Jan 31, 2020|Sept. 1, 2020|May 2nd, 2020", "date", "2020-01-31|2020-09-01|2020-05-02"),
        ("Friday, January 31, 2020|Sat, 1 Feb 2020", "date", "2020-01-31|2020-02-01"),
        ("1. März 2020|31. Januar 2020|2. Mai 2020", "date", "2020-03-01|2020-01-31|2020-05-02"),
        ("1er février 2020|14 juil. 2020", "date", "2020-02-01|2020-07-14"),
        ("3 de agosto de 2020|1 de enero de 2021", "date", "2020-08-03|2021-01-01"),
        ("2020年1月31日|2020年12月1日", "date", "2020-01-31|2020-12-01"),
        ("2020-01-31|0001-01-01|9999-12-31", "date", None),
        ("2020-01-31|2020-02-01 17:00", "datetime", "2020-01-31 00:00:00|2020-02-01 17:00:00"),
        ("2020-01-31T17:00:00|2020-01-31T17:00:00.25", "datetime", "2020-01-31 17:00:00|2020-01-31 17:00:00.25"),
        (
            "2020-01-31 17:00:00.1230000|2020-01-31 17:00:00,5",
            "datetime",
            "2020-01-31 17:00:00.123|2020-01-31 17:00:00.5",
        ),
        ("1/31/2020 12:05 AM|2/1/2020 5:00:09 pm", "datetime", "2020-01-31 00:05:00|2020-02-01 17:00:09"),
        ("31/01/2020 5:00 p.m.|31/01/2020 5:00 a.m.", "datetime", "2020-01-31 17:00:00|2020-01-31 05:00:00"),
        (
            "2020-01-31T12:00:00+02:00|2020-01-31 10:00:00 UTC|Fri, 31 Jan 2020 05:00:00 -0500",
            "datetime with a zone",
            "|".join(["2020-01-31 10:00:00+00:00"] * 3),
        ),
        (
            "2020/01/31 5:00:00 PM GMT+1|2020/01/31 9:30:00 PM GMT+05:30",
            "datetime with a zone",
            "|".join(["2020-01-31 16:00:00+00:00"] * 2),
        ),
        (
            "2020-01-31T10:00:00.120Z|2020-01-31T10:00:00.000Z",
            "datetime with a zone",
            "2020-01-31 10:00:00.12+00:00|2020-01-31 10:00:00+00:00",
        ),
        (
            "2020-01-31 10:00:00+00:00|2020-01-31 12:00:00+02:00",
            "datetime with a zone",
            "|".join(["2020-01-31 10:00:00+00:00"] * 2),
        ),
        ("2020-01-31 10:00:00.123456|2020-01-31 10:00:00.123", "datetime", None),
        ("9:05|17:00:30|5:00 PM", "time", "09:05:00|17:00:30|17:00:00"),
    ],
)
def test_date_and_time_formats_are_inferred(load_all_strategies, cells, expected_type, expected):
    loaded = load_all_strategies(make_csv(cells), strategies=STRATEGIES)
    assert (loaded.types["x"], "|".join(loaded.get_column("x"))) == (expected_type, expected or cells)


@pytest.mark.parametrize(
    "cells",
    [
        *("1|007", "1|-05", "1.50|01.50", "1.50|-01.50", "1|+1", "+4420794600|+4420794601", "1E5|2E3", "1|1E5"),
        *("1|" + "9" * 39, "1|0x1F", "1|1_000", "1|١٢", "1|1.", "1.5|1.2.3", "1.5|inf", "1.5e0|1e999", "1|-", "1|2x"),
        *("NA|DE", "NA|null", "true|NA", "yes|no", "true|1", "$5|€5", "$5|5%", "1.5|1,5", "10.0.0.1|192.168.100.200"),
        *("2020-01-31|2020-02-30", "2020-01-31|20-01-311", "2020-01-31|5", "31/01/2020|01/31/2020", "2024-03|2024-04"),
        *(
            "2020-01-31 17:00:00|2020-01-31 23:59:60",
            "2020-01-31 17:00:00|2020-01-31 17:00:00Z",
            "2020-01-31|0000-01-01",
        ),
        *(
            "2020-01-31 17:00:00.5|2020-01-31 17:00:00.123456789",
            "10:30|25:00",
            "2020-01-31T10:00:00Z|2020-01-31T23:59:60Z",
            "1.2.20|1.3.21",
            "1/2|3/4",
        ),
        *("Friday, January 31, 2020|Friday, January 32, 2020", "555-1234|555-9876", "1-2-3|4-5-6"),
    ],
)
def test_cells_without_common_type_stay_text(load_all_strategies, cells):
    loaded = load_all_strategies(make_csv(cells), strategies=STRATEGIES)
    assert (loaded.types["x"], "|".join(loaded.get_column("x"))) == ("text", cells)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('x\n"1,234"\n"2,500"\n', "1234"),
        ("x\n2.125\n", "2.125"),
        ("x\n2,125\n", None),
        ('x,y\n"1,234",a\n', "1234"),
        ("x,y\n1.234,a\n", "1.234"),
        ("x;y\n1.234;2,5\n", "1234"),
        ("x;y\n1,234;2,5\n", "1.234"),
        ("x;y\n1,234;2.5\n", "1234"),
        ("x;y\n1,234;a\n0,125;b\n", "1.234"),
        ("x;y\n1,234;a\n", None),
        ("x;y\n1.234;a\n", None),
        ("x\ty\n$1,234\ta\n", "$1,234"),
        ("x,y\n01/02/2020,a\n", None),
        ("x,y\n01/01/2020,a\n02/02/2020,b\n", "2020-01-01"),
        ("x,y\n01/02/2020,01/01/2020\n03/04/2020,25/01/2020\n", "2020-02-01"),
        ("x,y\n01/02/2020,01/01/2020\n03/04/2020,01/25/2020\n", "2020-01-02"),
        ("x,y,z\n01/02/2020,25/01/2020,01/25/2020\n", None),
    ],
)
def test_ambiguous_cell_is_resolved_by_other_cells_or_rejected(load_all_strategies, text, expected):
    if expected:
        assert load_all_strategies(text, strategies=STRATEGIES).get_column("x")[0] == expected
    else:
        with pytest.raises(LadleError, match=r"(?s)a.csv, line 2.*Add `with (dates as|decimal)") as caught:
            load_all_strategies(text, strategies=STRATEGIES)
        assert caught.value.code is ErrorCode.AMBIGUOUS_INPUT


@pytest.mark.parametrize(
    ("cells", "clause", "expected_type", "expected"),
    [
        ("01/02/2020|03/04/2020", "with dates as month/day/year", "date", "2020-01-02|2020-03-04"),
        ("01/02/03|04/05/06", "with dates as year/month/day", "date", "2001-02-03|2004-05-06"),
        ("01/02/2020|25/04/2020", "with dates as month/day/year", "text", "01/02/2020|25/04/2020"),
        ("1.234|2.500", "with decimal commas", "integer", "1234|2500"),
        ("1,234|2,500", "with decimal commas", "decimal", "1.234|2.500"),
        ("1.50|2", "with x as text", "text", "1.50|2"),
        ("1.50|NA", "with all columns as text", "text", "1.50|NA"),
        ("1|-|?", 'treating "-" and "?" as missing', "integer", "1||"),
        ("a| - ", 'treating "-" as missing', "text", "a|"),
        ("1|007", "with x as integer", "integer", "1|7"),
        ("20200131|20200201", "with x as date", "date", "2020-01-31|2020-02-01"),
        ("yes|N|NA", "with x as boolean", "boolean", "true|false|"),
    ],
)
def test_clause_overrides_inference(load_all_strategies, cells, clause, expected_type, expected):
    loaded = load_all_strategies(make_csv(cells), clause, STRATEGIES)
    assert (loaded.types["x"], "|".join(loaded.get_column("x"))) == (expected_type, expected)


def test_invalid_cell_in_requested_type_reports_value_and_line(load_all_strategies):
    with pytest.raises(
        LadleError, match=r'x has "1.5" \(a.csv, line 4\), which does not fit the type integer'
    ) as caught:
        load_all_strategies(make_csv("1|2|1.5"), "with x as integer")
    assert caught.value.code is ErrorCode.CONVERSION_FAILED


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ("1|2|3|4|pending", 'it has "pending". If that means no value, add `treating "pending" as missing`.'),
        ("1|2|3|4|x", 'a row repeats the header: it has "x".'),
        (
            "2|0|" * 6 + "2,4",
            'the comma in "2,4" may separate a list. If it is a decimal comma, add `with x as number`.',
        ),
        ("$5.00|0", 'no type holds both "$5.00" and "0".'),
        (
            "2024-01-31|2024-02-30",
            'it has "2024-02-30".',
        ),
        ("$5|$6|€5", 'no type holds both "$5" and "€5".'),
        ("31/01/2020|01/31/2020", "it has dates both day first and month first."),
    ],
)
def test_note_explains_why_column_is_text(load_all_strategies, cells, reason):
    assert load_all_strategies(make_csv(cells), strategies=STRATEGIES).notes == [f"x is text, because {reason}"]


def test_every_column_of_wide_file_is_typed(load):
    columns = [("1", "2", "integer"), ("1", "2.5", "decimal"), ("1", "007", "text"), ("", "2020-01-31", "date")] * 150
    *rows, types = map(list, zip(*columns, strict=True))
    loaded = load("\n".join(map(",".join, [[f"c{index}" for index in range(len(columns))], *rows])))
    assert (loaded.rows, list(loaded.types.values())) == (rows, types)


@pytest.mark.parametrize(
    ("cells", "is_outlier"),
    [("5|10|9|" * 300 + "007", True), ("10012|94103|60601|02110", False)],
    ids=["counts", "zips"],
)
def test_leading_zero_is_reported_among_numbers_but_not_codes(load, cells, is_outlier):
    note = 'x is text, because "007" has a leading zero. If it is a number, add `with x as number`.'
    assert load(make_csv(cells)).notes == ([note] if is_outlier else [])

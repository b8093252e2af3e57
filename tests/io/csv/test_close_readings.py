"""Titles, second headers, rulers and quoted lines: each loads right, or stops with a clause that does."""

import re

import pytest
from openpyxl import Workbook

from ladle import LadleError

PEOPLE = "Name,City\nAnn,Oslo\nBo,Lima\nCy,Rome\n"
SALES = "Region,Sales\nWest,10\nEast,25\nNorth,7\n"
REPEAT_COUNTS = [0, 300]  # With 300, the end of the table is far below the rows that detect its header.


def get_choices(load_function, content, clauses=""):
    with pytest.raises(LadleError) as caught:
        load_function(content, clauses)
    return caught.value.choices


def find_footer_clause(loaded):
    (clause,) = re.findall("like notes or totals.*`(.*)`", "\n".join(loaded.notes))
    return clause


def split_lines(text):
    return [line.split(",") for line in text.splitlines()]


def format_test_id(value):
    return ascii(value)[:30]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Staff,Acme\n" + PEOPLE, PEOPLE),
        ("Staff list,Page 1\nGenus,Habitat\noak,wood\nash,hedge\n", "Genus,Habitat\noak,wood\nash,hedge"),
        ("Run by,admin\nCurrency,EUR\n\n" + PEOPLE, PEOPLE),
        ("Region,Sales\nName,EUR\nWest,10\nEast,25\n", "Region Name,Sales EUR\nWest,10\nEast,25"),
        ("Mass,Item\n[g],\n10,tea\n25,jam\n", "Mass [g],Item\n10,tea\n25,jam"),
        (
            "Acme Ltd,,,,\nYear ended,2024-12-31,,,\n,,,,\nAccount,Q1,,Q2,\n,Actual,Budget,Actual,Budget\n"
            "Sales,100,90,120,110\nRent,5,6,7,9\n",
            "Account,Q1 Actual,Q1 Budget,Q2 Actual,Q2 Budget\nSales,100,90,120,110\nRent,5,6,7,9",
        ),
        (",Question\nV1,Why\nV2,When\nV3,Who\n", "Column1,Question\nV1,Why\nV2,When\nV3,Who"),
        ("NameCity,Qty\nAnn,Oslo,1\nBo,Lima,5\n", "Column1,Column2,Column3\nAnn,Oslo,1\nBo,Lima,5"),
        ("GenusHabitat,Qty\noak,wood,1\noak,hedge,5\n", "Column1,Column2,Column3\noak,wood,1\noak,hedge,5"),
        (
            "Cust  Name        Due\n0012  Lee & Co  10.25\n0013  Bo         7.00\n",
            "Cust,Name,Due\n0012,Lee & Co,10.25\n0013,Bo,7.00",
        ),
        (
            "AGING\n\nId  Name      Due\n--  --------  ---\n12  Lee & Co   10\n13  Bo          7\n\x1a",
            "Id,Name,Due\n12,Lee & Co,10\n13,Bo,7",
        ),
        ("Name;City;Qty\nAnn,Oslo,1\nBo,Lima,5\n", "Column1,Column2,Column3\nAnn,Oslo,1\nBo,Lima,5"),
    ],
    ids=format_test_id,
)
def test_first_offered_clause_gives_the_table(load_all_strategies, load, text, expected):
    clause = get_choices(load_all_strategies, text)[0]
    assert load(text, clause).table == split_lines(expected)


@pytest.mark.parametrize(
    "text",
    [
        "Name,Score\nAnn,closed\nBo,5\nCy,7\nDi,9\n",
        "Region,Sales 2020\nWest,closed\nEast,5\nNorth,7\n",
        "Key,Value\nCurrency,EUR\nName,Acme\nLimit,7\n",
        "Column,Description\nName,Customer name\nCity,Town\nEmail,Address\n",
        "Mailing list,Genus\nnews,oak\noffers,ash\n",
        "Customer,Surname,Name\nKim Ltd,Price,Omar Day\nLee Ltd,Berg,Eve Chen\nAcme,Kim,Jo Lee\n",
        "Item,Qty\ntea,5\njam,7\nCoffee beans,\n",
        "Item,Qty\n* tea,5\n* jam,\n",
        "Item,Qty\ntea,5\n-,\njam,7\n",
        "Sex,Count\nMale,2\nFemale,3\nAll,5\nMale,1\nFemale,6\nAll,7\n",
        "Group,Count\nSome,2\nMany,3\nAll,9\n",
        "Track,Length\na,3:45\nb,4:10\nc,7:55\n",
        "Item,Value\nTeam,Ops\nWeeks,12\nHours,37\n",
        "Text\nAnn  Lee\nBob  Kim\nCyd  Orr\n",
        "Mark\na\n---\nb\n",
    ],
    ids=format_test_id,
)
def test_ordinary_file_loads_without_a_question(load, text):
    assert load(text).table == split_lines(text)


@pytest.mark.parametrize("repeat_count", REPEAT_COUNTS)
@pytest.mark.parametrize("gap", ["\n", "\nOffices\n", ""], ids=ascii)
def test_second_table_of_text_stops_the_load(load_all_strategies, load, gap, repeat_count):
    first_table, second_table = PEOPLE + "Di,Ulm\n" * repeat_count, "Country,Status\nPeru,open\nChad,shut\n"
    text = first_table + gap + second_table
    first_clause, second_clause, _ = get_choices(load_all_strategies, text)
    assert load(text, first_clause).table == split_lines(first_table)
    assert load(text, second_clause).table == split_lines(second_table)


def test_wider_second_table_is_offered_by_the_long_row_error(load_all_strategies, load):
    first_table, second_table = SALES + "South,3\n" * 100, "Item,Qty,Price\ntea,5,1.5\n"
    text = f"{first_table}\nStock\n{second_table}"
    first_clause, second_clause, _ = get_choices(load_all_strategies, text)
    assert load(text, first_clause).table == split_lines(first_table)
    assert load(text, second_clause).table == split_lines(second_table)


@pytest.mark.parametrize("repeat_count", REPEAT_COUNTS)
@pytest.mark.parametrize(
    "notes",
    [
        "Source: annual survey\n",
        "\nNotes,\n1) Rounded to whole units,\n* provisional,\n",
        '\nFootnotes:\n1,"Estimates are final."\n2,"They may be revised."\n',
        "Total records: 3\n",
        "\nClosing balance:,42\n",
        "Figures may not add up due to rounding.\n",
        "\n" + "".join(f"({number}) See the annex\n" for number in range(1, 30)),
    ],
    ids=format_test_id,
)
@pytest.mark.parametrize("strategy", ["in_memory", "large_scan", "fast_path"])
def test_footnotes_are_loaded_and_pointed_out(load, notes, repeat_count, strategy):
    table = SALES + "South,3\n" * repeat_count
    loaded = load(table + notes, "", strategy)
    assert len(loaded.table) == len(list(filter(None, (table + notes).splitlines())))
    assert load(table + notes, find_footer_clause(loaded)).table == split_lines(table)


def test_footnotes_of_a_sheet_are_pointed_out(load, working_directory):
    workbook = Workbook()
    for row in [["Region", "Sales"], ["West", 10], ["East", 25], [], ["* provisional"]]:
        workbook.active.append(row)
    workbook.save(path := working_directory / "a.xlsx")
    assert load(path, find_footer_clause(load(path))).rows == [["West", "10"], ["East", "25"]]


@pytest.mark.parametrize(
    ("details", "total"),
    [
        ("Region,A,All\nWest,1,3\nEast,4,9\n", "All,5,12"),
        ("Region,Qty\n" + "West,2\n" * 300, "All,600"),
        ("Who,Hours\nAnn,7:45\nBo,8:30\n", "Total,16:15"),
        ("Who,Hours\nAnn,17:45:10\nBo,18:30:55\n", "Total,36:16:05"),
        ("Day,Hours\n2024-01-30,7:45\n2024-01-31,8:30\n", ",16:15"),
        ("Track,Length\na,45:30\nb,30:00\n", "Total,1:15:30"),
    ],
    ids=format_test_id,
)
def test_margin_or_total_of_durations_stops_the_load(load_all_strategies, load, details, total):
    text = f"{details}{total}\n"
    assert get_choices(load_all_strategies, text)[0] == "skipping total rows"
    assert load(text, "skipping total rows").table == load(details).table


@pytest.mark.parametrize(
    "text",
    [
        "Item,Qty\n----,---\ntea,5\njam,7\n",
        "Item,Qty\n==========\ntea,5\njam,7\n==========\n",
        "Item,Qty\r\ntea,5\r\njam,7\r\n\x1a\r\n",
        "```csv\nItem,Qty\ntea,5\njam,7\n```\n",
        "| Item | Qty |\n|:-----|----:|\n| tea  |   5 |\n| jam  |   7 |\n",
        "# Stock\n\n|Item|Qty|\n|:-|-:|\n|tea|5|\n|jam|7|",
        "Item | Qty\n--- | ---\ntea | 5\njam | 7\n",
        "+------+-----+\n| Item | Qty |\n+------+-----+\n| tea  |   5 |\n| jam  |   7 |\n+------+-----+\n",
        " Item | Qty\n------+-----\n tea  |   5\n jam  |   7\n",
        '"Item,Qty"\r\n"tea,5"\r\n"jam,7"\r\n',
        '"Item;""Qty"""\n"""tea"";5"\n"jam;7"\n',
        'Item,Qty\n"""tea"",5"\njam,7\n',
    ],
    ids=format_test_id,
)
def test_rulers_borders_and_quotes_around_lines_are_not_data(load_all_strategies, text):
    loaded = load_all_strategies(text)
    assert (loaded.table, loaded.types["Qty"]) == (split_lines("Item,Qty\ntea,5\njam,7"), "integer")


@pytest.mark.parametrize(("header", "row"), [("Item,Qty", "tea,5"), ("Genus,Habitat", "oak,wood")])
def test_ruler_between_rows_is_left_out_unless_empty_rows_are_kept(load_all_strategies, load, header, row):
    rows = f"{row}\n" * 200
    text = f"{header}\n{rows}-----,-----\n{rows}"
    loaded = load_all_strategies(text)
    assert (loaded.rows, loaded.notes) == (split_lines(rows) * 2, ["Left out 1 ruler row."])
    assert len(load(text, "keeping empty rows").rows) == 401


def test_markdown_cell_keeps_its_quotes_and_escaped_bars(load):
    assert load('| Id | Text |\n|---|---|\n| 1 | "a" \\| b |\n').rows == [["1", '"a" | b']]


@pytest.mark.parametrize(
    ("text", "clause"),
    [('"Last, First"\n"Lee, Ann"\n', ""), ('"Size (w,h)"\n"3,4"\n', ""), ('"a,b"\n"x,y"\n', 'separated by "tab"')],
    ids=format_test_id,
)
def test_one_column_of_quoted_values_stays_whole(load, text, clause):
    assert len(load(text, clause).types) == 1


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ("Name\tCost\tNote\nAnn\t1,5\nBo\t2,5\nCy\t3,5\tok\n", "Name,Cost,Note\nAnn,1.5,\nBo,2.5,\nCy,3.5,ok"),
        ('Name, Cost\nAnn, "1,5"\nBo, "2,5"\n', "Name,Cost\nAnn,1.5\nBo,2.5"),
    ],
    ids=format_test_id,
)
def test_decimal_comma_is_not_the_separator(load, text, table):
    assert load(text).table == split_lines(table)


def test_closing_balance_below_a_blank_row_is_pointed_out(load):
    table = "Day,Payee,Amount\n2024-01-30,Ann,5\n2024-01-31,Bo,7\n"
    text = f"{table}\nClosing balance,,112\n"
    assert load(text, find_footer_clause(load(text))).table == split_lines(table)


def test_second_table_with_years_for_names_stops_the_load(load_all_strategies, load):
    table = "Item,Qty,Price\ntea,5,1\njam,7,3\n"
    text = f"{table}\nTown,2019,2020\nYork,10,30\nHull,40,20\n"
    assert load(text, get_choices(load_all_strategies, text)[0]).table == split_lines(table)


def test_separator_is_found_when_titles_and_notes_outnumber_the_rows(load):
    text = "Report\nDraft\n\nItem\tQty\ntea\t5\njam\t7\n\nNotes\n[1] Rounded\n[2] Estimated\n"
    start_clause = get_choices(load, text)[0]
    end_clause = find_footer_clause(load(text, start_clause))
    assert load(text, f"{start_clause} {end_clause}").table == split_lines("Item,Qty\ntea,5\njam,7")


def test_widths_come_from_the_header_below_a_title_with_gaps(load):
    text = "ACME LTD       BALANCES\n\n"
    text += "Account  Name   Debit  Credit\n1000     Cash   12.50\n2000     VAT            45.25\n"
    expected = [["Account", "Name", "Debit", "Credit"], ["1000", "Cash", "12.50", ""], ["2000", "VAT", "", "45.25"]]
    assert load(text, get_choices(load, text)[0]).table == expected


def test_row_that_repeats_the_numbers_of_the_header_is_data(load_all_strategies):
    text = "Question,1,2,3,4,5\nPrice,3,4,10,8,2\nQuality,1,2,3,4,5\nSpeed,0,2,8,9,9\n"
    assert load_all_strategies(text).get_column("Question") == ["Price", "Quality", "Speed"]

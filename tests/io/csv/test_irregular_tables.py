"""Misaligned headers, stray quotes, several tables in one file, and tables that spaces separate."""

import gzip

import pytest

from ladle import LadleError
from ladle.limits import MAX_CELL_BYTES
from support.recipes import get_message

ITEMS = "Item,Qty,Price\ntea,5,1.5\njam,7,2.5\nham,9,3.5\n"
KEEP_CLAUSE = "keeping repeated headers"


def get_choices(load_function, content, clauses=""):
    with pytest.raises(LadleError) as caught:
        load_function(content, clauses)
    return caught.value.choices


def split_lines(text):
    return [line.split(",") for line in text.splitlines()]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Item,,Count,Cost", "tea,5,1.5"),
        (",Item,Count,Cost", "tea,5,1.5"),
        ("Item,Cost, net,Colour", "tea,1.5,red"),
        ("Date,ItemCount,Cost", "2024-01-15,tea,5,1.5"),
        ("ShopItem,Email,Note", "Oslo,tea,a@example.com,"),
        ("Item Count Cost", "tea,5,1.5"),
        ("ShopItem,Price,Note", "Oslo,tea,1.5,"),
        ('Count,"Item""Colour",Note', "5,tea,red,"),
    ],
)
def test_header_with_shifted_names_stops_the_load(load_all_strategies, load, header, row):
    text = f"{header}\n{row}\n{row}\n"
    assert get_choices(load_all_strategies, text)[0] == "skipping 1 row with no header"
    assert load(text, "skipping 1 row with no header").rows == [row.rstrip(",").split(",")] * 2
    if "," in header:
        assert len(load(text, "with a header").rows) == 2


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ("Item,Qty,Note\ntea,5\njam,7\n", "Item,Qty,Note\ntea,5,\njam,7,"),
        ("Item,Qty,\ntea,5\njam,7\n", "Item,Qty\ntea,5\njam,7"),
        ("Street Number\nMill 12\nHigh 7\n", None),
        ("Date of birth\nMon 5 1990\nTue 7 1985\n", None),
        ("Home phone number\n020 7946 0958\n020 7946 0959\n", None),
        ("Name,City,,\nAnn,Oslo,a,b\nBo,Lima,c,d\n", "Name,City,Column3,Column4\nAnn,Oslo,a,b\nBo,Lima,c,d"),
        ("Name,Qty\na,1\nb,3\nc,5\n\nd,several\ne,7\n", "Name,Qty\na,1\nb,3\nc,5\nd,several\ne,7"),
        ("Phone number\n555 1234\n555 9876\n", None),
        ("Name,Q1,Q2\nAnn,1,2\nBo,3,4\nDi,5,6\nEd,6,8\nFi,9,9\nCy,sick,away\nAl,5,7\n", None),
        ("name,a,b\nann,1,2\nbo,3,4\ndi,5,6\ned,6,8\nfi,9,9\ncy,sick,away\nal,5,7\n", None),
        ("Date,Cost\nMon 5,7,\nTue 6,9,\n", "Date,Cost\nMon 5,7\nTue 6,9"),
        ("Name,City\nAnn,Oslo\n\nBo,Lima\n", "Name,City\nAnn,Oslo\nBo,Lima"),
        ("Ann,NA,31\nBo,5,45\n", "Column1,Column2,Column3\nAnn,,31\nBo,5,45"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_ordinary_file_loads_without_a_question(load, text, table):
    assert load(text).table == split_lines(table or text)


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ('Item,"Qty,Price', ["Item", '"Qty', "Price"]),
        ('""Item","Qty","Price"', ['"Item', "Qty", "Price"]),
        ('"Item","Qty,"Price"', ["Item", '"Qty', "Price"]),
    ],
)
def test_stray_quote_in_the_header_is_text_under_the_offered_clause(load_all_strategies, header, names):
    text = f'{header}\n"tea, hot",5,1.5\n"jam",7,2.5\n'
    clause = get_choices(load_all_strategies, text)[0]
    assert load_all_strategies(text, clause).table == [names, ["tea, hot", "5", "1.5"], ["jam", "7", "2.5"]]


def test_stray_quote_in_a_row_is_text_under_the_offered_clause(load_all_strategies):
    text = '"Item","Size"\n"tea, hot","big\n"jam","small"\n'
    clause = get_choices(load_all_strategies, text)[0]
    assert load_all_strategies(text, clause).rows == [["tea, hot", '"big'], ["jam", "small"]]


@pytest.mark.parametrize("repeat_count", [0, 300])
@pytest.mark.parametrize(
    ("gap", "second_table"),
    [
        ("\n", "City,People\nOslo,700\nLima,900\n"),
        ("\nStaff\n", "Name,Age,Score\nAnn,30,1\nBo,41,2\n"),
        ("", "Item,Price,Qty\nnut,1.5,4\negg,2.5,6\n"),
        ("\n", "te,Age,Score\nAnn,30,1\nBo,41,2\n"),
    ],
    ids=ascii,
)
def test_second_table_stops_the_load(load_all_strategies, load, gap, second_table, repeat_count):
    first_table = ITEMS + "fig,2,4.5\n" * repeat_count
    text = first_table + gap + second_table
    first_clause, second_clause, keep_clause = get_choices(load_all_strategies, text)
    assert load(text, first_clause).table == split_lines(first_table)
    assert load(text, second_clause).table == split_lines(second_table)
    assert keep_clause == KEEP_CLAUSE
    assert len(load(text, KEEP_CLAUSE).table) == len(list(filter(None, text.splitlines())))


def test_second_table_with_the_same_years_stops_the_load(load_all_strategies):
    text = "Region,2020,2021\nN,5,6\nS,7,8\nE,1,3\n\nSector,2020,2021\nFarm,4,4\n"
    assert get_choices(load_all_strategies, text)[0] == 'stopping before the row that starts with "Sector"'


@pytest.mark.parametrize(
    ("text", "first_rows"),
    [
        ("x y z\n1 2.5 3\n4 5.5 6\n", "x,y,z\n1,2.5,3"),
        ("Site    Depth\nAlpha     1.5\nBeta     12.5\n", "Site,Depth\nAlpha,1.5"),
        ('"mpg" "name"\n"1" 21 "Mazda RX4"\n"2" 22 "Datsun"\n', "Column1,mpg,name\n1,21,Mazda RX4"),
        ("Site Depth Temp\nAlpha 1,5 12\nBeta 12,5 9\n", "Site,Depth,Temp\nAlpha,1.5,12"),
        ("name~uid\nroot~0\nbin~1\n", "name,uid\nroot,0"),
        ("A remark\n" * 45 + "year;mean\n" + "1959;315,98\n" * 3, "year,mean\n1959,315.98"),
        ("Printed,2024-01-15\n" + ITEMS, "Item,Qty,Price\ntea,5,1.5"),
        (",Sales,\nDept,H1,H2\nOps,1,5\n", "Dept,Sales H1,Sales H2\nOps,1,5"),
        (",Sales,Sales\n,sum,mean\nRegion,,\nEast,10,5\nWest,30,15\n", "Region,Sales sum,Sales mean\nEast,10,5"),
        ("Who,,At,\nFirst,Last,Street,City\nAnn,Lee,Mill,Leeds\n", "Who First,Who Last,At Street,At City"),
        (
            "Title,GDP\nCode,IHYQ\nSource,QNA\nUnit,%\n" + "".join(f"{1990 + index} Q1,7\n" for index in range(5)),
            "Column1,Column2\n1990 Q1,7",
        ),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_first_offered_clause_gives_the_table(load, text, first_rows):
    expected = split_lines(first_rows)
    assert load(text, get_choices(load, text)[0]).table[: len(expected)] == expected


@pytest.mark.parametrize(
    "rows",
    [
        [[*"a" * 70, "1"], [*"b" * 70, "5"], [*"c" * 69, "Total", "6"]],
        [["a", *"2" * 70, "1"], ["b", *"3" * 70, "5"], ["Total", *[""] * 70, "6"]],
        [["a", "1"], ["b", "5"], ["Gesamtergebnis", "6"]],
    ],
    ids=["late label", "late amount", "German label"],
)
def test_total_row_is_found_in_any_column(load_all_strategies, load, rows):
    header = [f"c{index}" for index in range(len(rows[0]))]
    text = "".join(",".join(row) + "\n" for row in [header, *rows])
    assert load(text, get_choices(load_all_strategies, text)[0]).rows == rows[:2]


def test_oversized_quoted_value_in_a_compressed_file_is_refused(load):
    value = ("y" * 999 + "\n") * (MAX_CELL_BYTES // 900)
    content = gzip.compress(f'a,b\n1,x\n2,"{value}"\n'.encode(), compresslevel=1)
    with pytest.raises(LadleError) as caught:
        load({"a.csv.gz": content})
    assert "line 3: a quote never closes, or a value is over" in get_message(caught.value)

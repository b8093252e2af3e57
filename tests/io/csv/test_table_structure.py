"""Headers, titles, total rows and repeated headers, in text files of every strategy and in workbooks."""

import pytest
from openpyxl import Workbook

from ladle import LadleError
from ladle.errors import ErrorCode
from support.recipes import get_message


def parse_table(text):
    return [line.split(",") for line in text.split("|")]


def get_error(load_function, *arguments):
    with pytest.raises(LadleError) as caught:
        load_function(*arguments)
    return caught.value


@pytest.mark.parametrize(
    ("text", "line", "details"),
    [
        ("R,Amt\nWest,10\nEast,25\nTotal,35\n", 4, "West,10|East,25"),
        ("R,Amt\nWest,10\nEast,20\nNorth,45\n,75\n", 5, "West,10|East,20|North,45"),
        ("Title\n\nR,Amt\nWest,10\n\nEast,25\n\nTOTAL:,35\n", 8, "West,10|East,25"),
        ("R;Amt\nA;1.000,50\nB;7,25\nSumme;1.007,75\n", 4, "A,1000.50|B,7.25"),
        ('R,Amt\nA,"$1,000.50"\nB,($0.25)\nTotal,"$1,000.25"\n', 4, None),
        ("R,Amt\nDebit,10\nCredit,-10\nTotal,0\n", 4, "Debit,10|Credit,-10"),
        ("Year,Amt\n2020,10\n2021,25\nTotal,35\n", 4, "2020,10|2021,25"),
        ("R,Qty,Price\nA,1,2.5\nB,3,3.5\nTotal,4,3\n", 4, "A,1,2.5|B,3,3.5"),
        ("R,Price,Amt\nA,2,10\nB,4,25\n,Total,35\n", 4, "A,2,10|B,4,25"),
        ("Id,R,Amt\n1,A,10\n2,B,25\n3,,35\n", 4, "1,A,10|2,B,25"),
        ("Day,Amt,Note\n2024-01-31,10,\n2024-02-01,25,\n,35,\n", 4, "2024-01-31,10,|2024-02-01,25,"),
        ("R,Amt\nOpening,99\nA,10\nB,25\nSubtotal,35\nC,1\n", 5, "Opening,99|A,10|B,25|C,1"),
        ("R,n\nW,1\nW Total,1\nE,2\nE,5\nE Total,7\nGrand Total,8\n", 6, "W,1|E,2|E,5"),
        (
            "R,n\na,1\nb,2\nSubtotal,3\nc,4\nd,5\nSubtotal,9\nTotal W,12\ne,6\nf,7\nSubtotal,13\ng,8\nh,9\n"
            "Subtotal,17\nTotal E,30\nTotal,42\n",
            4,
            "a,1|b,2|c,4|d,5|e,6|f,7|g,8|h,9",
        ),
        ("R,n\n" + "a,2\n" * 500 + "Subtotal,1000\n" + "a,2\n" * 500, 502, "|".join(["a,2"] * 1000)),
        ("R,n\n" + "a,2\n" * 500 + ",1000\n" + "a,2\n" * 500, 502, "|".join(["a,2"] * 1000)),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_total_row_stops_the_load_and_each_clause_resolves_it(load_all_strategies, load, text, line, details):
    error = get_error(load_all_strategies, text)
    assert (error.code, error.choices) == (ErrorCode.AMBIGUOUS_INPUT, ("skipping total rows", "keeping total rows"))
    assert f"line {line}:" in error.cause
    skipped = load_all_strategies(text, "skipping total rows")
    assert skipped.rows == parse_table(details) if details else len(skipped.rows) == 2
    assert "total row" in skipped.notes[0]
    assert len(load(text, "keeping total rows").rows) > len(skipped.rows)


@pytest.mark.parametrize(
    "text",
    [
        "Vendor,Amt\nShell,120\nEsso,80\nTotal Energies,95\n",
        "R,Amt\nWest,10\nEast,20\nNorth,30\n",
        "Dish,Amt\nRice,10\nSoup,20\nDim Sum,30\n",
        "a,b\n1,10\n2,20\n3,30\n",
        "Id,Name\n1,Ann\n2,Bo\n3,\n",
        "Qty,Note\n1,ok\n1,ok\n2,\n" + "5,ok\n7,ok\n3,\n" * 5,
        "Sex,n\nTotal,5\nMale,2\nFemale,3\nTotal,5\nMale,1\nFemale,4\nTotal,9\nMale,4\nFemale,5\n",
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_rows_that_only_resemble_totals_are_loaded(load_all_strategies, text):
    assert load_all_strategies(text).table == [line.split(",") for line in text.splitlines()]


def test_labelled_row_that_does_not_add_up_is_pointed_out(load_all_strategies):
    for clause in ("", "skipping total rows"):
        loaded = load_all_strategies("R,n\na,1\nb,2\nSubtotal,4\nc,5\n", clause)
        assert (len(loaded.rows), len(loaded.notes)) == (4, 1)
        assert '"Subtotal" is not the sum' in loaded.notes[0]


def test_skipped_total_does_not_affect_a_requested_type(load_all_strategies):
    text = "Day,n\n2024-01-31,1\n2024-02-01,5\nTotal,6\n"
    assert "skipping total rows" in get_error(load_all_strategies, text, "with Day as date").choices
    assert load_all_strategies(text, "with Day as date skipping total rows").types == {"Day": "date", "n": "integer"}


def test_totals_are_summed_within_each_file(load_all_strategies):
    files = {"1.csv": "k,n\na,1\nb,5\n", "2.csv": "k,n\nc,3\nd,4\nTotal,7\n", "3.csv": "k,n\ne,9\nTotal,9\n"}
    assert "2.csv, line 4" in get_error(load_all_strategies, files).cause
    assert load_all_strategies(files, "skipping total rows").get_column("k") == list("abcde")


@pytest.mark.parametrize(
    ("header", "row"),
    [("Item,Qty", "tea,5"), ("Name,City", "Ann,Oslo"), ("Country,2020", "Peru,7"), ("Item,Total", "tea,5")],
)
def test_repeated_headers_are_left_out(load_all_strategies, load, header, row):
    rows = f"{row}\n" * 100
    text = f"{header}\n{rows}{header}\n{rows}\ufeff{header}\n{rows}"
    loaded = load_all_strategies(text)
    assert (loaded.rows, loaded.notes[0]) == ([row.split(",")] * 300, "Left out 2 repeated header rows.")
    assert loaded.types == load(f"{header}\n{rows}").types
    assert len(load(text, "keeping repeated headers").rows) == 302


@pytest.mark.parametrize(
    ("text", "clause", "names"),
    [
        ("Day,Travel,,Total\n,Air,Rail,\nMon,1,2,3\n", "with 2 header rows", "Day,Travel Air,Travel Rail,Total"),
        (
            ",Plan,,Actual,\nDept,H1,H2,H1,H2\nOps,5,6,7,8\n",
            "with 2 header rows",
            "Dept,Plan H1,Plan H2,Actual H1,Actual H2",
        ),
        ("R,A,,B,\n,2023,2024,2023,2024\nN,5,6,7,8\n", "with 2 header rows", "R,A 2023,A 2024,B 2023,B 2024"),
        ("Report\n\nTime,Mass\ns,kg\n1,2.5\n2,3.5\n", "with 2 header rows", "Time s,Mass kg"),
        (
            "Name,Address,\n,Street,City\nAnn,Mill Lane,Leeds\n",
            "with 2 header rows",
            "Name,Address Street,Address City",
        ),
        ("K,A,,,\n,B,,C,\n,p,q,p,q\nk,1,2,3,5\n", None, "K,A B p,A B q,A C p,A C q"),
        ("Scan,taken Monday, March 4\nWave,Level\n4000,98.7\n3999,98.5\n", "skipping 1 row", "Wave,Level"),
        ("Staff list,Acme,Page 1\nName,City\nAnn,Oslo\nBo,Lima\n", "skipping 1 row", "Name,City"),
        ("Name,Units,Price\n,-,$\nAnn,3,2.5\nBo,4,3.5\n", "with 2 header rows", "Name,Units -,Price $"),
        ("Staff,as of Monday, March\nName,City\nAnn,Oslo\nBo,Lima\n", "skipping 1 row", "Name,City"),
        ("set=[1,2,3]\n" * 6 + "T;X\n1;15\n2;16\n3;17\n", "skipping 6 rows", "T,X"),
        ("set=[1,2,3]\n" * 90 + "T;X\n1;15\n2;16\n3;17\n", "skipping 90 rows", "T,X"),
        ("Unit,lab\nPoints,3\nMode,fast\nGain,2\nWave,Level\n1,5\n2,6\n3,8\n", "skipping 4 rows", "Wave,Level"),
        ("Tag\nred\ngreen\nblue;white\nblack;grey\npink;tan\n", 'separated by "tab"', "Tag"),
        ("Tag\nblue|white\nblack|grey\npink|tan\n", 'separated by "tab"', "Tag"),
        ("a;b|c\n1;2|3\n", 'separated by ";"', "a,b|c"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_first_offered_clause_gives_the_header(load_all_strategies, text, clause, names):
    if clause:
        assert get_error(load_all_strategies, text).choices[0] == clause
    assert list(load_all_strategies(text, clause or "with 3 header rows").types) == names.split(",")


@pytest.mark.parametrize(
    "text",
    [
        "Id,Name,City\n,Ann,\n2,Bo,Lima\n3,Cy,Rome\n",
        "Name,Q1,Q2\nAnn,absent,absent\nBo,1,2\nCy,3,5\n",
        "Item,Qty\ntea,some\njam,5\n",
        "Name,Born,Score\nAnn,1990,high\nBo,1985,7\n",
        "Item,Qty,Price\nTools,,\nSaw,1,5\n",
    ],
    ids=ascii,
)
def test_irregular_first_row_is_data(load, text):
    assert load(text).table == [line.split(",") for line in text.splitlines()]


def test_explicit_header_rows_include_a_row_with_one_group_name(load):
    loaded = load("Report\n,Sales,\nRegion,H1,H2\nWest,1,5\n", "with 2 header rows")
    assert loaded.table == parse_table("Region,Sales H1,Sales H2|West,1,5")


@pytest.mark.parametrize("clause", ["with 0 header rows", "with 2 header rows with no header", "with 9 header rows"])
def test_invalid_header_row_count_is_rejected(load, clause):
    assert get_error(load, "a,b\n1,2\n", clause).code is ErrorCode.INVALID_ARGUMENT


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ('"mass","height"\n"r1",1.5,20\n"r2",2.5,30\n', "Column1,mass,height|r1,1.5,20|r2,2.5,30"),
        ('"mass"\n"r1",1.5\n"r2",2.5\n', "Column1,mass|r1,1.5|r2,2.5"),
        ("Item,Qty\nDesk,1,\nLamp,7,\n", "Item,Qty|Desk,1|Lamp,7"),
        ("1.5e-03,2.5E+01\n2.0e-03,3.1E+01\n", "Column1,Column2|0.0015,25|0.002,31"),
        ("Staff list\nName;City\nAnn;Oslo\n", "Name,City|Ann,Oslo"),
        ("<DATE>,<OPEN>\nMon,5\n", "<DATE>,<OPEN>|Mon,5"),
    ],
    ids=ascii,
)
def test_header_is_detected(load_all_strategies, text, table):
    assert load_all_strategies(text).table == parse_table(table)


def test_workbook_sheet_has_header_rows_repeated_headers_and_totals(load, working_directory):
    workbook = Workbook()
    header = [["Dept", "Plan", None], [None, "H1", "H2"]]
    for row in [*header, ["Ops", 0.1, 1 / 3], *header, ["Lab", 0.2, 1 / 3], ["Total", 0.1 + 0.2, 2 / 3]]:
        workbook.active.append(row)
    workbook.save(path := working_directory / "a.xlsx")
    assert get_error(load, path).choices[0] == "with 2 header rows"
    assert "line 7" in get_error(load, path, "with 2 header rows").cause
    loaded = load(path, "with 2 header rows skipping total rows")
    assert (list(loaded.types), loaded.get_column("Plan H1")) == (["Dept", "Plan H1", "Plan H2"], ["0.1", "0.2"])


def test_treating_accepts_a_file_with_either_name(load):
    for header in ("Department", "Dept"):
        assert list(load(f"{header},n\nOps,5\n", "treating Department as Dept").types) == ["Dept", "n"]
    assert "Department" in get_message(get_error(load, "Team,n\nOps,5\n", "treating Department as Dept"))


@pytest.mark.parametrize(
    ("name", "content", "description"),
    [
        ("a.txt", '<orders>\n<order id="1"/>\n</orders>\n', "XML"),
        ("a.csv", '\ufeff <?xml version="1.0"?><a/>'.encode("utf-16-le"), "XML"),
        ("a.xls", "<table>\t<tr><td>tea</td></tr></table>", "HTML"),
        ("a.csv", "\n<HTML><BODY>Please log in</BODY></HTML>", "HTML"),
    ],
)
def test_markup_is_named(load, name, content, description):
    error = get_error(load, {name: content})
    assert error.code is ErrorCode.UNSUPPORTED
    assert description in error.cause


@pytest.mark.parametrize("header", ["Part,Cost,9", "part,cost,size"])
def test_header_of_a_second_table_is_not_offered_as_missing(load, header):
    notes = " ".join(load(f"Item,Qty,Price\na,1,2\nb,3,4\nc,5,7\n{header}\nd,6,8\ne,7,9\n").notes)
    assert "stopping before" in notes
    assert "as missing" not in notes


def test_row_with_only_a_counter_is_not_a_summed_row(load):
    assert len(load("id,n,s\n1,2,x\n2,,y\n3,2,\n4,1,x\n").rows) == 4

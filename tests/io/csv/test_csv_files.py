"""CSV dialects, encodings and malformed files. Most cases are loaded with every strategy."""

import gzip

import pytest

from ladle import LadleError, limits
from ladle.errors import ErrorCode
from support.recipes import get_message

EXPECTED_TABLE = [["Name", "Amount"], ["Ann Lee", "1.50"], ["Bo", "20.00"]]


@pytest.mark.parametrize(
    "text",
    [
        "Name,Amount\nAnn Lee,1.50\nBo,20.00",
        "Name,Amount\r\nAnn Lee,1.50\r\nBo,20.00\r\n",
        "Name,Amount\rAnn Lee,1.50\rBo,20.00\r",
        "Name,Amount\nAnn Lee,1.50\rBo,20.00\r\n",
        "Name,Amount\rAnn Lee,1.50\nBo,20.00\n",
        "Name,Amount\r\r\nAnn Lee,1.50\r\r\nBo,20.00\r\r\n",
        '\ufeff"Name","Amount"\n"Ann Lee","1.50"\n"Bo","20.00"\n',
        "Name;Amount\nAnn Lee;1,50\nBo;20,00\n",
        "Name\tAmount\nAnn Lee\t1,50\nBo\t20,00\n",
        "Name|Amount\nAnn Lee|1.50\nBo|20.00\n",
        'Name, Amount\nAnn Lee, "1.50"\nBo, 20.00\n',
        "sep=;\nName;Amount\nAnn Lee;1,50\nBo;20,00\n",
        "\ufeffsep=,\r\nTitle\r\nName,Amount\r\nAnn Lee,1.50\r\nBo,20.00\r\n",
        "Name,Amount,\nAnn Lee,1.50,\nBo,20.00,\n",
        "Name,Amount,\nAnn Lee,1.50\nBo,20.00\n",
        "Name,Amount\nAnn Lee,1.50,\nBo,20.00,\n",
        ",,\n,Name,Amount\n,Ann Lee,1.50\n,Bo,20.00\n",
        "\n\nName,Amount\n\nAnn Lee,1.50\n,\n  \n ,\nBo,20.00\n\n\n",
        "\n" * 300 + "Name,Amount\nAnn Lee,1.50\nBo,20.00\n" + ",\n" * 700,
        "Sales\nJanuary 2020\n\nName,Amount\nAnn Lee,1.50\nBo,20.00\n",
        '"Sales, all\nregions",\n,\nName,Amount\nAnn Lee,1.50\nBo,20.00\n',
        "Sales, all regions\nName;Amount\nAnn Lee;1,50\nBo;20,00\n",
        "# Made on Monday, by hand\n# Do not edit\nName,Amount\nAnn Lee,1.50\nBo,20.00\n",
        " Name ,Amount\u00a0\nAnn Lee,1.50\nBo,20.00\n",
        "Name,Amount\nAnn Lee,1.50\nBo,20.00\n\x1a",
    ],
    ids=lambda text: ascii(text[:50]),
)
def test_dialect_variants_load_the_same_table(load_all_strategies, text):
    loaded = load_all_strategies(text)
    assert (loaded.table, loaded.types) == (EXPECTED_TABLE, {"Name": "text", "Amount": "decimal"})


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        *((encoding, "Zoë|李雷") for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        *(("cp1252", names) for names in ("Müller|Bäckerei Süß", "José|Peña", "Café", "François|Crème brûlée", "5 €")),
        *(("cp1252", names) for names in ("São Paulo|Conceição", "Søren|Ålesund", "It’s “fine”", "£ rate", "20 °C")),
        ("cp1250", "Łódź|Gdańsk|Świętokrzyskie|Częstochowa|Wrocław"),
        ("cp1252", "Süd|West|West|Süd"),
        ("cp1252", "è|à"),
        ("cp1252", "naïve"),
        ("cp1250", "Kraków|Poznań"),
        ("cp1253", "Αθήνα|Θεσσαλονίκη"),
        ("cp1254", "İstanbul|Şişli|Ağrı"),
        ("cp1252", "Müller paid £5.00|£7.25"),
        ("cp1250", "Dvořák|Plzeň|České Budějovice"),
        ("cp1251", "Москва|Санкт-Петербург|Новосибирск"),
        ("cp932", "東京都|おおさか|カタカナの名前"),
        ("gb18030", "北京市|上海市|中华人民共和国"),
    ],
)
def test_encoding_is_detected(load_all_strategies, encoding, names):
    text = "Name,n\r\n" + "".join(f"{name},1\r\n" for name in names.split("|"))
    assert load_all_strategies(text.encode(encoding), strategies=("in_memory", "scan")).get_column(
        "Name"
    ) == names.split("|")


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r"])
def test_non_utf8_byte_after_the_sniffed_prefix_is_detected(load, compress, line_ending):
    text = "Name,n\n" + "plain,1\n" * 10_000 + "Müller,2\n"
    loaded = load(compress(text.replace("\n", line_ending).encode("cp1252")))
    assert (len(loaded.rows), loaded.rows[-1]) == (10_001, ["Müller", "2"])
    assert loaded.notes == ["The file is cp1252 text."]


@pytest.mark.parametrize("ascii_row_count", [0, 10_000])
def test_invalid_byte_in_utf8_file_is_reported_with_its_line(load, ascii_row_count):
    content = "Name,n\nZoë,1\nMüller,2\n".encode() + b"plain,1\n" * ascii_row_count + b"Caf\xe9,3\n"
    with pytest.raises(LadleError, match=f"a.csv, line {ascii_row_count + 4}, has bytes that are not utf-8") as caught:
        load(content)
    assert caught.value.code is ErrorCode.INVALID_ENCODING


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ('a,b\n"x, ""y""\nz",""\n1,2\n', [["a", "b"], ['x, "y"\nz', ""], ["1", "2"]]),
        ('a,b\r\n"x\r\ny","\r"\r\n', [["a", "b"], ["x\r\ny", "\r"]]),
        ('a,b\n3" wide,x\n5",y\n6",z\n', [["a", "b"], ['3" wide', "x"], ['5"', "y"], ['6"', "z"]]),
        ('"a\nb",c\nx,y\n', [["a\nb", "c"], ["x", "y"]]),
        ("a,b,c\nx\ny,z\nu,v,w\n", [["a", "b", "c"], ["x", "", ""], ["y", "z", ""], ["u", "v", "w"]]),
        ("a,a,,a_1\nw,x,y,z\n", [["a", "a_2", "Column3", "a_1"], ["w", "x", "y", "z"]]),
        ("x^2,y\nx^3,1\nx^4,2\n", [["x^2", "y"], ["x^3", "1"], ["x^4", "2"]]),  # Starts with a zlib signature.
        ("*,^a$,~part\nx,y,z\n", [["*", "^a$", "~part"], ["x", "y", "z"]]),
        (",x\n0,5\n1,7\n", [["Column1", "x"], ["0", "5"], ["1", "7"]]),
        ("a,b\n", [["a", "b"]]),
        ('a,b\nx,y\n""""', [["a", "b"], ["x", "y"], ['"', ""]]),
        (b"a,b\nx,Caf\xe9", [["a", "b"], ["x", "Café"]]),
        ("a\n1\n\n3" + "\n" * 20, [["a"], ["1"], [""], ["3"]]),
        ("a\n\n1\n", [["a"], [""], ["1"]]),
        ("Name\nLee; Ann\nBo\nCy\n", [["Name"], ["Lee; Ann"], ["Bo"], ["Cy"]]),
        ("Name\nLee, Ann\nKim, Bo\n", [["Name"], ["Lee, Ann"], ["Kim, Bo"]]),
        ("Name;Ort, Land\nA;Köln, DE\n", [["Name", "Ort, Land"], ["A", "Köln, DE"]]),
        ('a, b, c\nx,"y, z", w\n', [["a", "b", "c"], ["x", "y, z", "w"]]),
        ("Ann,5\nBo,7\n", [["Column1", "Column2"], ["Ann", "5"], ["Bo", "7"]]),
        ("1,2,3\n", [["Column1", "Column2", "Column3"], ["1", "2", "3"]]),
        (
            "Umsatz;\nId;Preis;Ort\n1;3,52;Au\n2;2,25;Ulm\n",
            [["Id", "Preis", "Ort"], ["1", "3.52", "Au"], ["2", "2.25", "Ulm"]],
        ),
        ("Amount\n1,5\n2,25\n", [["Amount"], ["1.5"], ["2.25"]]),
        ("Country,2019,2020\nPeru,5,6\n", [["Country", "2019", "2020"], ["Peru", "5", "6"]]),
        ("Size,10,20,50\nS,5,6,7\nM,1,2,3\n", [["Size", "10", "20", "50"], ["S", "5", "6", "7"], ["M", "1", "2", "3"]]),
        ('Zip,n\n="00501",1\n="10001",2\n', [["Zip", "n"], ['="00501"', "1"], ['="10001"', "2"]]),
    ],
    ids=ascii,
)
def test_unusual_valid_files_load(load_all_strategies, text, table):
    assert load_all_strategies(text).table == table


@pytest.mark.parametrize(
    ("text", "clause", "table"),
    [
        ("a:b\n1:2\n", 'separated by ":"', [["a", "b"], ["1", "2"]]),
        ('a||b\n"x||y"||2\n', 'separated by "||"', [["a", "b"], ["x||y", "2"]]),
        ("a¦b\n1¦2\n", 'separated by "¦"', [["a", "b"], ["1", "2"]]),
        ("a,b\nè,x\n".encode("cp850"), "with the encoding cp850", [["a", "b"], ["è", "x"]]),
        ('\ufeff"a",b\n1,2\n'.encode("utf-16-le"), "with the encoding utf-16-le", [["a", "b"], ["1", "2"]]),
        ("\ufeffa,b\nc,d\n", "with no header", [["Column1", "Column2"], ["a", "b"], ["c", "d"]]),
        ("1,7\n5,2\n", "with a header", [["1", "7"], ["5", "2"]]),
        ('x,y,z\n\n"odd" one\na,b\n1,2\n', "skipping 3 rows", [["a", "b"], ["1", "2"]]),
        ("a,b\n1,2\nTotal,2\n\n,,x, y\n\n", "skipping the last 2 rows", [["a", "b"], ["1", "2"]]),
        ("a,b\n1,2\n", "skipping the last 5 rows", [["a", "b"]]),
        ('a,b\n1,2\n , Total\nx,y,z,"\n', 'stopping before the row that starts with "Total"', [["a", "b"], ["1", "2"]]),
        ("a,b\n1,2\n\n,\n3,4\n", "keeping empty rows", [["a", "b"], ["1", "2"], ["", ""], ["", ""], ["3", "4"]]),
    ],
    ids=ascii,
)
def test_read_clause_is_applied(load_all_strategies, text, clause, table):
    assert load_all_strategies(text, clause).table == table


@pytest.mark.parametrize(
    ("content", "code", "message"),
    [
        ('a,b\n"1\n1",2\n\n3,4,5\n', ErrorCode.MALFORMED_FILE, "a.csv, line 5: the row has 3 values, for 2 columns"),
        ("a,b,\n" + "1,2,\n" * 100 + "1,2,,4\n", ErrorCode.MALFORMED_FILE, "a.csv, line 102: the row has 4 values"),
        ("a,b\n" + "1,2,\n" * 100 + "1,2,3\n", ErrorCode.MALFORMED_FILE, "a.csv, line 102: the row has 3 values"),
        ("sep=;\na;b\n1;2;3\n4;5\n", ErrorCode.MALFORMED_FILE, "a.csv, line 3: the row has 3 values"),
        ('a,b\n1,"x\n2,y\n', ErrorCode.MALFORMED_FILE, "a.csv, line 2: a quote opens and never closes"),
        (
            "a,b\n" + "1,2\n" * 100 + '1,"x\n2,"y"\n3,z"\n',
            ErrorCode.MALFORMED_FILE,
            "a.csv, line 102: a quote opens and never closes",
        ),
        (
            "a,b\n" + "1,2\n" * 100 + '1,"say "hi" now"\n',
            ErrorCode.MALFORMED_FILE,
            "a.csv, line 102: a quoted value goes on",
        ),
        ("a,b\n" + "1,2\n" * 100 + '1,""hi""\n', ErrorCode.MALFORMED_FILE, "a.csv, line 102: a quoted value goes on"),
        (
            "Report:,Sales\nDay:,2024-01-31\nRegion,n\nN,5\n",
            ErrorCode.AMBIGUOUS_INPUT,
            "Add `skipping 2 rows` for the columns Region and n",
        ),
        ("Email,\na@x,\nv@x,bounced\nb@x,\n", ErrorCode.AMBIGUOUS_INPUT, "Add `skipping 0 rows` for the column Email"),
        ("", ErrorCode.EMPTY_FILE, "a.csv is empty"),
        ("\ufeff\n \n", ErrorCode.EMPTY_FILE, "a.csv is empty"),
        (bytes(range(256)) * 4, ErrorCode.UNSUPPORTED, "a.csv is not text"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\1\0\0\0\1\0\x08\x06\0\0\0", ErrorCode.UNSUPPORTED, "a.csv is not text"),
        (b"%PDF-1.7\n", ErrorCode.UNSUPPORTED, "a.csv is a PDF document"),
        (b"<!DOCTYPE html>\n<html><body>Please log in</body></html>\n", ErrorCode.UNSUPPORTED, "a.csv is a web page"),
        (gzip.compress(b"a,b\n1,2\n" * 9000, mtime=0)[:-20], ErrorCode.MALFORMED_FILE, "a.csv is damaged or cut short"),
    ],
    ids=lambda value: ascii(value[-20:]),
)
def test_invalid_file_gives_same_error_in_every_strategy(load_all_strategies, content, code, message):
    with pytest.raises(LadleError) as caught:
        load_all_strategies(content)
    assert caught.value.code is code
    assert message in get_message(caught.value)


@pytest.mark.parametrize(
    ("separator", "cause"),
    [('""', 'The separator "" is invalid: it is empty.'), ('"a""b"', r'The separator "a\"b" is invalid: it contains')],
)
def test_invalid_separator_error_names_the_value(load, separator, cause):
    with pytest.raises(LadleError) as caught:
        load("a,b\n1,2\n", f"separated by {separator}")
    assert caught.value.code is ErrorCode.INVALID_ARGUMENT
    assert caught.value.cause.startswith(cause)


@pytest.mark.parametrize("quote", ["", '"'])
def test_cell_over_size_limit_is_rejected(load, quote):
    with pytest.raises(LadleError, match=r"16\.0 MB"):
        load("a,b\n" + "x,y\n" * 100 + f"{quote}{'x' * (limits.MAX_CELL_BYTES + 1)}{quote},z\n" + "x,y\n" * 100)


def test_bank_statement_loads_with_suggested_clause(load_all_strategies):
    text = (
        '"Konto:";"DE00 1234";\n"Von:";"01.01.2020";\n"Kontostand:";"1.234,50 EUR";\n\n'
        '"Tag";"Empfänger";"Betrag";\n"02.01.2020";"Bäckerei";"-7,25";\n"03.01.2020";"Gehalt";"2.000,00";\n'
    ).encode("cp1252")
    with pytest.raises(LadleError, match="Add `skipping 4 rows` for the columns Tag, Empfänger and Betrag"):
        load_all_strategies(text)
    rows = load_all_strategies(text, "skipping 4 rows").rows
    assert rows == [["2020-01-02", "Bäckerei", "-7.25"], ["2020-01-03", "Gehalt", "2000.00"]]


def test_notes_report_detected_format_and_skipped_rows(load_all_strategies):
    assert load_all_strategies("Report\n a ;b;b;\nx;1;2;\n\ny;3\nTotal;9;7;\n").notes == [
        "The file is separated by semicolons. Trimmed the spaces around column names. "
        "Repeated column names became b_1. Filled 1 short row with missing values (line 5). "
        "Left out 1 title row above the header, 1 column with neither name nor value and 1 empty row.",
        'The last row ("Total") looks like notes or totals. To load without, add `skipping the last 1 row`.',
    ]
    assert load_all_strategies("a,b\nx,\n,\ny,2\n", "keeping empty rows").notes == []
    assert load_all_strategies("a,b\nx,1\nThe end\n", "skipping the last row").notes == [
        'Left out 1 row, from "The end" on.'
    ]
    stopped_early = load_all_strategies(
        "a,b\nx,1\nTotal Wine,2\ny,3\nTotal,6\n", 'stopping before the row that starts with "Total"'
    )
    assert stopped_early.notes == ['Left out 3 rows, from "Total Wine" on.']
    assert "`with no header`" in load_all_strategies("Rent,2000\nFood,350\n").notes[0]
    assert load_all_strategies("Country,2020,2021\nPeru,350,4\n").notes == []


@pytest.mark.parametrize(
    ("text", "names", "row_count"),
    [
        ("Amount,\n10,\n20,\n30,check\n40,\n50,\n", ["Amount", "Column2"], 5),
        ("Email,\n" + "a@x,\n" * 12 + "v@x,bounced\nb@x,\n", ["Email", "Column2"], 14),
        ("Name,,\nAnn,1,2\nBo,3,4\n", ["Name", "Column2", "Column3"], 2),
        ("Ann,2024-01-05\nBo,2024-01-06\n", ["Column1", "Column2"], 2),
        ("Ann,12,25,31\nBo,15,27,33\nCy,19,21,40\nDi,1,2,5\n", ["Column1", "Column2", "Column3", "Column4"], 4),
        ("Report\n2024\nName,n\nAnn,1\n", ["Name", "n"], 1),
        ("a\nb\nc\nd\ne\nName,n\nAnn,1\n", ["Name", "n"], 1),
    ],
    ids=ascii,
)
def test_data_row_is_not_detected_as_title_or_header(load_all_strategies, text, names, row_count):
    loaded = load_all_strategies(text)
    assert (list(loaded.types), len(loaded.rows)) == (names, row_count)

"""Headers, titles and totals that have no usual name or label, and the ordinary files that resemble them."""

import pytest

from ladle import LadleError

PLANTS = "Genus,Habitat,Habit\noak,wood,tall\nash,hedge,tall\nbox,garden,low\n"
ANSWERS = "Smoker,Insured\nYes,No\nNo,No\nNo,Yes\n"
SPECTRUM = "Wavelength,Absorbance\n" + "".join(f"{400 + index},0.{index + 11}1\n" for index in range(40))


def split_lines(text):
    return [line.split(",") for line in text.splitlines()]


def format_test_id(value):
    return ascii(value)[:30]


def get_choices(load_function, content):
    with pytest.raises(LadleError) as caught:
        load_function(content)
    return caught.value.choices


def build_settings(row_count):
    return "".join(f"Setting {index},{('POINT', '20', 'ANSI')[index % 3]}\n" for index in range(row_count))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Flora of Kent,Spring survey\n" + PLANTS, PLANTS),
        ("Flora of Kent,Spring survey,Second edition\n" + PLANTS, PLANTS),
        ("Field survey,Spring wave\n" + ANSWERS, ANSWERS),
        ("Table 4,Results by site\nCause,Freq\nClosure,67\nMerger,38\n", "Cause,Freq\nClosure,67\nMerger,38"),
        ("Readings, site 4\nDepth\n1.5\n2.5\n", "Depth\n1.5\n2.5"),
        ("Plant,Ecology,Ecology\n" + PLANTS, PLANTS.replace("Genus,Habitat,", "Plant Genus,Ecology Habitat,Ecology ")),
        ("Line,2023,2024\n,£000,£000\nSales,10,50\nRent,11,60\n", "Line,2023 £000,2024 £000\nSales,10,50\nRent,11,60"),
        ("Town,Age,\n,0-14,15-64\nYork,10,50\nHull,11,60\n", "Town,Age 0-14,Age 15-64\nYork,10,50\nHull,11,60"),
        ("Size,Width,Width\n,10,20\nS,1.5,2.5\nM,3.5,4.5\n", "Size,Width 10,Width 20\nS,1.5,2.5\nM,3.5,4.5"),
        ("Id,Travel,\n,Bus,Train\n7,Bus,\n9,,Train\n", "Id,Travel Bus,Travel Train\n7,Bus,\n9,,Train"),
        (
            ",Actual,Plan\n,2024-03-31,2024-04-30\nIn,9,7\nOut,8,5\n",
            "Column1,Actual 2024-03-31,Plan 2024-04-30\nIn,9,7\nOut,8,5",
        ),
        (
            "Loans,Branch: West\nWho,Book\nAl Lee,Emma\nBo Fox,Kim\nCy Roe,She\n",
            "Who,Book\nAl Lee,Emma\nBo Fox,Kim\nCy Roe,She",
        ),
        ("Model,DS1\nFirmware,4\nInterval,2\nLength,1200\nUnits,V\n,\n" + SPECTRUM, SPECTRUM),
        ("user:uid:shell\nann:1001:bash\nbo:1002:zsh\n", "user,uid,shell\nann,1001,bash\nbo,1002,zsh"),
        (PLANTS + "\nBird,Nest,Diet\nwren,bush,insects\nrook,tree,grain\n", PLANTS),
    ],
    ids=format_test_id,
)
def test_offered_clause_gives_the_table(load_all_strategies, load, text, expected):
    assert split_lines(expected) in (load(text, clause).table for clause in get_choices(load_all_strategies, text)[:2])


@pytest.mark.parametrize("row_count", [34, 35, 70])
def test_table_below_a_long_list_of_settings_is_offered(load_all_strategies, load, row_count):
    text, clause = f"{build_settings(row_count)}\n{SPECTRUM}", f"skipping {row_count + 1} rows"
    assert clause in get_choices(load_all_strategies, text)
    assert load(text, clause).table == split_lines(SPECTRUM)


@pytest.mark.parametrize(
    "text",
    [
        "Word,Translation\nMonday,Montag\ndog,chien\ncat,chat\n",
        "Common name,Typical habitat\nOak,Wood\nAsh,Hedge\n",
        "Service,Price,Minutes\nConsultation,Free,Varies\nCut,25,30\nColour,60,90\n",
        "Day,Opens,Guests\nMonday,Holiday,\nTuesday,9,17\nFriday,8,12\n",
        "Code,Name,Amount\nA,Assets,\n100,Cash,5\n110,Bank,7\n\nL,Liabilities,\n200,Loan,3\n210,Tax,1\n",
        "Book,Author,Year\nBeowulf,Anonymous,c. 1000\nEmma,Austen,1815\nUlysses,Joyce,1922\n",
        "Time (h:m)\n10:30\n11:45\n",
        "Role,Account\nCustomer,Opening balance\nAdmin,Sales\nGuest,Rent\n",
        "Team,Score,Score_1\n,1,2\nReds,5,3\nBlues,4,4\n",
        "Customer Phone Number\n020 7215 5000\n020 7215 5001\n",
        "Line,Amount\nSales,90\nCosts,-40\nNet profit,50\n",
    ],
    ids=format_test_id,
)
def test_ordinary_file_loads_without_a_question(load, text):
    assert load(text).table == split_lines(text.replace("\n\n", "\n"))


def test_column_of_dates_with_month_names_is_not_split_at_spaces(load):
    assert load("Invoice Due Date\n12 March 1990\n3 May 1985\n").rows == [["1990-03-12"], ["1985-05-03"]]


def test_row_of_negative_decimals_is_no_header_of_dates(load_all_strategies):
    text = "1.5,2.5\n-0.35,-0.36\n0.64,0.65\n0.11,0.12\n"
    assert load_all_strategies(text).rows == split_lines(text)


def test_header_with_one_name_is_found_above_a_section_heading(load_all_strategies):
    loaded = load_all_strategies("Profit and Loss\n\n,Amount\nIncome,\nSales,100\nFees,50\nCosts,\nRent,20\n")
    assert loaded.table == split_lines("Column1,Amount\nIncome,\nSales,100\nFees,50\nCosts,\nRent,20")


@pytest.mark.parametrize(
    "total",
    [
        *(f"{label},12,45%" for label in ("Total.", "\xa0Total\xa0", "West (total)", "GrandTotal", "Total1")),
        '"Total, all sites",12,45%',
        "Gesamtbetrag,12,45%",
        ",12,45%",
    ],
    ids=format_test_id,
)
def test_total_with_a_decorated_label_or_a_rate_stops_the_load(load_all_strategies, load, total):
    details = "Page,Views,Bounces\nhome,5,50%\nshop,7,40%\n"
    assert get_choices(load_all_strategies, f"{details}{total}\n")[0] == "skipping total rows"
    assert load(f"{details}{total}\n", "skipping total rows").table == split_lines(details)


@pytest.mark.parametrize("last_row", ["Closing balance,,112", "Balance carried forward,,112", "Average,,6"])
def test_balance_or_average_below_text_is_pointed_out(load_all_strategies, last_row):
    loaded = load_all_strategies(f"Payee,Memo,Amount\nAnn,rent,5\nBo,fees,7\n{last_row}\n")
    assert len(loaded.rows) == 3
    assert any("skipping the last 1 row" in note for note in loaded.notes)


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods", "json", "jsonl", "parquet", "zip"])
def test_web_page_is_named_whatever_its_suffix(load, suffix):
    with pytest.raises(LadleError, match=rf"a\.{suffix} is a web page"):
        load({f"a.{suffix}": "<html><body>Sign in</body></html>"})


def test_stop_names_its_clauses_although_another_clause_fails_under_each(load):
    with pytest.raises(LadleError) as caught:
        load("Item,Mass\nName,kg\ntea,5\njam,7\n", "with Mass as number")
    assert "Adding `with 2 header rows` leads to: There is no column Mass." in caught.value.hints

from pathlib import Path

import openpyxl
import pytest

import ladle
from ladle.lineage.answers import CalculatedCell, Calculation, Operand
from ladle.lineage.explain import explain_cell
from ladle_grammar.parser import parse_sentence
from support.explanations import list_source_rows, open_dispatcher
from support.files import read_file, write_file
from support.releases import alter_rounding

ORDERS = "Id,Region,Product,Units\n1,West,Tea,2\n2,East,Jam,3\n3,West,Jam,\n4,West,Nut,5\n5,East,Tea,7\n"
LOADS = "Load prices.csv as Prices\nLoad orders.csv as Orders\n"
TOTALS = "Compute the sum of Units as Total for each Region and call it Totals"


@pytest.fixture(autouse=True)
def input_files():
    write_file("orders.csv", ORDERS)
    write_file("prices.csv", "Product,Price\nTea,10\nJam,40\nOil,90\n")


def run_explain(steps, sentence):
    ladle.run(LOADS + steps)
    with open_dispatcher() as dispatcher:
        return explain_cell(dispatcher.session, parse_sentence(sentence))


def list_source_lines(steps, sentence):
    """Return the source rows as `o2` for line 2 of orders.csv, and `p3` for line 3 of prices.csv."""
    ladle.run(LOADS + steps)
    return " ".join(row["File"][0] + row["Line"] for row in list_source_rows(sentence))


@pytest.mark.parametrize(
    ("steps", "cell", "expected"),
    [
        ("Sort by Units descending", "Units in row 1", "o6"),
        ("Look up Price from Prices by Product", "Price in row 2", "p3 o3"),
        ("Join Orders and Prices on Product keeping all rows", "Price in row 4", "o5"),
        ("Join Orders and Prices on nearest Units = Price", "Product_Prices in row 1", "p2 o2"),
        ("Join Orders and Prices where Units * 10 > Price", "Units in row 3", "p2 o5"),
        ("Join Orders and Prices on Product\nCompute the count as N", "N", "p2 p2 p3 p3 o2 o3 o4 o6"),
        ("Merge Orders and Prices horizontally", "Price in row 3", "p4 o4"),
        ("Keep the rows that are in Prices by Product", "Units in row 4", "o6"),
        ("Create the column X as the running total of Units for each Region", "X in row 3", "o2 o4"),
        ("Create the column X as the running total of Units in order of Id descending", "X in row 4", "o5 o6"),
        ("Create the column X as the moving average of Units over 2 rows", "X in row 5", "o5 o6"),
        ("Create the column X as the previous Units for each Region", "X in row 5", "o3"),
        ("Create the column X as the rank of Units for each Region", "X in row 2", "o3 o6"),
        ("Create the column X as Units / the sum of Units for each Region", "X in row 2", "o3 o6"),
        ("Fill missing values in Units with the previous value", "Units in row 3", "o3"),
        ("Fill missing values in Units with the average of Units", "Units in row 1", "o2"),
        ("Fill missing values in Units by interpolation", "Units in row 3", "o3 o4 o5"),
        ("Create the column X as Units / the sum of Price of Prices", "X in row 1", "p2 p3 p4 o2"),
        (
            "Set the variable T to the sum of Price of Prices\nCreate the column X as Units / T",
            "X in row 1",
            "p2 p3 p4 o2",
        ),
        ("Pivot Product with the sum of Units for each Region", "Tea in row 2", "o6"),
        ("Pivot Product with the number of rows for each Region with totals", "Tea in row 3", "o2 o6"),
        ("Pivot Product with the sum of Units for each Region with totals", "Total in row 2", "o3 o6"),
        ("Compute the sum of Units as N for each Region and Product with totals", "N in row 4", "o2 o4 o5"),
        ("Compute the sum of Units as N for each floor(Id / 4) as Late", "N in row 2", "o5 o6"),
        ("Unpivot Id and Units", "Value in row 4", "o3"),
        ("Use Prices\nTranspose", "Jam in row 1", "p3"),
        ("Use Prices\nTranspose\nUse the first row as the header\nCompute the count as N", "N", ""),
        ("Use the first row as the header", "West in row 1", "o3"),
        ("Repeat each row 2 times\nCompute the sum of Units as N for each Region", "N in row 2", "o3 o3 o6 o6"),
        ("Keep the rows where Id > 9\nCompute the count as N", "N", ""),
        (f"{TOTALS}\nJoin Orders and Totals on Region", "Units in row 2", "o3"),
        (f"{TOTALS}\nJoin Orders and Totals on Region\nCreate the column X as Units / Total", "X in row 2", "o3 o6"),
        ("Use Orders and call it Copy\nJoin Orders and Copy on Units = Id", "Product_Copy in row 1", "o3"),
        ("Group similar values in Region\nRename the dataset Orders to Sales", "Region in row 2", "o3"),
    ],
)
def test_source_rows(steps, cell, expected):
    assert list_source_lines(steps, f"Explain {cell}") == expected


def test_explanation_has_the_steps_that_shaped_the_value_with_their_operands():
    steps = """Set the variable Rate to 2
Look up Price from Prices by Product
Create the column Unrelated as Id + 1
Create the column Amount as Units * Price * Rate
Compute the sum of Amount / the number of rows as Mean for each Region"""
    explanation = run_explain(steps, 'Explain Mean where Region is "East"')
    assert (explanation.row_number, explanation.value) == (2, "190")
    assert [step.step.number for step in explanation.steps] == [1, 2, 3, 4, 6, 7]
    amount, mean = (step.calculations[0] for step in explanation.steps[-2:])
    operands = [Operand("Units", ["3"]), Operand("Price", ["40"]), Operand("Rate", ["2"])]
    assert (amount.formula, amount.cell_count, amount.cells[0]) == ("Units * Price * Rate", 2, (2, "240", operands))
    assert mean.cells[0].operands == [Operand("the sum of Amount", ["380"]), Operand("the count of rows", ["2"])]


def test_step_without_a_formula_shows_the_earlier_value():
    explanation = run_explain('Replace "Tea" with "Chai" in Product', "Explain Product in row 1")
    cell = CalculatedCell(1, "Chai", [Operand("Product", ["Tea"])])
    assert explanation.steps[-1].calculations == [Calculation("Product", None, [cell], 1)]


def test_conditional_update_shows_its_condition():
    (calculation,) = run_explain("Set Units to Id * 2 where Units > 4", "Explain Units in row 4").steps[-1].calculations
    assert calculation.cells == [(4, "8", [Operand("Units", ["5"]), Operand("Id", ["4"])])]


def test_generated_rows_are_a_source_without_a_file():
    (source,) = run_explain("Create the dataset D with N from 5 to 9", "Explain N in row 3").sources
    assert (source.has_lines, source.rows.table.row_numbers, source.rows.table.columns[0].cells) == (False, [3], ["7"])


def test_saved_rows_keep_columns_that_are_named_like_their_location():
    write_file("a.csv", "File,Line,N\nx,70,1\n")
    write_file("b.csv", "N,Line\n2.5,first\n")
    ladle.run("Load a.csv as A\nLoad b.csv as B\nConcatenate A and B keeping all columns\nCompute the sum of N as S")
    list_source_rows("Explain S")
    assert read_file("trace.csv") == "File,Line,File_1,Line_1,N\na.csv,2,x,70,1\nb.csv,2,,first,2.5\n"


def test_saving_records_nothing_and_takes_any_format(cli):
    cli.run_recipe(LOADS + TOTALS)
    runs = cli("do", "List the runs").out
    assert "Saved 2 source rows as trace.xlsx" in cli.run_steps("Explain Total in row 2 and save it as trace.xlsx")
    assert list(openpyxl.load_workbook("trace.xlsx").active.values)[1] == ("orders.csv", 3, 2, "East", "Jam", 3)
    assert cli("do", "List the runs").out == runs


def test_pattern_leaves_out_the_source_rows_that_its_recipe_saves(cli):
    for _ in range(2):
        cli.run_recipe('Load the files "o*.csv" as A\nExplain Units in row 1 and save it as other.csv')
        assert len(cli.show_data_rows("A")) == 5


def test_dataset_of_a_forgotten_run_is_a_source_without_lines(cli):
    cli.run_recipe(LOADS + TOTALS)
    cli.run_recipe("Use Totals from run 1\nSort by Total descending", name="other.recipe")
    cli("clean", "--forget", "1")
    assert list_source_rows("Explain Total in row 1") == [{"File": "", "Line": "", "Region": "East", "Total": "10"}]


def test_failed_recipe_saves_no_source_rows(cli):
    cli.run_recipe(f"{LOADS}Explain Units in row 1 and save it as trace.csv\nSort by Nothing", status=1)
    assert not Path("trace.csv").exists()


def test_old_run_is_explained_after_its_file_has_changed(cli):
    cli.run_recipe(LOADS + TOTALS)
    write_file("orders.csv", "Id,Region,Product,Units\n9,West,Tea,1\n")
    cli.run_recipe(LOADS + TOTALS + "\nConcatenate Totals and Totals from run 1 and call it Both")
    for cell in ('Total of Totals from run 1 where Region is "East"', "Total of Both in row 3"):
        assert [(row["Line"], row["Id"]) for row in list_source_rows(f"Explain {cell}")] == [("3", "2"), ("6", "5")]
    assert "Step 3 of run 1: Compute" in cli("do", "Explain Total of Both in row 3").out


def test_step_that_now_gives_other_values_is_not_explained(cli, monkeypatch):
    cli.run_recipe(LOADS + "Create the column X as round(Units / 4)")
    alter_rounding(monkeypatch)
    assert "Orders, version 2" in cli.run_failing_steps("Explain X in row 2")


@pytest.mark.parametrize(
    ("sentence", "message"),
    [
        ("Explain Units", "or type: Explain Units in row 1"),
        ('Explain Units where Region is "East"', "2 rows of Orders, version 1 match (rows 2 and 5)"),
        ("Explain Units in row 6", "has no row 6: it has 5 rows"),
        ("Explain Units in row 0", "has no row 0"),
        ("Explain Units where Id = 9", "has no such row"),
        ("Explain Colour in row 1", "There is no column Colour"),
    ],
)
def test_sentence_must_name_one_cell(cli, sentence, message):
    assert message in cli.run_failing_steps(LOADS, sentence)


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("Explain the total for West", 'Explain Total where Region is "West"'),
        ("Where does Units of Orders in row 2 come from?", "Explain Units of Orders in row 2"),
        (
            "Trace the rows of Orders, version 1 where Product is Nut",
            'Trace the rows of Orders, version 1 where Product is "Nut"',
        ),
        ("What happened to the East orders?", 'Trace the rows of Orders where Region is "East"'),
    ],
)
def test_plain_english_gives_the_canonical_answer(cli, text, canonical):
    cli.run_steps(LOADS, TOTALS)
    assert cli("do", text).out == cli("do", canonical).out


def test_control_characters_are_escaped(cli):
    write_file("a.csv", "T,N\n\x1b[31mred,1\n")
    cli.run_steps("Load a.csv as A", "Create the column U as upper(T)", 'Keep the rows where T is "x"')
    output = cli("do", "Explain U of A, version 2 in row 1", "Trace row 1 of A, version 1").out
    assert "red" in output and "\x1b" not in output


@pytest.mark.spark
def test_spark_gives_the_same_source_rows(cli):
    steps = ["Keep the rows where Id > 1", "Join Orders and Prices on Product", TOTALS]
    cli("do", "--engine", "spark", LOADS, *steps, "Explain Total in row 1 and save it as spark.csv")
    cli.run_steps("Explain Total in row 1 and save it as polars.csv")
    assert read_file("spark.csv") == read_file("polars.csv")

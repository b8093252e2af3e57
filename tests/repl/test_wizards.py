"""Each wizard, driven through a pseudo-terminal."""

from support.files import write_file
from support.terminal import CTRL_A, CTRL_C, CTRL_U, DOWN, ESC, UP


def test_concatenate_wizard_builds_the_step(start_repl, input_files, cli):
    cli.run_steps("Load a.csv", "Load b.csv", "Load c.csv")
    terminal = start_repl()
    screen = terminal.enter_sentence("Concatenate")
    assert "[1] b  2 rows, 2 columns" in screen
    assert "[2] c  1 row, 3 columns" in screen
    terminal.send_keys(CTRL_A * 2 + "\r")
    terminal.wait_for_text("Tick at least 2")
    assert "> keep" in terminal.submit_keys("c a b \r")
    screen = terminal.submit_keys(DOWN + "\r")
    assert "c lacks [Unit Price]" in screen
    assert "> all" in screen
    assert "Same columns" in terminal.submit_keys()
    assert "not finished" in terminal.submit_keys("Size as\r")
    assert "Source column" in terminal.submit_keys(" Unit\t\r")
    assert "1 duplicate row" in terminal.submit_keys("Came from\r")
    terminal.submit_keys("name\r")
    assert "now Both ways" in terminal.submit_keys("Both ways\r")
    assert "c> Concatenate the datasets c, a and b as [Both ways] remove all duplicates" in terminal.submit_keys()
    assert cli.show_csv() == "Id,Colour,Unit Price,Came from\n7,red,S,c\n1,,10,a\n2,,20,a\n3,,30,a\n4,,40,b\n"


def test_union_wizard_reports_missing_columns_and_allows_changing_a_side(start_repl, input_files, cli):
    cli.run_steps("Load b.csv", "Load a.csv", "Load c.csv")
    terminal = start_repl()
    assert "Left: whose rows come first?\n  b  2 rows, 2 columns\n> a" in terminal.enter_sentence("Union")
    assert "> [ ] b" in terminal.submit_keys()  # The default has the same columns.
    screen = terminal.submit_keys(DOWN * 2 + "\r")
    assert "a lacks Colour and Size" in screen
    assert "c lacks [Unit Price]" in screen
    assert "> Apply" not in screen
    terminal.submit_keys("right\r")
    assert "Preview of a_Union, version 1: 5 rows" in terminal.submit_keys(UP * 2 + "\r")
    assert cli.show_csv() == "Id,Colour,Size\n7,red,S\n"
    assert "c> Union a and b" in terminal.submit_keys()
    assert cli.show_csv() == "Id,Unit Price\n1,10\n2,20\n3,30\n3,30\n4,40\n"


def test_column_union_wizard_asks_for_defining_dataset_only_when_needed(start_repl, input_files, cli):
    cli.run_steps("Load b.csv", "Load a.csv", "Load c.csv", "Set the variable Rate to 0.5")
    terminal = start_repl()
    assert "Main table" in terminal.enter_sentence("Column union")
    assert "Joined tables" in terminal.submit_keys()
    assert "[ ] Rate  0.5" in terminal.submit_keys("b \r")
    assert "> Leave empty" in terminal.submit_keys(" \r")
    assert "> With maximum data set" in terminal.submit_keys(DOWN + "\r")
    screen = terminal.submit_keys()
    assert "Preview of a_ColumnUnion, version 1: 3 rows" in screen
    assert "defining" not in screen
    terminal.submit_keys(ESC)
    assert "Data set defining row count" in terminal.submit_keys("defined\r")
    terminal.submit_keys("b\r")
    assert "the variable Rate to a repeating all rows" in terminal.submit_keys()
    assert (
        cli.show_csv()
        == "Id,Unit Price,Id_1,Colour,Size,Id_2,Unit Price_1,Rate\n1,10,7,red,S,3,30,0.5\n2,20,7,red,S,4,40,0.5\n"
    )


def test_horizontal_merge_wizard_builds_and_edits_the_step(start_repl, input_files, cli):
    cli.run_steps("Load empty.csv", "Load a.csv", "Load c.csv")
    terminal = start_repl()
    assert "empty  [Empty Dataset]" in terminal.enter_sentence("horizontal MERGE")
    terminal.submit_keys()
    assert "a: 3 rows, 2 columns\nempty: [Empty Dataset]\n> 1 with 1" in terminal.submit_keys("emp\r")
    assert "> empty" in terminal.submit_keys(ESC)
    terminal.submit_keys("c\r")
    assert "numbers go from 1" in terminal.submit_keys("0 with 1\r")
    assert "> yes" in terminal.submit_keys(CTRL_U + "3 with 1\r")
    assert "First dataset's fields" in terminal.submit_keys("no\r").splitlines()[-6]
    terminal.send_keys(CTRL_A + "\r")
    terminal.wait_for_text("Tick at least 1")
    assert "[x] Colour" in terminal.submit_keys(DOWN + " \r")
    terminal.submit_keys(" \r")
    terminal.submit_keys()
    assert cli.show_csv() == "Unit Price,Colour,Size\n10,,\n20,,\n30,red,S\n"

    terminal.enter_sentence("Sort by [Unit Price] descending")
    screen = terminal.enter_sentence("Edit step 4")
    assert "> a " in screen
    assert "a_Merge  " not in screen  # The step cannot read its own result.
    assert "> c " in terminal.submit_keys()
    assert "> 3 with 1" in terminal.submit_keys()
    assert "> no" in terminal.submit_keys("2 with 1\r")
    assert "[ ] Id" in terminal.submit_keys()
    terminal.submit_keys()
    terminal.submit_keys()
    assert "Change step 4 to Merge a and c horizontally aligning row 2 of a" in terminal.submit_keys()
    assert cli.show_csv() == "Unit Price,Colour,Size\n30,,\n20,red,S\n10,,\n"


def test_edited_step_keeps_the_name_that_later_steps_use(start_repl, input_files, cli):
    cli.run_steps("Load a.csv", "Load b.csv", "Union a and b", "Use a_Union", "Keep the last 1 row")
    terminal = start_repl()
    terminal.enter_sentence("Edit step 3")
    terminal.submit_keys("b\r")
    terminal.submit_keys("a\r")
    assert "Change step 3 to Union b and a as a_Union" in terminal.submit_keys()
    assert cli.show_csv() == "Id,Unit Price\n3,30\n"


def test_cancelling_records_nothing(start_repl, input_files, cli):
    cli.run_steps("Load a.csv", "Load b.csv")
    original_csv = cli.show_csv()
    terminal = start_repl()
    for key_sequence in ([ESC], ["\r", CTRL_C], ["\r", "\r", "cancel\r"]):
        terminal.enter_sentence("Union")
        for keys in key_sequence:
            screen = terminal.submit_keys(keys)
        assert "Cancelled. Nothing is recorded." in screen
    assert cli.show_csv() == original_csv


def test_long_option_list_scrolls_on_a_small_screen(start_repl, input_files, cli):
    write_file("wide.csv", ",".join(f"c{n}" for n in range(500)) + "\n" + ",".join(map(str, range(500))))
    cli.run_steps("Load wide.csv", "Load c.csv")
    terminal = start_repl(columns=80, rows=20)
    terminal.enter_sentence("Horizontal merge")
    for _ in range(4):
        screen = terminal.submit_keys()
    assert "more: scroll, or type to find one" in screen
    assert "Space tick" in screen
    terminal.submit_keys(CTRL_A + "c499 c77 \r")
    terminal.submit_keys()
    terminal.submit_keys()
    assert cli.show_csv() == "c77,c499,Id,Colour,Size\n77,499,7,red,S\n"


def test_join_wizard_avoids_a_default_that_would_fail(start_repl, input_files, cli):
    write_file("d.csv", "Id,Tag\n3,x\n3,y\n9,z\n")
    cli.run_steps("Load b.csv", "Concatenate b and b as twice", "Load d.csv")
    terminal = start_repl()
    assert "> twice" in terminal.enter_sentence("Join")
    assert "> d" in terminal.submit_keys()
    assert "twice: Id, [Unit Price]\nd: Id, Tag\n> Id" in terminal.submit_keys()
    assert "Condition" in terminal.submit_keys()
    assert "> no" in terminal.submit_keys()
    screen = terminal.submit_keys()
    assert "1 key repeats on both sides" in screen
    assert "> many matches" in screen
    assert "> matched rows" in terminal.submit_keys(DOWN + "\r")
    terminal.submit_keys("second\r")
    assert "Join twice and d on Id one to one keeping all rows of d" in terminal.submit_keys()
    assert cli.show_csv() == "Id,Unit Price,Tag\n3,30,x\n3,30,y\n9,,z\n"


def test_pivot_wizard_builds_and_edits_the_step(start_repl, cli):
    write_file("s.csv", "Region,Product,Amount\nW,Tea,1\nE,Tea,2\nW,Rum,4\n")
    cli.run_steps("Load s.csv")
    terminal = start_repl()
    assert "> Product" in terminal.enter_sentence("Pivot")
    assert "> the sum of Amount" in terminal.submit_keys()
    assert "[1] Region" in terminal.submit_keys()
    terminal.submit_keys()
    assert "Pivot Product with the sum of Amount for each Region" in terminal.submit_keys()
    assert cli.show_csv() == "Region,Tea,Rum\nW,1,4\nE,2,\n"

    terminal.enter_sentence("Edit step 2")
    terminal.submit_keys()
    terminal.submit_keys("the count of rows\r")
    terminal.submit_keys()
    assert "Change step 2 to Pivot Product with the count of rows" in terminal.submit_keys()

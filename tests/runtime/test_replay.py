"""Replays of runs and of logs."""

import os
from pathlib import Path

import pytest

from support.files import read_data_rows, write_file, write_numbers

RECIPE = "Set Floor to 1\nLoad a.csv as A\nKeep the rows where n > Floor\nSave as out/a.csv\nSort by n\nSave as b.csv"


@pytest.fixture
def recorded(cli):
    write_numbers("a.csv", 3, 1, 2)
    cli.run_recipe(RECIPE)
    cli.run_steps("Save the log as log.yaml")
    os.remove("out/a.csv")
    os.remove("b.csv")


@pytest.mark.usefixtures("recorded")
class TestRecorded:
    def test_a_run_replays_from_its_stored_inputs(self, cli):
        os.remove("a.csv")
        assert "6 steps of run 1 as run 2, all as logged" in cli("replay").err
        assert (read_data_rows("out/a.csv"), read_data_rows("b.csv")) == (["3", "2"], ["2", "3"])

    @pytest.mark.parametrize(
        ("content", "difference"),
        [
            ("n\n3\n1\n5\n", "has other values"),
            ("n\n3\n1\n", "has 2 rows, where the log has 3"),
            ("m\n3\n1\n2\n", "the columns m, where the log has n"),
            ("n\n3\n1\nx\n", "n is text, where the log has integer"),
        ],
    )
    def test_a_log_names_the_first_difference_and_saves_nothing(self, cli, content, difference):
        write_file("a.csv", content)
        error = cli("replay", "log.yaml", status=1).err
        assert "step 2: " in error
        assert "a.csv changed" in error
        assert difference in error
        assert not Path("out/a.csv").exists()

    def test_other_bytes_with_the_same_values_are_no_difference(self, cli):
        write_file("a.csv", 'n\r\n"3"\r\n1\r\n2')
        cli("replay", "log.yaml")
        assert read_data_rows("b.csv") == ["2", "3"]

    def test_an_edited_sentence_differs_from_its_log(self, cli):
        write_file("log.yaml", Path("log.yaml").read_text().replace("Sort by n", "Sort by n descending"))
        assert "step 5: " in cli("replay", "log.yaml", status=1).err

    @pytest.mark.parametrize("source", ["1", "log.yaml"])
    @pytest.mark.parametrize(
        ("options", "values"),
        [
            (["--fresh"], ["8", "9"]),
            (["--input", "A=other.csv"], ["5;x"]),
            (["--fresh", "--set", "Floor=8"], ["9"]),
        ],
    )
    def test_read_options_are_detected_again_for_other_files(self, cli, source, options, values):
        write_numbers("a.csv", 9, 8)
        write_file("other.csv", "n;t\n5;x\n0;y\n")
        cli("replay", source, *options)
        assert read_data_rows("b.csv") == [value.replace(";", ",") for value in values]

    @pytest.mark.parametrize("source", ["1", "log.yaml"])
    def test_until_and_out(self, cli, source):
        cli("replay", source, "--until", 4, "--out", "there")
        assert read_data_rows("there/out/a.csv") == ["3", "2"]
        assert not any(map(os.path.exists, ["out/a.csv", "b.csv", "there/b.csv"]))
        assert "has 6 steps" in cli("replay", source, "--until", 7, status=1).err

    def test_step_pauses_and_can_stop(self, cli):
        output = cli("replay", "--step", stdin="\n" * 4 + "q\n", status=1)
        assert "Next is step 5: Sort by n" in output.err
        assert "3" in output.out
        assert not Path("out/a.csv").exists()
        cli("replay", "--step", stdin="\n" * 6)
        assert read_data_rows("b.csv") == ["2", "3"]

    @pytest.mark.parametrize(
        ("source", "cause"),
        [("7", "no run 7"), ("0", "no run 0"), ("lg.yaml", "no log lg.yaml"), ("main.recipe", "ladle run main.recipe")],
    )
    def test_unknown_source_is_an_error(self, cli, source, cause):
        assert cause in cli("replay", source, status=1).err


def test_a_variable_that_leads_to_another_file_does_not_bring_the_logged_settings(cli):
    write_file("jan.csv", "day;n\n13/01/2020;1,5\n")
    write_file("feb.csv", "day,n\n02/13/2020,2.5\n")
    cli.run_steps('Set M to "jan"', 'Load "{M}.csv" as A', "Save the log as log.yaml")
    cli("replay", "log.yaml", "--set", "M=feb")
    assert cli.show_csv() == "day,n\n2020-02-13,2.5\n"


@pytest.mark.parametrize("source", ["3", "log.yaml"])
def test_input_overrides_a_dataset_of_another_run(cli, source):
    for value in 1, 2:
        cli.run_steps("--new", f"Load {write_numbers(f'{value}.csv', value)} as A")
    cli.run_steps("--new", "Union A from run 1 and A as Both", "Save the log as log.yaml")
    cli("replay", source, "--input", f"A={write_numbers('new.csv', 9)}")
    assert cli.show_data_rows("Both") == ["1", "9"]


@pytest.mark.parametrize("options", [(), ("--fresh",)])
def test_a_log_does_not_take_the_same_run_of_another_workspace(cli, options):
    cli.run_steps(f"Load {write_numbers('a.csv', 1)} as A")
    cli.run_steps("--new", "Save A as out.csv", "Save the log as log.yaml")
    cli("replay", "log.yaml", *options)
    for _ in ("empty", "with another A"):
        assert "--input A=FILE" in cli("replay", "log.yaml", "--workspace", "other", *options, status=1).err
        cli.run_steps(f"Load {write_numbers('a.csv', 2)} as A", "--workspace", "other")


def test_a_file_that_is_saved_and_loaded_follows_out(cli):
    cli.run_steps(f"Load {write_numbers('a.csv', 1)} as A", "Save as half.csv", "Load half.csv as B")
    cli("replay", "--input", f"A={write_numbers('b.csv', 2)}", "--out", "there")
    assert (cli.show_data_rows("B"), read_data_rows("half.csv")) == (["2"], ["1"])


def test_a_pattern_leaves_out_the_first_output_when_saving_elsewhere(cli):
    write_numbers("a.csv", 1)
    cli.run_recipe('Load "*.csv" as A\nSave as all.csv')
    cli("replay", 1, "--fresh", "--out", "there")
    assert read_data_rows("there/all.csv") == ["1"]
    cli("replay", 1, "--fresh", "--until", 1)
    assert cli.show_data_rows("A") == ["1"]


def test_out_keeps_every_file_within_its_directory(cli, working_directory):
    write_numbers("a.csv", 1)
    cli.run_steps("Load a.csv", f'Save as "{working_directory}/x/a.csv"')
    cli("replay", 1, "--out", "there")
    assert read_data_rows("there/a.csv") == ["1"]
    cli.run_steps(
        "--new", "Load a.csv", f'Save as "{working_directory}/x/a.csv"', f'Save as "{working_directory}/y/a.csv"'
    )
    assert "both be a.csv" in cli("replay", "--out", "there", status=1).err
    cli.run_steps("--new", "Load a.csv", f'Set D to "{working_directory}/x"', 'Save as "{D}/b.csv"')
    os.remove("x/b.csv")
    assert "outside there" in cli("replay", "--out", "there", status=1).err
    assert os.listdir("x") == ["a.csv"]


STEP = "format: 1\nladle: '1'\nsteps:\n- step: 1\n  sentence: Load a.csv\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "starts with"),
        ("- 1\n", "starts with"),
        ("format: [1\n", "not a log"),
        ("\0\xff", "not a log"),
        ("format: one\n", "not a log"),
        ("format: 0\nladle: x\nsteps: []\n", "not a log"),
        ("format: 1\nladle: x\nsteps: []\n", "no steps"),
        ("format: 3\nsteps: !new {}\n", "format 3, which is newer"),
        (STEP + "  found: {seperator: x}\n", "unknown key `seperator`"),
        ("format: !!python/object/apply:os.mkdir [made]\n", "a tag"),
        (BOMB, "an anchor"),
        ("steps: " + "[" * 1_000_000, "nest"),
        ("steps:\n" + "- " * 1_000_000, "nested too deeply"),
        ("format: " + "1:" * 1_000_000 + "1", "not a log"),
        ("steps:\n" + "- x\n" * 2_000_000, "in step 1"),
        (STEP + "  sentence: Undo\n", "repeated"),
        (STEP + "  colour: red\n", "colour"),
        (STEP + "---\n" + STEP, "second document"),
        (STEP.replace("Load a.csv", "Undo"), "not a step"),
        (STEP.replace("Load a.csv", "Lod a.csv"), "step 1"),
        (STEP + "  found: {skip_rows: -5}\n", "settings"),
        (STEP + "  found: {encoding: rot13}\n", "rot13"),
        (STEP + "  found: {separator: ''}\n", "step 1"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_malformed_or_hostile_log_is_refused(cli, content, cause):
    write_numbers("a.csv", 1)
    assert cause in cli("replay", write_file("log.yaml", content), status=1).err
    assert not Path("made").exists()

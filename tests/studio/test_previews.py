"""The studio's previews, sentences and document, without a browser."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ladle.errors import LadleError
from ladle.runtime.settings import Settings
from ladle.studio import sentences
from ladle.studio.annotations import build_annotations, list_tokens
from ladle.studio.backend import Backend, Scope
from ladle.studio.document import RecipeDocument
from ladle.studio.grid_data import GridSource, fetch_content, get_previous_version, summarize_column
from ladle.studio.text_edits import replace_statement
from ladle.studio.wizard_form import WizardRequest, assign_inputs, build_form
from ladle_grammar.wizards import WIZARD_HEADINGS, get_wizard_settings
from support.files import read_file, read_user_files, write_file, write_numbers


@pytest.fixture
def backend():
    write_file("a.csv", "Id,Name,Price,Day,Paid\n1,Ann,$1.50,2024-01-31,true\n2,,$20.00,2024-03-01,false\n")
    write_file("b.csv", 'Id,Name,Price,Day,Paid\n2,"Say ""hi"" {x} #1",$3.00,2024-05-01,true\n')
    with closing(Backend(Path("main.recipe").absolute(), Settings.from_arguments(), lambda _: None)) as instance:
        yield instance


def get_last_source(backend, text):
    preview = backend.preview_recipe(text)
    assert preview.error is None
    result = preview.results[-1]
    return GridSource(Scope(text), result.version, get_previous_version(result.records))


def list_first_cells(backend, text):
    return [row[0] for row in fetch_content(backend, get_last_source(backend, text)).first_rows]


def test_preview_writes_no_file_database_or_run(backend, cli):
    cli.run_steps("Load a.csv", "Save to the table t of the database old.db")
    files_before, log_before = read_user_files(), cli("log").out
    recipe = (
        "Load b.csv\nSave as out/b.xlsx\nSave to the table t of the database old.db adding to it\n"
        "keep the first row and then Save to the table t of the database new.db\n"
        "Save the recipe as copy.recipe\nPlot Price by Name and save it as plot.png\n"
    )
    with closing(sqlite3.connect("old.db")) as database:
        database.execute("BEGIN EXCLUSIVE")  # Even a write that is rolled back would fail.
        assert list_first_cells(backend, recipe) == ["2"]
    assert (read_user_files(), cli("log").out) == (files_before, log_before)


def test_preview_loads_the_file_that_an_earlier_step_saves(backend):
    files_before = read_user_files()
    recipe = "Load a.csv\nKeep the last row\nSave as out/part.csv\nLoad out/part.csv"
    assert list_first_cells(backend, recipe) == ["2"]
    assert read_user_files() == files_before


def test_preview_follows_changed_inputs_variables_and_applied_recipes(backend):
    recipe = (
        "Set the variable Floor to {}\nLoad n.csv\nKeep the rows where n > Floor\nApply the recipe last.recipe to n"
    )
    write_numbers("n.csv", 1, 2, 3)
    write_file("last.recipe", "Sort by n descending")
    assert list_first_cells(backend, recipe.format(1)) == ["3", "2"]
    assert list_first_cells(backend, recipe.format(2)) == ["3"]
    write_numbers("n.csv", 10, 20)
    assert list_first_cells(backend, recipe.format(2)) == ["20", "10"]
    write_file("last.recipe", "Keep the first row")
    assert list_first_cells(backend, recipe.format(2)) == ["10"]


def test_apply_takes_the_preview_above_it(backend):
    for end in ("first", "last", "first"):
        backend.preview_recipe(f"Load a.csv\nPreview Keep the {end} row")
    assert list_first_cells(backend, "Load a.csv\nPreview Keep the first row\nApply") == ["1"]


def test_line_break_in_a_cell_is_visible(backend):
    write_file("notes.csv", 'Note,n\n"a\nb",1\n')
    assert list_first_cells(backend, "Load notes.csv") == ["a\\nb"]


def test_wizard_heading_alone_points_to_the_menu(backend):
    (error,) = build_annotations(backend.preview_recipe("Load a.csv\nJoin"))["failure"]["errors"]
    assert "Combine" in error["hints"][0]["text"]


def test_grid_survives_the_release_of_previews(backend):
    source = get_last_source(backend, "Load a.csv\nSort by Id descending")
    backend.close()
    assert [row[1] for row in fetch_content(backend, source).first_rows] == [None, "Ann"]
    summary = summarize_column(backend, source, "Name")
    assert (summary["missing"], summary["bins"], summary["isChanged"]) == (1, [1], False)
    backend.close()
    write_file("a.csv", "Id\n7\n")
    with pytest.raises(LadleError, match="has changed"):
        fetch_content(backend, source)


@pytest.mark.parametrize("condition", ["Id > 0", "Id > 9", "Name is missing"])
def test_every_column_type_has_a_summary(backend, condition):
    source = get_last_source(backend, f"Load a.csv\nKeep the rows where {condition}")
    content = fetch_content(backend, source)
    for column in content.columns:
        summary = summarize_column(backend, source, column.name)
        assert sum(summary["bins"]) + summary["missing"] == content.row_count


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("Sort by Nmae  # by name", "Sort by Name  # by name"),
        ("Srot by Name  # by name", "Sort by Name  # by name"),
        (
            "Keep the rows where Id > 0\n  # cheap\n  and Prise < 5",
            "Keep the rows where Id > 0\n  # cheap\n  and Price < 5",
        ),
    ],
)
def test_fix_changes_only_its_statement(backend, statement, expected):
    template = "# First\nLoad a.csv\n{}\n\n# Last\n"
    preview = backend.preview_recipe(template.format(statement))
    (error,) = build_annotations(preview)["failure"]["errors"]
    fix = next(hint["fix"] for hint in error["hints"] if hint["fix"])
    assert replace_statement(preview.text, preview.failed_statement, fix).text == template.format(expected)


def test_columns_are_counted_in_utf_16(backend):
    text = 'Load a.csv\nKeep the rows where Name is "😀" and Prise > 1'
    (error,) = build_annotations(backend.preview_recipe(text))["failure"]["errors"]
    assert (error["line"], error["start"], error["end"]) == (2, 37, 42)
    assert (2, 37, 42, "name") in list_tokens(text, 1, 2)


@pytest.mark.parametrize(
    ("file", "index", "comparison", "value", "expected_ids"),
    [
        ("a", 1, "is missing", "", ["2"]),
        ("a", 2, ">", "$2", ["2"]),
        ("a", 3, "<", "2024-02-01", ["1"]),
        ("a", 4, "is", "false", ["2"]),
        ("a", 1, "is", "Name", []),
        ("b", 1, "is", 'Say "hi" {x} #1', ["2"]),
    ],
)
def test_filter_takes_its_value_literally(backend, file, index, comparison, value, expected_ids):
    load = f"Load {file}.csv\n"
    column = fetch_content(backend, get_last_source(backend, load)).columns[index]
    assert list_first_cells(backend, load + sentences.format_filter(column, comparison, value)) == expected_ids


@pytest.mark.parametrize(
    ("index", "value", "message"),
    [(1, "", "Type a value"), (2, "1.000,50", "a number"), (2, "0,125", "a number"), (4, "Name", "true or false")],
)
def test_filter_refuses_an_invalid_value(backend, index, value, message):
    column = fetch_content(backend, get_last_source(backend, "Load a.csv")).columns[index]
    with pytest.raises(LadleError, match=message):
        sentences.format_filter(column, "is", value)


@pytest.mark.parametrize(
    ("later_steps", "expected_selection"),
    [
        ("Save as out.csv", ""),
        ("Load b.csv", "Use a\n"),
        ("Keep the first 1 row", "Use a, version 1\n"),
        ("Rename the dataset a to c\nLoad b.csv", "Use a, version 1\n"),
    ],
)
def test_selection_makes_the_data_at_the_cursor_current(backend, later_steps, expected_selection):
    text = f"Load a.csv\n{later_steps}\n"
    assert sentences.format_selection(backend.preview_recipe(text), 1) == expected_selection
    assert list_first_cells(backend, text + expected_selection) == ["1", "2"]


def test_renaming_a_dataset_in_use_adds_a_step(backend):
    preview = backend.preview_recipe("Load a.csv\nLoad b.csv\nConcatenate a and b\n")
    edited = sentences.rename_dataset(preview, 1, preview.results[0].version, "First half")
    assert edited.text == preview.text + "Rename the dataset a to [First half]\n"


@pytest.mark.parametrize("heading", WIZARD_HEADINGS.values())
def test_each_wizard_has_defaults_whose_sentence_runs(backend, heading):
    text = 'Load b.csv\nLoad a.csv\nFill missing values in Name with "Bo"\n'
    request = WizardRequest(heading, Scope(text), assign_inputs(get_wizard_settings(heading), ["a", "b"]))
    form = build_form(backend, request, {})
    assert form.error is None
    assert list_first_cells(backend, text + form.sentence) == list(form.excerpt.columns[0].cells)


def test_completion_uses_the_state_at_the_cursor(backend):
    def list_texts(text):
        return [suggestion.text for suggestion in backend.suggest_completions(text)]

    assert "Buyer" in list_texts("Load a.csv\nRename Name to Buyer\nSort by Bu")
    assert any("Ann" in text for text in list_texts("Load a.csv\nKeep the rows where Name is A"))


def test_recovery_file_does_not_overwrite_a_change_made_while_the_studio_was_stopped():
    path = write_file("main.recipe", "Load a.csv\n")
    document = RecipeDocument(path)
    document.set_text("Load mine.csv\n")
    document.write_recovery_file()
    write_file(path, "Load theirs.csv\n")
    for _ in range(2):
        document = RecipeDocument(path)
        assert document.text == "Load mine.csv\n"
        with pytest.raises(LadleError, match="another editor"):
            document.save()
        document.write_recovery_file()
    document.discard_edits()
    assert read_user_files() == {"main.recipe": b"Load theirs.csv\n"}


def test_saving_keeps_a_link_and_the_permissions():
    target = write_file("shared/real.recipe", "Load a.csv\n")
    target.chmod(0o640)
    Path("main.recipe").symlink_to(target)
    document = RecipeDocument(Path("main.recipe"))
    document.set_text("Load b.csv\n")
    document.save()
    assert (read_file(target), target.stat().st_mode & 0o777) == ("Load b.csv\n", 0o640)
    assert Path("main.recipe").is_symlink()

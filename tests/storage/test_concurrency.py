"""Several processes in one workspace."""

import re
import subprocess
import sys

from ladle.dispatch.dispatcher import Dispatcher
from ladle.dispatch.output import NullSink
from ladle.runtime.settings import Settings
from ladle.runtime.step_request import SourceStatement
from support.files import list_temporary_files, read_data_rows, write_file, write_numbers

REPEAT_COMMAND_SCRIPT = """
import sys
from ladle.cli.main import run_command
for turn in range(12):
    assert run_command([word.replace("TURN", str(turn)) for word in sys.argv[1:]]) == 0
"""


def test_runs_typed_steps_and_cleaning_at_once(cli):
    write_numbers("a.csv", 2, 1)
    write_file(
        "main.recipe", 'Load a.csv as R\nCreate n as n + Turn\nSort by n\nSave as "r{Turn}.csv"\nSave as shared.csv'
    )
    calls = [
        ("run", "main.recipe", "--set", "Turn=TURN"),
        ("run", "main.recipe", "--set", "Turn=10TURN"),
        ("do", "Load a.csv as X", "Create n as n * TURN and call it X_TURN"),
        ("do", "Load a.csv as Y", "Create n as n - TURN and call it Y_TURN"),
        ("clean",),
        ("verify",),
    ]
    processes = [
        subprocess.Popen([sys.executable, "-c", REPEAT_COMMAND_SCRIPT, *call], stderr=subprocess.PIPE, text=True)
        for call in calls
    ]
    for process in processes:
        errors = process.communicate(timeout=600)[1]
        assert process.returncode == 0, errors[-2000:]
    for turn in range(12):
        assert cli.show_data_rows(f"X_{turn}") == [str(2 * turn), str(turn)]
        assert cli.show_data_rows(f"Y_{turn}") == [str(2 - turn), str(1 - turn)]
        for added in (turn, int(f"10{turn}")):
            assert read_data_rows(f"r{added}.csv") == [str(1 + added), str(2 + added)]
    assert read_data_rows("shared.csv") in (["12", "13"], ["1012", "1013"])
    latest = int(re.search(r"as run (\d+)", cli("replay").err)[1])
    for run in range(1, latest, 5):
        assert "all as logged" in cli("replay", run).err
    cli("verify")
    assert list_temporary_files() == []


class Prompt(Dispatcher):
    """A dispatcher that stays open, as the REPL's does."""

    def __init__(self):
        super().__init__(Settings.from_arguments(), NullSink())
        self.session.resume_run()

    def submit(self, *sentences):
        for sentence in sentences:
            self.execute(SourceStatement(sentence, "prompt"))


def test_two_prompts_on_one_run_fork_it(cli):
    cli.run_steps(f"Load {write_numbers('a.csv', 2, 1, 3)} as A")
    with Prompt() as one, Prompt() as other:
        one.submit("Sort by n")
        other.submit("Keep the last 2 rows")
        one.submit("Keep the first 1 rows")
    assert (cli.show_data_rows("A from run 1"), cli.show_data_rows("A from run 2")) == (["1"], ["1", "3"])


def test_an_open_prompt_outlives_a_clean(cli):
    cli.run_steps(f"Load {write_numbers('a.csv', 2, 1)} as A", "Sort by n")
    with Prompt() as prompt:
        prompt.submit("Show")
        cli("clean")
        prompt.submit("Save as out.csv")
        assert read_data_rows("out.csv") == ["1", "2"]
        cli("clean", "--forget", 1)
        prompt.submit("Load a.csv as B")
    assert cli.list_sentences(2) == ["Load the file a.csv as B"]


def test_a_prompt_does_not_apply_the_preview_of_another(cli):
    cli.run_steps(f"Load {write_numbers('a.csv', 2, 1)} as A")
    with Prompt() as one, Prompt() as other:
        one.submit("Preview Sort by n")
        other.submit("Preview Keep the first 1 rows")
        one.submit("Apply")
    assert cli.show_data_rows() == ["1", "2"]

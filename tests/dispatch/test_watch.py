"""`ladle run --watch`, as a subprocess."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread

import pytest

from support.files import write_file

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")

TOTAL = "Compute the sum of Amount as Total\nSave as total.csv\n"


class WatchProcess:
    def __init__(self, *options):
        command = [sys.executable, "-m", "ladle", "run", "main.recipe", "--watch", *options]
        self.process = subprocess.Popen(
            command,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"LADLE_DEBUG": "1"},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background shell job ignores it.
        )
        self._lines = SimpleQueue()
        self._reader = Thread(target=lambda: [self._lines.put(line) for line in self.process.stderr])
        self._reader.start()

    def read_until(self, text):
        output = ""
        while text not in output:
            output += self._lines.get(timeout=60)
        return output

    def wait_for_run(self):
        return self.read_until("Watching for changes")

    def wait_for_total(self):
        output = self.wait_for_run()
        assert "is done" in output, output
        return int(Path("total.csv").read_text().split()[1])

    def assert_idle(self):
        with pytest.raises(Empty):
            self._lines.get(timeout=1.2)

    def close(self):
        self.process.kill()
        self._reader.join()
        self.process.communicate()


@pytest.fixture
def watch():
    processes = []

    def start_process(recipe, *options):
        write_file("main.recipe", recipe)
        processes.append(WatchProcess(*options))
        return processes[-1]

    write_file("may.csv", "Amount\n1\n20\n")
    yield start_process
    for process in processes:
        process.close()


def test_reruns_after_edits_and_errors_until_interrupted(watch, cli):
    cli.run_recipe(f"Load may.csv\n{TOTAL}")  # An unchanged recipe is watched too.
    watcher = watch(f"Load may.csv\n{TOTAL}")
    assert watcher.wait_for_total() == 21

    write_file("main.recipe", f"Load may.csv\nKeep the rows where Zzz > 5\n{TOTAL}")
    output = watcher.wait_for_run()
    assert all(text in output for text in ("main.recipe changed.", "Zzz", "Nothing was saved"))

    Path("main.recipe").unlink()
    assert "There is no recipe" in watcher.wait_for_run()

    write_file("edited", f"Load may.csv\nKeep the rows where Amount > 5\n{TOTAL}")
    Path("edited").replace("main.recipe")
    assert watcher.wait_for_total() == 20

    watcher.process.send_signal(signal.SIGINT)
    assert watcher.read_until("Stopped") == "Stopped watching.\n"
    assert watcher.process.wait(60) == 0
    cli("verify")


def test_pattern_detects_new_and_removed_files_but_not_own_output(watch):
    watcher = watch(f'Load the files "*.csv" as Sales\n{TOTAL}')
    assert watcher.wait_for_total() == 21
    watcher.assert_idle()
    write_file("june.csv", "Amount\n300\n")
    assert watcher.wait_for_total() == 321
    watcher.assert_idle()
    Path("may.csv").unlink()
    assert watcher.wait_for_total() == 300


def test_waits_for_missing_applied_recipe_and_overridden_input(watch):
    watcher = watch(f"Load may.csv as Sales\nApply the recipe tidy.recipe\n{TOTAL}", "--input", "Sales=june.csv")
    assert "There is no recipe tidy.recipe" in watcher.wait_for_run()
    write_file("tidy.recipe", "Keep the rows where Amount > 5\n")
    assert "There is no file june.csv" in watcher.wait_for_run()
    write_file("june.csv", "Amount\n4\n300\n")
    assert watcher.wait_for_total() == 300
    write_file("tidy.recipe", "Keep the rows where Amount < 5\n")
    assert watcher.wait_for_total() == 4


def test_waits_for_partially_written_input(watch):
    watcher = watch(f"Load may.csv\n{TOTAL}")
    watcher.wait_for_run()
    with open("may.csv", "w") as file:
        print("Amount\n1\n2", end="", file=file, flush=True)
        time.sleep(1)
        print("000", file=file)
    assert watcher.wait_for_total() == 2001


@pytest.mark.parametrize("journal_mode", ["delete", "wal"])
def test_database_reruns_after_other_writers_only(watch, journal_mode):
    with closing(sqlite3.connect("shop.db", autocommit=True)) as connection:
        connection.execute(f"PRAGMA journal_mode = {journal_mode}")
        connection.executescript("CREATE TABLE Sales (Amount INTEGER); INSERT INTO Sales VALUES (7)")
        save = "Save to the table Totals in the database shop.db replacing it"
        watcher = watch(f"Load the table Sales from the database shop.db\n{TOTAL}{save}\n")
        assert watcher.wait_for_total() == 7
        watcher.assert_idle()
        connection.execute("INSERT INTO Sales VALUES (30)")
        assert watcher.wait_for_total() == 37

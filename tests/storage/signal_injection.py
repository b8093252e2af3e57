"""Runs a command repeatedly, each time sending it a signal at a later one of its writes to the disk.

Usage: python signal_injection.py SIGNAL DIRECTORY ARGUMENT...

Each attempt runs in a copy of the directory (`DIRECTORY-1`, `DIRECTORY-2`, ...), until one ends before its signal is
sent. The exit statuses are printed. Attempts are forked, so that the libraries are imported only once.
"""

import importlib
import os
import pkgutil
import shutil
import signal
import sqlite3
import sys
from itertools import count
from pathlib import Path

import ladle
from ladle.cli.main import run_command

CHANGES = {"os.rename", "os.link", "os.remove", "os.rmdir", "os.mkdir", "os.chmod", "shutil.copyfile"}
STATEMENTS = ("COMMIT", "INSERT INTO runs", "INSERT INTO steps", "UPDATE", "DELETE FROM runs", "CREATE TABLE kept")


def run_until(signal_index, signal_number, arguments):
    changes = count(1)

    def count_write():
        if next(changes) == signal_index:
            Path("signalled").touch()
            os.kill(os.getpid(), signal_number)

    def handle_audit_event(event, details):
        if event in CHANGES or (event == "open" and details[2] & os.O_CREAT and "signalled" not in str(details[0])):
            count_write()

    class Watched(sqlite3.Connection):
        def execute(self, statement, *values):
            if statement.startswith(STATEMENTS):
                count_write()
            return super().execute(statement, *values)

    connect = sqlite3.connect
    sqlite3.connect = lambda *given, **named: connect(*given, **named, factory=Watched)
    sys.addaudithook(handle_audit_event)
    return run_command(arguments)


def main(signal_name, directory, *arguments):
    for package in ("runtime", "compiler", "dispatch", "cli", "io.inference", "io.csv", "engines.polars"):
        for module in pkgutil.iter_modules([os.path.join(ladle.__path__[0], *package.split("."))]):
            importlib.import_module(f"ladle.{package}.{module.name}")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs start with it ignored.
    sys.dont_write_bytecode = True
    for signal_index in count(1):
        copy = shutil.copytree(directory, f"{directory}-{signal_index}")
        if (child := os.fork()) == 0:
            os.chdir(copy)
            os._exit(run_until(signal_index, signal.Signals[signal_name], list(arguments)))
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if not Path(copy, "signalled").exists():
            sys.exit(status)
        print(status, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

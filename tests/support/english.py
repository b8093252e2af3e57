"""Sample tables and model-written sentences for the tests of plain English."""

from contextlib import contextmanager
from pathlib import Path

from ladle.dispatch.deferred import parse_or_defer
from ladle.dispatch.dispatcher import Dispatcher
from ladle.dispatch.output import NullSink
from ladle.runtime.options import RunOptions
from ladle.runtime.settings import Settings
from ladle.runtime.step_request import SourceStatement
from ladle.runtime.transaction import begin_transaction

TABLES = {
    "branches": "Branch,Manager,Seats\nHarbor,Al,10\nOld Town,Bea,25\nMill,Cal,5\n",
    "archive": "Loan ID,Due Date,Branch,Title,Late Fee,Days,Renewed,Status\n9,2022-05-01,Mill,Emma,1.00,2,true,Lost\n",
    "loans": "Loan ID,Due Date,Branch,Title,Late Fee,Days,Renewed,Status\n"
    "1,2023-11-03,Harbor,War and Peace,4.50,30,true,Returned\n"
    "2,2024-01-15,Old Town,Emma,0.25,7,false,Overdue\n"
    "3,2024-02-20,Old Town,Dune,,14,true,Returned\n"
    "4,2024-02-28,Harbor,Dune,12.75,3,false,Lost\n"
    "5,2024-05-06,,Little Women,2.00,21,false,Overdue\n"
    "6,2025-01-02,Quay,Emma,8.10,10,true,Overdue\n",
}
# Each line of the file is a sentence, ` => `, and its canonical steps joined by `; `, or STOP.
SENTENCES = [
    tuple(line.split(" => "))
    for line in (Path(__file__).parents[1] / "english" / "sentences.txt").read_text("utf-8").splitlines()
    if line and not line.startswith("#")
]


def write_tables(directory):
    for name, text in TABLES.items():
        (directory / f"{name}.csv").write_text(text, "utf-8")


@contextmanager
def open_dispatcher(directory):
    write_tables(directory)
    with Dispatcher(Settings.from_arguments(str(directory / ".ladle")), NullSink()) as dispatcher:
        for name in TABLES:
            statement = SourceStatement(f"Load {name}.csv as {name}", "test")
            dispatcher.execute_statement(statement.parse(), statement, directory)
        yield dispatcher


def simulate_lines(dispatcher, *lines):
    """Return the column names and rows that `lines` leave, with any preview applied. Nothing is recorded."""
    session = dispatcher.session
    with begin_transaction(session, options=RunOptions(dry_run=True)) as transaction:

        def execute_line(text):
            statement = SourceStatement(text, "test")
            return dispatcher.execute_statement(parse_or_defer(statement), statement, Path.cwd(), transaction)

        for line in lines:
            reading = execute_line(line)
            if reading and reading.previewed_steps:
                execute_line("Apply")
        frame = session.engine.collect(session.get_table(session.state.current))
        return frame.columns, frame.rows()

"""`ladle run --watch`: runs a recipe in one session, again after each change to the files that it reads."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from ladle.dispatch.dispatcher import Dispatcher
from ladle.errors import LadleError
from ladle.formatting import format_list
from ladle.runtime.file_watcher import FileWatcher
from ladle.runtime.recipes import Recipe
from ladle.runtime.staged_outputs import format_path
from ladle.runtime.transaction import RunTransaction
from ladle.system_errors import create_internal_error, is_closed_output, translate_system_errors


def watch_recipe(dispatcher: Dispatcher, path: Path, run: Callable[[Recipe], RunTransaction]) -> None:
    """Call `run` with the recipe at `path` now and after each change, until Ctrl-C."""
    session, write_status = dispatcher.session, dispatcher.output.write_status
    session.results.retain_superseded_tables()
    while True:
        watcher = session.watcher = FileWatcher(session.workspace.contains_path)
        watcher.add_recipe(path.absolute())
        if transaction := _try_run(path, run):
            records = transaction.state.records
            watcher.add_outputs(
                session.workspace.from_stored_path(file.path) for record in records for file in record.saved_files
            )
            session.results.evict_except({record.output.key for record in records if record.output})
        try:
            watcher.accept_outputs()
            outcome = f"Run {transaction.state.number} is done" if transaction else "Nothing was saved"
            write_status(f"{outcome}. Watching for changes; Ctrl-C stops.")
            changed_paths = watcher.wait_for_changes()
        except KeyboardInterrupt:
            write_status("Stopped watching.")
            return
        write_status("")
        write_status(f"{format_list(map(format_path, changed_paths), max_items=3)} changed.")


def _try_run(path: Path, run: Callable[[Recipe], RunTransaction]) -> RunTransaction | None:
    """Return the committed transaction, or print the error and return None."""
    try:
        with translate_system_errors():
            return run(Recipe.from_file(path))
    except LadleError as error:
        print(error, file=sys.stderr)
    except BaseException as error:  # A panic in Polars is not an `Exception`.
        if (
            isinstance(error, KeyboardInterrupt | SystemExit)
            or is_closed_output(error)
            or os.environ.get("LADLE_DEBUG")
        ):
            raise
        print(create_internal_error(error), file=sys.stderr)
    return None

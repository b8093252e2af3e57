"""The entry point. It has few imports, so that an unchanged rerun exits before Polars is loaded."""

import argparse
import gc
import io
import os
import sys
from contextlib import closing, nullcontext
from pathlib import Path
from typing import NoReturn

from ladle.cli.arguments import build_argument_parser
from ladle.cli.json_report import RunReport
from ladle.cli.lazy_imports import defer_unused_modules
from ladle.engines import BOUNDED_CHUNK_BYTES, CHUNK_SIZE_VARIABLES
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import escape_control_characters
from ladle.runtime.settings import Settings
from ladle.storage.workspace import Workspace
from ladle.system_errors import create_internal_error, translate_system_errors

_EXIT_INTERRUPTED = 130
# Options of jemalloc, Polars' allocator. Each step then reuses the pages that any thread has freed, so a large job
# touches a sixth fewer. More threads would contend for the arena's lock.
_SINGLE_ARENA_OPTIONS = "narenas:1,oversize_threshold:0,dirty_decay_ms:10000"
_MAX_SINGLE_ARENA_CORES = 4
_CHUNK_BYTES = 3_000_000


def main() -> NoReturn:
    configure_output_streams()
    gc.set_threshold(200_000)  # Imports allocate many objects but create no cyclic garbage.
    defer_unused_modules()
    if os.environ.get("LADLE_DEBUG") == "2":
        _enable_debug_log()
    status = run_command(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:
        status = status or 1
    os._exit(status)  # All resources are closed. Skip interpreter teardown, which is slow with large tables.


def configure_output_streams() -> None:
    """Make standard output and standard error accept any text.

    On Windows, a redirected stream defaults to the ANSI code page, which lacks most characters, so it gets UTF-8.
    """
    encoding = "utf-8" if sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING") else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def run_command(arguments: list[str]) -> int:
    """Run the command line `arguments` and return the exit status."""
    report = RunReport()
    # The arguments are searched, not parsed, so that a usage error is reported too.
    prints_json = {"run", "--json"} <= set(arguments) and {"-h", "--help"}.isdisjoint(arguments)
    with report.print_on_exit() if prints_json else nullcontext():
        try:
            return _parse_and_dispatch(arguments, report)
        except SystemExit as system_exit:
            if isinstance(system_exit.__cause__, LadleError):
                report.error = system_exit.__cause__
            raise


def _parse_and_dispatch(arguments: list[str], report: RunReport) -> int:
    parser = build_argument_parser()
    options = parser.parse_args(arguments)
    options.report = report
    try:
        settings = Settings.from_arguments(options.workspace, options.engine, options.memory, options.spark_master)
    except ValueError as error:
        parser.error(str(error))
    _configure_libraries(has_memory_limit=bool(options.memory), is_prompt=options.command is None)
    try:
        with translate_system_errors():
            return _dispatch_command(options, settings)
    except LadleError as error:
        report.error = error
        print(error, file=sys.stderr)
    except KeyboardInterrupt:
        report.error = LadleError("Stopped. What was under way is not recorded.", code=ErrorCode.INTERRUPTED)
        print(report.error, file=sys.stderr)
        return _EXIT_INTERRUPTED
    except OSError:  # Only a closed standard output is left untranslated, and that is not an error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except BaseException as error:  # A panic in Polars is not an `Exception`.
        report.error = create_internal_error(error)
        if os.environ.get("LADLE_DEBUG") or isinstance(error, SystemExit):
            raise
        print(report.error, file=sys.stderr)
    return 1


def _enable_debug_log() -> None:
    """Write the records of Ladle's loggers, such as the strategy for each CSV file, to standard error."""
    import logging

    logging.basicConfig(format="%(name)s: %(message)s")
    logging.getLogger("ladle").setLevel(logging.DEBUG)


def _configure_libraries(has_memory_limit: bool, is_prompt: bool) -> None:
    """Set the environment variables that NumPy and Polars read at import time."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Idle OpenBLAS threads busy-wait and occupy a core.
    for name in CHUNK_SIZE_VARIABLES:
        os.environ.setdefault(name, str(BOUNDED_CHUNK_BYTES if has_memory_limit else _CHUNK_BYTES))
    if has_memory_limit:
        return
    # Huge pages save up to 10% of the time but raise peak memory. After a pause, a virtual machine is slow to map them.
    if not is_prompt:
        os.environ.setdefault("POLARS_THP", "1")
    if (os.process_cpu_count() or 1) <= _MAX_SINGLE_ARENA_CORES:
        os.environ.setdefault("_RJEM_MALLOC_CONF", _SINGLE_ARENA_OPTIONS)


def _dispatch_command(options: argparse.Namespace, settings: Settings) -> int:
    if options.command == "run":
        from ladle.runtime.recipes import Recipe
        from ladle.runtime.rerun import compute_rerun_key, start_hashing_inputs, try_repeat_run

        options.recipe = Recipe.from_file(Path(options.file))
        options.rerun_key = compute_rerun_key(options.recipe, settings, [repr(options.input), repr(options.set)])
        options.background_hashes = None
        if settings.workspace.is_dir():
            with closing(Workspace(settings.workspace)) as workspace:
                if not options.watch and (run := try_repeat_run(workspace, options.rerun_key)):
                    options.report.run_number, options.report.summary = run.number, run.summary
                    print("\n".join(map(escape_control_characters, run.status_lines)), file=sys.stderr)
                    return 0
                options.background_hashes = start_hashing_inputs(workspace, options.recipe)
    from ladle.cli.commands import COMMANDS

    return COMMANDS[options.command](options, settings) or 0

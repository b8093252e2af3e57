"""The handlers of the `ladle` subcommands. Each imports its own dependencies, to keep start-up fast."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

from ladle.cli import maintenance, restore
from ladle.dispatch.dispatcher import Dispatcher
from ladle.dispatch.output import NullSink, OutputSink, create_default_sink
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import escape_control_characters, format_count
from ladle.runtime.recipes import Recipe
from ladle.runtime.settings import Settings
from ladle.runtime.step_request import SourceStatement, parse_dataset_ref
from ladle.runtime.transaction import RunTransaction, begin_transaction
from ladle.storage.workspace import is_workspace
from ladle.temporary_names import generate_temporary_name
from ladle_grammar.ast import DatasetRef, Formula, Quit, Show, ShowLog
from ladle_grammar.parser import split_statements


def start_prompt(options: Namespace, settings: Settings) -> None:
    if sys.stdin.isatty():
        from ladle.repl.loop import run_repl

        run_repl(settings, options.new)
        return

    statements = split_statements(Recipe.from_stream(sys.stdin.buffer, "input").text)
    _execute_all((SourceStatement(text, "input", line) for text, line in statements), options, settings)


def start_studio(options: Namespace, settings: Settings) -> None:
    from importlib.util import find_spec

    if find_spec("nicegui") is None:
        hint = 'In the folder that you installed Ladle from, run: pip install ".[studio]"'
        raise LadleError("The studio needs Ladle's `studio` extra.", hint, code=ErrorCode.MISSING_DEPENDENCY)
    from ladle.studio.server import run_studio

    run_studio(Path(options.file) if options.file else None, settings, options.port, not options.no_browser)


def execute_steps(options: Namespace, settings: Settings) -> None:
    def iter_statements() -> Iterator[SourceStatement]:
        first_line = 0
        for argument in options.steps:
            yield from (SourceStatement(text, "do", first_line + line) for text, line in split_statements(argument))
            first_line += argument.count("\n") + 1

    _execute_all(iter_statements(), options, settings)


def run_recipe_file(options: Namespace, settings: Settings) -> None:
    from ladle.dispatch.recipes import run_recipe
    from ladle.runtime.rerun_cache import cache_run
    from ladle.runtime.run_summary import summarize_run

    def report_steps(transaction: RunTransaction) -> None:
        options.report.summary = summarize_run(transaction.session, transaction.state.records)

    with Dispatcher(settings, create_default_sink()) as dispatcher:
        dispatcher.session.verifier.background_hashes = options.background_hashes
        run = partial(run_recipe, dispatcher, inputs=dict(options.input), variables=_parse_variables(options))
        if options.watch:
            from ladle.cli.watch import watch_recipe

            watch_recipe(dispatcher, Path(options.file), run)
        else:
            transaction = run(options.recipe, after_steps=report_steps if options.json else None)
            options.report.run_number = transaction.state.number
            cache_run(transaction, options.rerun_key)


def check_recipe_file(options: Namespace, settings: Settings) -> int:
    from ladle.dispatch.dry_run import check_recipe

    recipe = Recipe.from_file(Path(options.file))
    with _open_dry_run_dispatcher(settings) as dispatcher:
        errors = check_recipe(dispatcher, recipe, dict(options.input), _parse_variables(options))
    for error in errors:
        print(error, file=sys.stderr)
    summary = format_count(len(errors), "mistake") if errors else "no mistakes"
    OutputSink().write_status(f"{recipe.name} has {summary}.")
    return 1 if errors else 0


def format_recipe_file(options: Namespace, settings: Settings) -> int:
    import shutil

    from ladle.dispatch.formatting import format_recipe

    recipe, output = Recipe.from_file(Path(options.file)), OutputSink()
    with _open_dry_run_dispatcher(settings) as dispatcher:
        text = format_recipe(dispatcher, recipe, dict(options.input), _parse_variables(options))
    if text == recipe.text.removeprefix("\ufeff"):
        output.write_status(f"{recipe.name} is in canonical form.")
        return 0
    if options.check:
        output.write_status(f"{recipe.name} is not in canonical form. To rewrite it, leave out --check.")
        return 1
    path = Path(options.file).resolve()
    staged_path = path.with_name(generate_temporary_name(path.suffix))
    try:
        shutil.copy(path, staged_path)  # For its permissions.
        staged_path.write_text(text, "utf-8", newline="")
        staged_path.replace(path)
    finally:
        staged_path.unlink(missing_ok=True)
    output.write_status(f"Rewrote {recipe.name} in canonical form.")
    return 0


@contextmanager
def _open_dry_run_dispatcher(settings: Settings) -> Iterator[Dispatcher]:
    """Yield a silent dispatcher on the workspace or, if there is none, on a temporary one."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as temp_directory:
        workspace = settings.workspace if is_workspace(settings.workspace) else Path(temp_directory)
        with Dispatcher(settings._replace(workspace=workspace), NullSink()) as dispatcher:
            yield dispatcher


def show_dataset(options: Namespace, settings: Settings) -> None:
    maintenance.require_workspace(settings)
    with Dispatcher(settings, create_default_sink()) as dispatcher, dispatcher.session.lock_workspace():
        session, name = dispatcher.session, " ".join(options.name)
        session.resume_run()
        ref = parse_dataset_ref(name) if name else None
        if options.format == "table":
            from ladle.dispatch.inspect_commands import inspect_data

            inspect_data(Show(ref), session, dispatcher.output)
        else:
            _print_csv(dispatcher, ref)


def print_log(options: Namespace, settings: Settings) -> None:
    maintenance.require_workspace(settings)
    with Dispatcher(settings, create_default_sink()) as dispatcher, dispatcher.session.lock_workspace():
        session = dispatcher.session
        session.resume_run(session.catalog.get_run(options.run).number)
        if options.yaml:
            from ladle.runtime.export import export_log
            from ladle.storage.yaml_log import serialize_log

            sys.stdout.buffer.write(
                serialize_log(export_log(session, session.state.records, Path.cwd(), complete=True)).encode()
            )
        else:
            from ladle.dispatch.inspect_commands import inspect_data

            inspect_data(ShowLog(), session, dispatcher.output)


def replay_source(options: Namespace, settings: Settings) -> None:
    from ladle.runtime.replay import ReplayOptions, replay_run

    source: int | Path | None = None
    if options.source:
        source = int(options.source) if options.source.isdecimal() else Path(options.source)
    if not isinstance(source, Path):
        maintenance.require_workspace(settings)
    with Dispatcher(settings, create_default_sink()) as dispatcher:
        replay_options = ReplayOptions(
            options.fresh,
            dict(options.input),
            _parse_variables(options),
            options.until,
            output_directory=Path(options.out) if options.out else None,
            before_step=partial(_pause_before_step, dispatcher) if options.step else None,
        )
        with nullcontext() if options.step else dispatcher.output.show_progress("Replaying"):
            replay_run(dispatcher.session, source, replay_options)


def write_report(options: Namespace, settings: Settings) -> None:
    from ladle.rendering.report import render_report_html

    maintenance.require_workspace(settings)
    with Dispatcher(settings, create_default_sink()) as dispatcher:
        session = dispatcher.session
        session.resume_run(session.catalog.get_run(options.run).number)
        with begin_transaction(session) as transaction:
            transaction.outputs.stage_file(Path(options.out)).write_text(render_report_html(session), "utf-8")
        dispatcher.output.write_status(f"Saved the report of run {session.state.number} as {options.out}")


def _execute_all(statements: Iterable[SourceStatement], options: Namespace, settings: Settings) -> None:
    with Dispatcher(settings, create_default_sink()) as dispatcher:
        if not options.new:
            dispatcher.session.resume_run()
        for statement in statements:
            if isinstance(dispatcher.execute(statement), Quit):
                return


def _parse_variables(options: Namespace) -> dict[str, Formula]:
    if not options.set:
        return {}
    from ladle.runtime.overrides import parse_variable_value

    return {name: parse_variable_value(value) for name, value in options.set}


def _print_csv(dispatcher: Dispatcher, ref: DatasetRef | None) -> None:
    from ladle.io.csv.writer import iter_csv_text, write_csv_table

    session = dispatcher.session
    version, path = session.resolve_version(ref), session.workspace.temp_directory / "shown.csv"
    if version.run and not (ref and isinstance(ref.run, int)):
        dispatcher.output.write_status(f"This is {version}.")
    table = session.get_table(version)
    try:
        notes = write_csv_table(session.engine, table, path)
    except OSError:  # The disk is full, so there is no room for the file.
        for text in iter_csv_text(session.engine, table):
            _print_text(text)
        return
    for note in notes:
        dispatcher.output.write_status(str(note))
    with path.open(encoding="utf-8", newline="\n") as file:
        if sys.stdout.isatty():
            for line in file:
                _print_text(line)
        else:
            sys.stdout.buffer.writelines(iter(partial(file.buffer.read, 1 << 20), b""))


def _print_text(text: str) -> None:
    """Print whole lines as UTF-8, or on a terminal with their control characters escaped."""
    if sys.stdout.isatty():
        sys.stdout.writelines(escape_control_characters(line) + "\n" for line in text.removesuffix("\n").split("\n"))
    else:
        sys.stdout.buffer.write(text.encode())


def _pause_before_step(dispatcher: Dispatcher, number: int, sentence: str) -> None:
    from ladle.dispatch.inspect_commands import show_current_head

    records = dispatcher.session.state.records
    if records and (records[-1].output or records[-1].selected):
        show_current_head(dispatcher.session, dispatcher.output)
    dispatcher.output.write_status(f"Next is step {number}: {sentence}  [Enter goes on, q stops]")
    if sys.stdin.readline().strip().lower() in ("q", "quit"):
        raise LadleError(
            f"The replay was stopped before step {number}, and nothing was saved.", code=ErrorCode.INVALID_STATE
        )


COMMANDS: dict[str | None, Callable[[Namespace, Settings], int | None]] = {
    None: start_prompt,
    "studio": start_studio,
    "do": execute_steps,
    "run": run_recipe_file,
    "check": check_recipe_file,
    "format": format_recipe_file,
    "show": show_dataset,
    "log": print_log,
    "replay": replay_source,
    "report": write_report,
    "verify": maintenance.verify_workspace,
    "space": maintenance.print_space_usage,
    "clean": maintenance.clean_workspace,
    "restore": restore.restore_backup,
}

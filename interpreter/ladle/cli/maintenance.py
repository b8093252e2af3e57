"""The subcommands that maintain a workspace: `verify`, `space` and `clean`."""

from argparse import Namespace
from collections import Counter
from collections.abc import Callable
from contextlib import closing

from ladle.dispatch.output import OutputSink
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import escape_control_characters, format_byte_size, format_count, format_list
from ladle.runtime.settings import Settings
from ladle.runtime.staged_outputs import format_path
from ladle.storage import garbage_collection, integrity
from ladle.storage.backups import list_backups
from ladle.storage.catalog import Catalog
from ladle.storage.output_cache import measure_output_cache
from ladle.storage.workspace import Workspace, is_workspace

_MAX_LISTED_TABLES = 20
_LOADED_LABEL = "loaded data (only `ladle clean --forget RUN` frees it)"
_COMPUTED_LABEL = "computed versions (`ladle clean` frees them)"
_OTHER_BUILD_LABEL = "versions that another installation of Ladle computed (only `ladle clean --forget RUN` frees them)"

_write_status = OutputSink().write_status


def with_catalog(command: Callable[[Namespace, Catalog], int | None]) -> Callable[[Namespace, Settings], int | None]:
    """Wrap `command` so that it gets an open catalog. The wrapper starts no engine and never creates a workspace."""

    def open_catalog_and_run(options: Namespace, settings: Settings) -> int | None:
        if not is_workspace(settings.workspace) and not getattr(options, "forget", None):
            return _report_no_workspace(settings)
        require_workspace(settings)
        with closing(Workspace(settings.workspace)) as workspace:
            return command(options, Catalog(workspace))

    return open_catalog_and_run


def _report_no_workspace(settings: Settings) -> int:
    _write_status(f"There is nothing to do: {format_path(settings.workspace)} is not a workspace yet.")
    return 0


def require_workspace(settings: Settings) -> None:
    if not is_workspace(settings.workspace):
        hint = "Go to the folder where you ran your steps, or name its workspace with --workspace."
        raise LadleError(
            f"There are no runs: {format_path(settings.workspace)} is not a workspace yet.",
            hint,
            code=ErrorCode.INVALID_WORKSPACE,
        )


def verify_workspace(options: Namespace, settings: Settings) -> int:
    from ladle.dispatch.dispatcher import Dispatcher
    from ladle.runtime.version_checks import iter_version_problems

    if not is_workspace(settings.workspace):
        return _report_no_workspace(settings)
    with Dispatcher(settings, OutputSink()) as dispatcher, dispatcher.session.lock_workspace():
        catalog, results = dispatcher.session.catalog, dispatcher.session.results
        problems = [*integrity.iter_integrity_problems(catalog), *iter_version_problems(catalog, results)]
        file_count = catalog.count_stored_files() + len(list_backups(catalog.workspace))
    for line in problems or [f"The catalog and {format_count(file_count, 'stored file')} are sound."]:
        _write_status(line)
    return 1 if problems else 0


@with_catalog
def print_space_usage(options: Namespace, catalog: Catalog) -> None:
    print("\n".join(map(escape_control_characters, _format_space_report(catalog))))


@with_catalog
def clean_workspace(options: Namespace, catalog: Catalog) -> None:
    run_numbers, backup_numbers = sorted(set(options.forget)), sorted(set(options.forget_kept))
    freed_bytes = garbage_collection.collect_garbage(
        catalog,
        run_numbers,
        backup_numbers,
        lambda: _write_status("Waiting for the other work in this workspace to end…"),
    )
    for noun, numbers in (("run", run_numbers), ("kept file", backup_numbers)):
        if numbers:
            _write_status(
                f"Forgot {noun}{'s' if len(numbers) > 1 else ''} {format_list(map(str, numbers), max_items=10)}."
            )
    _write_status(f"Freed {format_byte_size(freed_bytes)}.")
    for line in _format_space_report(catalog):
        _write_status(line)


def _format_space_report(catalog: Catalog) -> list[str]:
    workspace = catalog.workspace
    with workspace.lock():
        tables = [
            (table.path.stat().st_size, table) for table in integrity.list_stored_tables(catalog) if table.path.exists()
        ]
        backup_sizes = {table.backup_path: table.size for table in list_backups(workspace)}
    tables.sort(key=lambda pair: -pair[0])
    sizes = Counter({_LOADED_LABEL: 0, _COMPUTED_LABEL: 0})
    for size, table in tables:
        if table.is_input:
            sizes[_LOADED_LABEL] += size
        elif table.is_from_current_build:
            sizes[_COMPUTED_LABEL] += size
        else:
            sizes[_OTHER_BUILD_LABEL] += size
    sizes["files and rows that Save replaced (`ladle restore` lists them)"] = sum(backup_sizes.values())
    sizes["earlier outputs and parsed columns, for quick edits (`ladle clean` frees them)"] = measure_output_cache(
        workspace
    )
    sizes["the catalog"] = workspace.catalog_file.stat().st_size
    lines = [f"{format_path(workspace.directory)} holds {format_byte_size(sum(sizes.values()))}:"]
    lines += [f"{format_byte_size(size):>12}  {category}" for category, size in sizes.items()]
    if tables:
        lines.append("The largest tables:")
        lines += [f"{format_byte_size(size):>12}  {table.label}" for size, table in tables[:_MAX_LISTED_TABLES]]
    return lines

"""`ladle restore`: lists the backups of files and table rows, and puts one back."""

from argparse import Namespace
from pathlib import Path

from ladle.cli.maintenance import require_workspace, with_catalog
from ladle.dispatch.dispatcher import Dispatcher
from ladle.dispatch.output import OutputSink
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import escape_control_characters, format_byte_size
from ladle.io.database import resolve_address
from ladle.plan.names import quote_identifier
from ladle.runtime.settings import Settings
from ladle.runtime.staged_outputs import format_path
from ladle.runtime.transaction import RunTransaction, begin_transaction
from ladle.storage.backups import Backup, list_backups
from ladle.storage.catalog import Catalog
from ladle.storage.integrity import detect_corruption
from ladle_grammar.ast import DatabaseRef, Save


def restore_backup(options: Namespace, settings: Settings) -> int | None:
    import shutil

    if options.which is None:
        return _print_backups(options, settings)
    require_workspace(settings)
    with Dispatcher(settings, OutputSink()) as dispatcher:
        with begin_transaction(dispatcher.session) as transaction:
            backup = _find_backup(list_backups(dispatcher.session.workspace), options.which)
            if corruption := detect_corruption(backup.backup_path, backup.hash):
                raise LadleError(
                    f"The kept copy of {_get_label(backup)} is {corruption}: {backup.backup_path}",
                    code=ErrorCode.CORRUPT_WORKSPACE,
                )
            if backup.table_label is None:
                target = Path(options.out) if options.out else backup.original_path
                shutil.copy(backup.backup_path, transaction.outputs.stage_file(target))
            elif options.out:
                _export_rows(backup, options.out, transaction)
            else:
                _restore_table(backup, transaction)
        label = format_path(Path(options.out).resolve()) if options.out else _get_label(backup)
        dispatcher.output.write_status(f"Restored {label} as it was before {backup.replaced_at}.")
    return 0


@with_catalog
def _print_backups(options: Namespace, catalog: Catalog) -> None:
    backups = list_backups(catalog.workspace)
    for backup in backups:
        size, label = format_byte_size(backup.size), _get_label(backup)
        print(escape_control_characters(f"{backup.number:>4}  {backup.replaced_at}  {size:>10}  {label}"))
    OutputSink().write_status(
        "To put one back: ladle restore NUMBER" if backups else "No file is kept: Save has replaced only its own."
    )


def _get_label(backup: Backup) -> str:
    return backup.table_label or format_path(backup.original_path)


def _find_backup(backups: list[Backup], requested: str) -> Backup:
    """Return the latest backup whose number, path or table name is `requested`."""
    for backup in reversed(backups):
        is_table = (backup.table_label or "").startswith(f"the table {quote_identifier(requested)} in ")
        if is_table or str(backup.number) == requested or backup.original_path == Path(requested).resolve():
            return backup
    raise LadleError(
        f"There is no kept file {requested}.", "To list them: ladle restore", code=ErrorCode.INVALID_ARGUMENT
    )


def _export_rows(backup: Backup, path: str, transaction: RunTransaction) -> None:
    """Save the rows of a table's `backup` as text, in the file format that `path` selects."""
    from ladle.io.database.table_backup import read_backup_rows
    from ladle.io.saver import save_files

    session, tables = transaction.session, {"Rows": read_backup_rows(backup.backup_path, should_decode=True)}
    for note in save_files(Save(path), path, tables, Path.cwd(), session.engine, transaction.outputs.stage_file):
        session.write_status(str(note))


def _restore_table(backup: Backup, transaction: RunTransaction) -> None:
    from ladle.io.database.table_backup import read_backup_info
    from ladle.io.database.writer import TargetTable

    info, workspace = read_backup_info(backup.backup_path), transaction.session.workspace
    variable = info.environment_variable
    if info.is_sqlite:
        path = workspace.from_stored_path(info.database)
        address = resolve_address(DatabaseRef(str(path)), Path.cwd())._replace(label=format_path(path))
    else:
        address = resolve_address(DatabaseRef(variable or info.database, in_environment=bool(variable)), Path.cwd())
        if address.identity != info.database:
            raise LadleError(
                f"${variable} names another database than the one that these rows came from: {info.database}",
                f"Set {variable} to that address, or write the rows to a file with --out.",
                code=ErrorCode.INVALID_ARGUMENT,
            )
    table = TargetTable(transaction.outputs.database_transactions, address, info.table)
    table.restore(backup.backup_path, transaction.session.engine)

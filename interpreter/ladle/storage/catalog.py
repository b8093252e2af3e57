"""Reads and writes runs, steps and results."""

import json
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from ladle.errors import ErrorCode, LadleError
from ladle.plan.names import normalize_name
from ladle.redaction import redact_passwords
from ladle.storage.envelopes import decode_record, encode_record
from ladle.storage.records import FileRecord, Preview, Result, RunKind, RunRecord, SaveRecord, StepRecord, UndoLinks
from ladle.storage.workspace import WORKSPACE_FORMAT, Workspace, get_timestamp

_STEP_COUNT_SQL = "(SELECT coalesce(max(number), 0) FROM steps WHERE run = runs.number)"


class Catalog:
    """Call the methods that write within `Workspace.begin_transaction`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._query, self._query_value = workspace.query, workspace.query_value

    def get_latest_run_number(self) -> int | None:
        latest: int | None = self._query_value("SELECT max(number) FROM runs")
        return latest

    def list_runs(self, number: int | None = None) -> list[RunRecord]:
        where, values = ("", ()) if number is None else ("WHERE number = ?", (number,))
        rows = self._query(
            f"SELECT number, started, title, {_STEP_COUNT_SQL}, arguments FROM runs {where} ORDER BY number", *values
        )
        return [replace(RunRecord(*row), arguments=tuple(json.loads(arguments))) for *row, arguments in rows]

    def get_run(self, number: int | None) -> RunRecord:
        """Return the run with this `number`, or the latest run if `number` is None."""
        latest = self.get_latest_run_number()
        if latest is None:
            raise LadleError(
                "This workspace has no runs yet.", "Start with: Load the file sales.csv", code=ErrorCode.UNKNOWN_RUN
            )
        for run in self.list_runs(latest if number is None else max(0, min(number, latest + 1))):
            return run
        if number and 0 < number <= self._query_value("SELECT seq FROM sqlite_sequence WHERE name = 'runs'"):
            raise LadleError(
                f"Run {number} has been forgotten.", "To see the others: List the runs", code=ErrorCode.UNKNOWN_RUN
            )
        raise LadleError(
            f"There is no run {number}.",
            f"The latest is run {latest}. To see them all: List the runs",
            code=ErrorCode.UNKNOWN_RUN,
        )

    def list_steps(self, run: int) -> list[StepRecord]:
        rows = self._query("SELECT record FROM steps WHERE run = ? ORDER BY number", run)
        return [self._decode_record(record, StepRecord) for (record,) in rows]

    def count_steps(self, run: int) -> int | None:
        """Return the number of steps in `run`, or None if there is no such run."""
        count: int | None = self._query_value(f"SELECT {_STEP_COUNT_SQL} FROM runs WHERE number = ?", run)
        return count

    def get_undo_links(self, run: int) -> UndoLinks:
        return self._query_record(UndoLinks, "SELECT lineage FROM runs WHERE number = ?", run) or UndoLinks()

    def get_run_kind(self, run: int) -> RunKind:
        return RunKind(self._query_value("SELECT kind FROM runs WHERE number = ?", run) or RunKind.TYPED)

    def has_format_1_steps(self, run: int) -> bool:
        return bool(self._query_value("SELECT 1 FROM steps WHERE run = ? AND format = 1 LIMIT 1", run))

    def iter_runs_with_dataset(
        self, dataset: str, before: int | None = None, kinds: Iterable[RunKind] = RunKind, origin: str | None = None
    ) -> Iterator[int]:
        """Yield the runs of these `kinds` that created `dataset`, in any letter case, latest first.

        With `origin`, only the steps of that recipe count.
        """
        run, kind_list = before or 2**62, " ".join(kinds)
        statement = (
            "SELECT run FROM steps JOIN runs ON runs.number = run WHERE dataset = ?1 AND run < ?2 AND instr(?3, kind)"
            " AND (?4 IS NULL OR json_extract(record, '$.record.origin') = ?4) ORDER BY run DESC LIMIT 1"
        )
        while run := self._query_value(statement, normalize_name(dataset), run, kind_list, origin):
            yield run

    def find_saved_hashes(self, recipe: str | None) -> dict[str, set[str]]:
        """Map each path that `recipe` saved in any run to the hashes of what it saved. None selects typed steps."""
        statement = (
            "SELECT DISTINCT json_extract(file.value, '$.path'), json_extract(file.value, '$.hash')"
            " FROM steps, json_each(record, '$.record.saved') AS file"
            " WHERE json_extract(record, '$.record.origin') IS ?"
        )
        hashes: dict[str, set[str]] = {}
        for path, file_hash in self._query(statement, recipe):
            hashes.setdefault(path, set()).add(file_hash)
        return hashes

    def list_unchecked_keys(self) -> set[str]:
        """Return the results that the migration found with neither a stored file nor a fingerprint."""
        return {key for (key,) in self._query("SELECT key FROM unchecked")}

    def clear_unchecked_keys(self) -> None:
        self._query("DELETE FROM unchecked")

    def list_latest_dataset_runs(self) -> list[int]:
        rows = self._query("SELECT DISTINCT max(run) FROM steps WHERE dataset NOT NULL GROUP BY dataset ORDER BY 1")
        return [run for (run,) in rows]

    def find_result(self, key: str) -> Result | None:
        return self._query_record(Result, "SELECT record FROM results WHERE key = ?", key)

    def iter_results(self) -> Iterator[tuple[str, list[str], Result]]:
        """Yield each result's key, the hashes of its stored files, and its record."""
        for key, files, record in self._query("SELECT key, coalesce(file, ''), record FROM results"):
            yield key, files.split(), self._decode_record(record, Result)

    def list_file_hashes(self, key: str) -> list[str]:
        """Return the hashes of the stored files of the result `key`, in row order."""
        return str(self._query_value("SELECT file FROM results WHERE key = ?", key) or "").split()

    def find_save(self, key: str) -> SaveRecord | None:
        return self._query_record(SaveRecord, "SELECT record FROM saves WHERE key = ?", key)

    def count_stored_files(self) -> int:
        return len(self.workspace.list_table_hashes())

    def find_written_hash(self, stored_path: str) -> str | None:
        """Return the hash of the content that Ladle last saved at `stored_path`."""
        file_hash: str | None = self._query_value("SELECT hash FROM written WHERE path = ?", stored_path)
        return file_hash

    def get_last_cleanup_number(self) -> int | None:
        """Return a number that changes each time `ladle clean` runs."""
        number: int | None = self._query_value("SELECT max(number) FROM cleanings")
        return number

    def get_preview(self) -> Preview | None:
        return self._query_record(Preview, "SELECT record FROM preview")

    def add_run(self, title: str, undo_links: UndoLinks, kind: RunKind, arguments: Sequence[str]) -> int:
        self._query(
            "INSERT INTO runs (started, title, lineage, kind, arguments) VALUES (?, ?, ?, ?, ?)",
            get_timestamp(),
            title,
            encode_record(undo_links),
            kind.value,
            json.dumps(arguments),
        )
        return int(self._query_value("SELECT last_insert_rowid()"))

    def add_steps(self, run: int, first_number: int, records: Sequence[StepRecord]) -> None:
        for number, record in enumerate(records, first_number):
            if (variable := record.variable) and isinstance(variable.value, str):
                record = replace(record, variable=replace(variable, value=redact_passwords(variable.value)))
            dataset = record.output and normalize_name(record.output.name)
            self._query(
                "INSERT INTO steps VALUES (?, ?, ?, ?, ?)",
                run,
                number,
                dataset,
                encode_record(record),
                WORKSPACE_FORMAT,
            )

    def add_result(self, key: str, result: Result, file_hashes: Sequence[str] = ()) -> None:
        self._query(
            "INSERT INTO results VALUES (?, ?, ?) ON CONFLICT (key)"
            " DO UPDATE SET file = coalesce(excluded.file, file), record = excluded.record",
            *(key, " ".join(file_hashes) or None, encode_record(result)),
        )

    def add_save(self, key: str, record: SaveRecord) -> None:
        self._query("INSERT OR REPLACE INTO saves VALUES (?, ?)", key, encode_record(record))

    def add_written_file(self, file_hash: FileRecord) -> None:
        self._query("INSERT OR REPLACE INTO written VALUES (?, ?)", file_hash.path, file_hash.hash)

    def set_preview(self, preview: Preview | None) -> None:
        self._query("DELETE FROM preview")
        if preview:
            self._query("INSERT INTO preview VALUES (?)", encode_record(preview))

    def _query_record[T](self, record_type: type[T], statement: str, *values: object) -> T | None:
        text = self._query_value(statement, *values)
        return None if text is None else self._decode_record(text, record_type)

    def _decode_record[T](self, text: str, record_type: type[T]) -> T:
        record = decode_record(text, record_type)
        if record is None:
            raise self.workspace.make_corruption_error("a record has changed")
        return record

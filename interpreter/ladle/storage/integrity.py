"""Lists the stored tables of a workspace, and verifies them and the catalog."""

from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import NamedTuple

from ladle.formatting import format_list
from ladle.storage.backups import list_backups
from ladle.storage.catalog import Catalog
from ladle.storage.hashing import get_build_id, hash_file
from ladle.storage.records import Result


class StoredTable(NamedTuple):
    path: Path
    hash: str
    results: list[Result]  # The results whose rows are in this file.
    references: list[tuple[int, str]]  # For each use: the run's number, and the dataset's name and version.

    @property
    def is_input(self) -> bool:
        return any(result.derivation is None for result in self.results)

    @property
    def is_from_current_build(self) -> bool:
        return all(result.build_id == get_build_id() for result in self.results)

    @property
    def label(self) -> str:
        if not self.references:
            return "data that other runs took from a forgotten run"
        runs = list(dict.fromkeys(str(run) for run, _ in sorted(self.references)))
        return f"{self.references[0][1]} of run{'s' * (len(runs) > 1)} {format_list(runs, max_items=5)}"


def list_stored_tables(catalog: Catalog) -> list[StoredTable]:
    references: dict[str, list[tuple[int, str]]] = {}
    for run in catalog.list_runs():
        for version in (record.output for record in catalog.list_steps(run.number) if record.output):
            references.setdefault(version.key, []).append((run.number, str(version)))
    tables: dict[str, StoredTable] = {}
    for key, file_hashes, result in catalog.iter_results():
        for file_hash in dict.fromkeys(file_hashes):
            table = tables.setdefault(
                file_hash, StoredTable(catalog.workspace.get_table_path(file_hash), file_hash, [], [])
            )
            table.results.append(result)
            table.references.extend(references.get(key, []))
    return list(tables.values())


def detect_corruption(path: Path, expected_hash: str, hash_content: Callable[[Path], str] = hash_file) -> str | None:
    """Return `missing` or `damaged` if the file at `path` does not have `expected_hash`, or None if it does."""
    if not path.is_file():
        return "missing"
    return None if hash_content(path) == expected_hash else "damaged"


def iter_integrity_problems(catalog: Catalog) -> Iterator[str]:
    """Yield a message for each corrupt file. Raise if the catalog is corrupt, since nothing can be verified then."""
    _check_catalog(catalog)
    for table in list_stored_tables(catalog):
        if not table.is_input and not table.path.exists():
            continue  # It counts as not stored, and is verified by recomputing it.
        if problem := detect_corruption(table.path, table.hash):
            remedy = "Load the same file again to mend it" if table.is_input else "`ladle clean` mends it"
            yield f"{table.path} is {problem}: it holds {table.label}. {remedy}."
    for backup in list_backups(catalog.workspace):
        if problem := detect_corruption(backup.backup_path, backup.hash):
            remedy = f"`ladle clean --forget-kept {backup.number}` gives it up"
            yield f"{backup.backup_path} is {problem}: it is the kept copy of {backup.original_path}. {remedy}."


def _check_catalog(catalog: Catalog) -> None:
    if (message := catalog.workspace.query_value("PRAGMA integrity_check(1)")) != "ok":
        raise catalog.workspace.make_corruption_error(" ".join(message.split()))
    for run in catalog.list_runs():
        catalog.get_undo_links(run.number)
    find_reachable_results(catalog)


def find_reachable_results(catalog: Catalog, excluded_runs: Container[int] = ()) -> dict[str, Result]:
    """Return the results that runs outside `excluded_runs` refer to, by key, in topological order."""
    reachable: dict[str, Result] = {}
    for run in (run.number for run in catalog.list_runs() if run.number not in excluded_runs):
        for record in catalog.list_steps(run):
            stack = [version.key for version in (record.output, *record.inputs) if version]
            while stack:
                result = reachable.get(stack[-1]) or catalog.find_result(stack[-1])
                if result is None:
                    raise catalog.workspace.make_corruption_error(f"a result of run {run} is not in it")
                unvisited = [key for key in result.input_keys if key not in reachable]
                stack += unvisited
                if not unvisited:
                    reachable[stack.pop()] = result
    return reachable

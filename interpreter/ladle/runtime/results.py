"""Provides the table behind a version: from the cache, from the store, or by recomputing it."""

import time
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ladle.compiler.context import CompileContext, InputDataset
from ladle.engines.base import Engine, sums_windows_in_parallel
from ladle.engines.table_sources import WIDE_CELL_BYTES, make_table
from ladle.errors import ErrorCode, LadleError
from ladle.io.fragments import LoadResult
from ladle.plan.operators import MaterializedTable, Plan
from ladle.plan.presentation import ColumnPresentation
from ladle.runtime.column_lineage import ColumnLineage
from ladle.runtime.fingerprints import compute_fingerprint
from ladle.runtime.result_cache import ResultCache, count_cells, is_small_table
from ladle.runtime.result_store import ResultStore
from ladle.storage.catalog import Catalog
from ladle.storage.hashing import get_build_id
from ladle.storage.records import Derivation, Result, Version
from ladle.storage.table_verifier import TableVerifier
from ladle_grammar.ast import AggregateFormula, Step
from ladle_grammar.ast.traversal import find_all
from ladle_grammar.parser import parse_sentence

# A large table is stored only if recomputing it would take longer than both of these allow.
_MIN_RECOMPUTE_SECONDS = 1.0
_MIN_RECOMPUTE_TO_WRITE_RATIO = 5
_CELLS_WRITTEN_PER_SECOND = 50_000_000

_SUMMED_WINDOWS = ("running", "moving")  # Prefixes of `AggregateFormula.kind`.
_RECOMPUTE_WINDOW = 3  # While a chain of steps is recomputed, only about this many of its tables stay cached.


class _Evaluation(NamedTuple):
    table: MaterializedTable
    notes: tuple[str, ...]
    checksum_columns: list[str]
    presentation: dict[str, ColumnPresentation]


def _has_parallel_sums(result: Result) -> bool:
    """Return whether the release that recorded `result` had the behaviour of `sums_windows_in_parallel`."""
    return result.build_id.startswith(("0.1.", "0.2."))


class ResultManager:
    """Computes results, and decides which go to the `ResultCache` and the `ResultStore`.

    `get_engine` starts the engine on its first call, so that describing a result needs none.
    """

    def __init__(
        self, catalog: Catalog, verifier: TableVerifier, get_engine: Callable[[], Engine], memory_limit_bytes: int
    ) -> None:
        self._get_engine = get_engine
        self._cache = ResultCache(memory_limit_bytes)
        self._store = ResultStore(catalog, verifier)
        self._recompute_seconds: dict[str, float] = {}  # By key: the time to recompute it from stored tables.

    def find(self, key: str) -> Result | None:
        return self._store.find_record(key)

    def describe(self, version: Version) -> Result:
        """Return the record of `version`, with its schema and row count, without reading its table."""
        result = self.find(version.key)
        if result is None:
            cause = f"{version} is no longer in the workspace: its run was forgotten."
            raise LadleError(cause, code=ErrorCode.UNKNOWN_RUN)
        return result

    def is_stored(self, key: str) -> bool:
        """Return whether `key` has a record and intact table files."""
        return self.find(key) is not None and self._store.has_valid_files(key)

    def get_table(self, version: Version) -> MaterializedTable:
        """Return the table of `version`, recomputing it and any of its ancestors that are neither cached nor stored."""
        try:
            return self._restore_table(version, keeps_inputs_in_memory=False)
        except LadleError as error:
            if error.code is not ErrorCode.REPLAY_MISMATCH or not self._depends_on_parallel_sums(version):
                raise
        self._cache.clear()  # The run that loaded the inputs held them in memory, which splits them into other batches.
        return self._restore_table(version, keeps_inputs_in_memory=True)

    def get_dataset(self, version: Version) -> InputDataset:
        """Return `version` as the input of a step or a command."""
        return InputDataset(version.name, version.number, self.get_table(version), self.describe(version).presentation)

    def get_fingerprint(self, version: Version) -> str:
        """Return the fingerprint of `version`. A large table's takes a full scan, so it is computed on demand."""
        result = self.describe(version)
        if result.fingerprint is not None:
            return result.fingerprint
        is_input = result.derivation is None
        fingerprint = compute_fingerprint(self._get_engine(), self.get_table(version), is_input, is_small=False)
        self._store.update_record(version.key, replace(result, fingerprint=fingerprint))
        return fingerprint

    def find_checksum_difference(self, version: Version, expected: dict[str, str]) -> str | None:
        """Name the columns of `version` that do not have their `expected` checksums."""
        from ladle.runtime.verification import find_checksum_difference

        known_checksums = self.describe(version).checksums or {}
        unmatched = {name: checksum for name, checksum in expected.items() if known_checksums.get(name) != checksum}
        return find_checksum_difference(self._get_engine(), self.get_table(version), unmatched) if unmatched else None

    def derive(self, key: str, step: Step, derivation: Derivation) -> Result:
        """Compute `step` as the result `key`, and store its table if that is small or slow to recompute."""
        table, notes, checksum_columns, presentation = self._evaluate_step(key, step, derivation)
        if recorded := self.find(key):  # A replay: earlier runs share this record, so it must not change.
            self._verify_table(table, recorded, "This step's result")
            result = recorded
        else:
            checksums = None if is_small_table(table) else self._compute_checksums(table, checksum_columns)
            result = Result(table.schema, table.row_count, get_build_id(), derivation, notes, checksums=checksums)
            result = replace(result, presentation=presentation)
        is_unchanged_input = any(self._cache.peek(version.key) is table for version in derivation.inputs)
        should_store = not is_unchanged_input and (is_small_table(table) or self._is_slow_to_recompute(key, table))
        return self._add_result(key, result, table, should_store)

    def add_input(self, key: str, load_result: LoadResult, fingerprint: str | None = None) -> None:
        """Add and store a loaded table as the result `key`. Pass `fingerprint` if it is already computed."""
        table = load_result.table
        result = Result(
            table.schema,
            table.row_count,
            get_build_id(),
            notes=tuple(map(str, load_result.notes)),
            read_options=load_result.detected_options,
            fingerprint=fingerprint,
            csv_dialect=table.source.csv_table.dialect if table.source.csv_table else None,
            origins=load_result.origins,
        )
        if csv_table := table.source.csv_table:
            from ladle.runtime.checksums import choose_sample_columns, compute_sample_checksums  # Imports Polars.

            checksums = compute_sample_checksums(self._get_engine(), table, choose_sample_columns(csv_table))
            result = replace(result, sample_checksums=checksums)
        self._add_result(key, result, table, should_store=True, fragment_row_counts=load_result.fragment_row_counts)

    def evict_unused(self, get_live_keys: Callable[[], Collection[str]]) -> None:
        self._cache.evict_unused(get_live_keys)

    def retain_superseded_tables(self) -> None:
        """Evict large tables only at the memory budget, for a session that runs the same steps repeatedly."""
        self._cache.retains_superseded = True

    def evict_except(self, keys: Collection[str]) -> None:
        self._cache.evict_except(keys)

    def wait_for_writes(self) -> None:
        self._store.wait_for_writes()

    def commit(self) -> None:
        self._store.commit()

    def finalize_transaction(self, is_committed: bool) -> None:
        """End the transaction, discarding its results unless `is_committed`."""
        if not is_committed:
            for key in self._store.uncommitted_keys:
                self._cache.evict(key)
        has_stale_tables = self._store.finalize_transaction(is_committed)
        if has_stale_tables:  # Any cached table may be a view of the file that moved.
            self._cache.clear()

    def clear_cache(self) -> None:
        """Drop all that is held in memory, after `ladle clean` has changed the workspace."""
        self._cache.clear()
        self._store.clear_records()
        self._recompute_seconds.clear()

    def close(self) -> None:
        self._store.close()

    def _depends_on_parallel_sums(self, version: Version) -> bool:
        """Return whether `version` is computed from a running total or a moving window with `_has_parallel_sums`."""
        pending, visited_keys = [version], set()
        while pending:
            result = self.describe(pending.pop())
            if result.derivation:
                windows = find_all(parse_sentence(result.derivation.sentence), AggregateFormula)
                if _has_parallel_sums(result) and any(window.kind.startswith(_SUMMED_WINDOWS) for window in windows):
                    return True
                pending += (parent for parent in result.derivation.inputs if parent.key not in visited_keys)
                visited_keys.update(result.input_keys)
        return False

    def _restore_table(self, version: Version, keeps_inputs_in_memory: bool) -> MaterializedTable:
        # An explicit stack, since thousands of steps can lie between a version and its nearest stored ancestor.
        stack, recomputed_keys = [version], []
        while stack:
            top = stack[-1]
            if top.key not in self._cache and not self._open_stored_table(top, keeps_inputs_in_memory):
                derivation = self.describe(top).derivation
                assert derivation, "an input is always stored"
                if missing_inputs := [parent for parent in derivation.inputs if parent.key not in self._cache]:
                    stack += missing_inputs
                    continue
                self._recompute_table(top, derivation)
                recomputed_keys.append(top.key)
                if len(recomputed_keys) >= _RECOMPUTE_WINDOW and len(stack) > 1:
                    self._evict_unless_input(recomputed_keys[-_RECOMPUTE_WINDOW], stack[-_RECOMPUTE_WINDOW:])
            stack.pop()
        return self._cache.get(version.key)

    def _add_result(
        self,
        key: str,
        result: Result,
        table: MaterializedTable,
        should_store: bool,
        fragment_row_counts: Sequence[int] = (),
    ) -> Result:
        engine, is_input = self._get_engine(), result.derivation is None
        if is_small_table(table) and not result.fingerprint:
            result = replace(result, fingerprint=compute_fingerprint(engine, table, is_input, is_small=True))
        self._store.add_record(key, result)
        self._cache.add(key, table)
        if should_store:
            self._store.write_table(key, table, engine, is_input, fragment_row_counts)
            self._recompute_seconds[key] = 0
            if not is_input and count_cells(table) * WIDE_CELL_BYTES > engine.memory_limit_bytes // 4:
                self._store.wait_for_writes()  # Beside the next step, the write would double the peak memory.
        return result

    def _is_slow_to_recompute(self, key: str, table: MaterializedTable) -> bool:
        seconds = self._recompute_seconds[key]
        if seconds <= _MIN_RECOMPUTE_SECONDS:
            return False
        write_seconds = (count_cells(table) + table.source.csv_cell_count) / _CELLS_WRITTEN_PER_SECOND
        return seconds > _MIN_RECOMPUTE_TO_WRITE_RATIO * write_seconds

    def _evaluate_step(self, key: str, step: Step, derivation: Derivation) -> _Evaluation:
        """Compile and run `step`, and record how long it took."""
        from ladle.compiler.dispatch import evaluate_step  # Imports the whole compiler, which reuse does not need.
        from ladle.compiler.presentation import PresentationTracer

        datasets = {version: self.get_dataset(version) for version in derivation.inputs}
        inputs = {ref: datasets[version] for ref, version in zip(step.get_input_refs(), derivation.inputs, strict=True)}
        constants = {variable.name: variable.to_constant() for variable in derivation.variables}
        context = CompileContext(self._get_engine(), inputs, constants)
        start_time = time.perf_counter()
        lineage = ColumnLineage(dataset.table for dataset in datasets.values())
        tracer = PresentationTracer(context)

        def trace_table(plan: Plan, materialized: MaterializedTable) -> None:
            lineage.add_table(plan, materialized)
            tracer.add_table(plan, materialized)

        with context.engine.observe_materializations(trace_table):
            table = evaluate_step(step, context)
        input_keys = {version.key for version in datasets}
        input_seconds = sum(self._recompute_seconds.get(input_key, 0) for input_key in input_keys)
        self._recompute_seconds[key] = time.perf_counter() - start_time + input_seconds
        notes, presentation = tuple(map(str, context.notes)), tracer.derive_presentation(step, table)
        return _Evaluation(table, notes, lineage.choose_checksum_columns(step, table), presentation)

    def _recompute_table(self, version: Version, derivation: Derivation) -> None:
        """Recompute `version` into the cache, and verify the table against its record."""
        expected, step = self.describe(version), parse_sentence(derivation.sentence)
        assert isinstance(step, Step)
        with sums_windows_in_parallel.set(_has_parallel_sums(expected)):
            table, _, checksum_columns, _ = self._evaluate_step(version.key, step, derivation)
        self._verify_table(table, expected, str(version))
        if not expected.is_verifiable:
            checksums = self._compute_checksums(table, checksum_columns)
            self._store.write_record(version.key, replace(expected, checksums=checksums))
        self._cache.add(version.key, table)

    def _verify_table(self, table: MaterializedTable, expected: Result, label: str) -> None:
        from ladle.runtime.verification import verify_table  # Imports Polars.

        verify_table(self._get_engine(), table, expected, label)

    def _compute_checksums(self, table: MaterializedTable, column_names: Sequence[str]) -> dict[str, str]:
        from ladle.runtime.checksums import compute_checksums  # Imports Polars.

        return compute_checksums(self._get_engine(), table, column_names)

    def _open_stored_table(self, version: Version, is_read_now: bool) -> bool:
        """Open the stored table of `version` into the cache, and return whether there is one."""
        result = self.describe(version)
        table = self._store.open_table(version, result, self._get_engine())
        if table is None:
            return False
        if result.sample_checksums and result.build_id != get_build_id():
            from ladle.runtime.verification import verify_parsed_sample  # Imports Polars.

            verify_parsed_sample(self._get_engine(), table, result, str(version))
        if is_read_now and not table.source.csv_table:
            table = make_table(table.schema, self._get_engine().collect(table))
        self._cache.add(version.key, table, counts_toward_budget=table.source.csv_table is not None)
        return True

    def _evict_unless_input(self, key: str, versions: Sequence[Version]) -> None:
        """Evict `key` unless one of `versions` is computed directly from it."""
        if not any(key in self.describe(version).input_keys for version in versions):
            self._cache.evict(key)

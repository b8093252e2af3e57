"""The in-memory cache of result tables, and its eviction policy."""

from collections.abc import Callable, Collection

from ladle.plan.operators import MaterializedTable

_MAX_SMALL_TABLE_CELLS = 250_000
_MAX_SUPERSEDED_TABLES = 20


def count_cells(table: MaterializedTable) -> int:
    return table.row_count * len(table.schema)


def is_small_table(table: MaterializedTable) -> bool:
    """Return whether `table` is cheap enough to store and fingerprint at once, and to omit from the memory budget."""
    return count_cells(table) <= _MAX_SMALL_TABLE_CELLS


class ResultCache:
    """Tables by result key. Eviction is always safe: a table can be read from the store or recomputed."""

    def __init__(self, memory_limit_bytes: int) -> None:
        self.retains_superseded = False  # Whether a superseded large table stays until the memory budget is reached.
        self._memory_limit_bytes = memory_limit_bytes
        self._tables: dict[str, MaterializedTable] = {}  # Least recently used first.
        self._large_table_bytes: dict[str, int] = {}
        self._count_after_eviction = _MAX_SUPERSEDED_TABLES

    def __contains__(self, key: str) -> bool:
        return key in self._tables

    def get(self, key: str) -> MaterializedTable:
        """Return the cached table of `key`, and mark it as the most recently used."""
        table = self._tables[key] = self._tables.pop(key)
        return table

    def peek(self, key: str) -> MaterializedTable | None:
        """Return the table of `key` if it is cached, without changing the eviction order."""
        return self._tables.get(key)

    def add(self, key: str, table: MaterializedTable, counts_toward_budget: bool = True) -> None:
        self._tables[key] = table
        if counts_toward_budget and not is_small_table(table):
            self._large_table_bytes[key] = table.source.estimate_bytes()

    def evict(self, key: str) -> None:
        self._tables.pop(key, None)
        self._large_table_bytes.pop(key, None)

    def evict_except(self, keys: Collection[str]) -> None:
        for key in [key for key in self._tables if key not in keys]:
            self.evict(key)

    def clear(self) -> None:
        self._tables.clear()
        self._large_table_bytes.clear()

    def evict_unused(self, get_live_keys: Callable[[], Collection[str]]) -> None:
        """Evict superseded tables, except the most recent ones, and any large table beyond the memory budget.

        `get_live_keys` returns the keys of the datasets' latest versions. It is called only if eviction is due.
        """
        # The threshold moves, or a run with many live datasets would scan them all after every step.
        if len(self._tables) > self._count_after_eviction + _MAX_SUPERSEDED_TABLES:
            live_keys = get_live_keys()
            superseded_keys = [key for key in self._tables if key not in live_keys]
            for key in superseded_keys[:-_MAX_SUPERSEDED_TABLES]:
                if not (self.retains_superseded and key in self._large_table_bytes):
                    self.evict(key)
            self._count_after_eviction = len(self._tables)
        if len(self._large_table_bytes) > 1 or self._sum_bytes() > self._memory_limit_bytes // 4:
            self._evict_large_tables(get_live_keys())

    def _evict_large_tables(self, live_keys: Collection[str]) -> None:
        """Keep one superseded large table at most, then evict down to half the limit, but never the last table."""
        large_keys = [key for key in self._tables if key in self._large_table_bytes]
        superseded_keys = [key for key in large_keys if key not in live_keys]
        if not self.retains_superseded:
            for key in superseded_keys[:-1]:
                self.evict(key)
        eviction_order = superseded_keys + [key for key in large_keys if key in live_keys]
        for key in eviction_order[:-1]:
            if self._sum_bytes() > self._memory_limit_bytes // 2:
                self.evict(key)

    def _sum_bytes(self) -> int:
        return sum(self._large_table_bytes.values())

"""Resolves a dataset reference to a version, in the current run or in another."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from msgspec.structs import replace

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count
from ladle.plan.names import find_name, make_unknown_name_error, quote_identifier
from ladle.runtime.state import RunState
from ladle.storage.catalog import Catalog
from ladle.storage.records import RunKind, Version
from ladle_grammar.ast import DatasetRef


def get_current_version(state: RunState) -> Version:
    if state.current is None:
        raise LadleError(
            "There is no current dataset yet.",
            "Start with `Load the file sales.csv`, or `Use Sales`.",
            code=ErrorCode.NO_CURRENT_DATASET,
        )
    return state.current


def resolve_ref(
    ref: DatasetRef,
    state: RunState,
    catalog: Catalog,
    origin: str | None = None,
    search_earlier_runs: bool = True,
    edited_run: int | None = None,
) -> Version:
    """Return the version that `ref` names from within the run `state`.

    A name with no run is looked up in `state`, and then, with `search_earlier_runs`, in the other runs, latest first.
    That search skips what is left of the earlier runs of the recipe `origin`, whereas `the previous run` prefers those
    runs. In an edit, `the previous run` counts back from `edited_run`.
    """
    if isinstance(ref.run, int):
        run = state if ref.run == state.number else _load_run(catalog, ref.run)
        name = find_name(ref.name, run.versions)
        if name is None:
            raise make_unknown_name_error("dataset", ref.name, run.versions, f"That is, not in run {ref.run}.")
        return replace(_select_version(run, name, ref), run=ref.run)
    if ref.run is None and (name := find_name(ref.name, state.versions)):
        if name in state.renamed and ref.version is None:
            new_name = quote_identifier(state.renamed[name])
            cause = f"{quote_identifier(name)} has been renamed to {new_name}."
            raise LadleError(cause, f"Type {new_name}.", at=ref.name, code=ErrorCode.UNKNOWN_DATASET)
        return _select_version(state, name, ref)
    if ref.run is None and not search_earlier_runs:
        raise make_unknown_name_error("dataset", ref.name, state.get_latest_versions())
    if ref.run is None:
        return _resolve_in_other_runs(ref, state, catalog, origin)
    return _resolve_in_previous_run(ref, catalog, origin, edited_run or state.number)


def list_visible_datasets(state: RunState, catalog: Catalog) -> dict[str, Version]:
    """Return the version that each unqualified dataset name resolves to, across all runs."""
    datasets: dict[str, Version] = {}
    for run_number in catalog.list_latest_dataset_runs():
        if run_number != state.number:
            latest_versions = RunState(run_number, catalog.list_steps(run_number)).get_latest_versions()
            datasets |= {name: replace(version, run=run_number) for name, version in latest_versions.items()}
    unshadowed = {name: version for name, version in datasets.items() if name not in state.versions}
    return unshadowed | state.get_latest_versions()


def pin_ref(ref: DatasetRef, version: Version) -> DatasetRef:
    """Return `ref` as it is logged: with the name of `version`, and its number and run if it is from another run."""
    return DatasetRef(version.name, version.number if version.run else ref.version, version.run)


def format_pin_note(version: Version) -> str:
    return f"{version.name} is version {version.number} from run {version.run}."


def _load_run(catalog: Catalog, run_number: int) -> RunState:
    return _load_run_cached(catalog, run_number, catalog.get_run(run_number).step_count)


@lru_cache(maxsize=4)
def _load_run_cached(catalog: Catalog, run_number: int, step_count: int) -> RunState:
    """Runs are append-only, so `step_count` in the cache key is enough to detect a change."""
    return RunState(run_number, catalog.list_steps(run_number)[:step_count])


def _resolve_in_previous_run(ref: DatasetRef, catalog: Catalog, origin: str | None, current_run: int | None) -> Version:
    """Search the earlier runs of the recipe `origin`, and then all earlier runs but replays."""
    before_run = current_run and (catalog.get_undo_links(current_run).continued_run or current_run)
    if origin:
        own_runs = catalog.iter_runs_with_dataset(ref.name, before_run, [RunKind.RECIPE], origin)
        for run, name in _iter_datasets(catalog, own_runs, ref.name):
            # In format 1, steps typed after a recipe were added to its run.
            own_versions = [version for version in run.versions[name] if run.creating_records[version].origin == origin]
            if own_versions:
                own_ref = ref if ref.version is not None else replace(ref, version=own_versions[-1].number)
                return replace(_select_version(run, name, own_ref), run=run.number)
    runs = catalog.iter_runs_with_dataset(ref.name, before_run, [RunKind.RECIPE, RunKind.TYPED])
    for run, name in _iter_datasets(catalog, runs, ref.name):
        return replace(_select_version(run, name, ref), run=run.number)
    cause = f"No earlier run has a dataset {quote_identifier(ref.name)}."
    raise LadleError(cause, at=ref.name, code=ErrorCode.UNKNOWN_DATASET)


def _resolve_in_other_runs(ref: DatasetRef, state: RunState, catalog: Catalog, origin: str | None) -> Version:
    for run, name in _iter_datasets(catalog, catalog.iter_runs_with_dataset(ref.name), ref.name):
        versions = run.versions[name]
        candidate = versions[min(ref.version or len(versions), len(versions)) - 1]
        if origin is None or not _is_derived_from_recipe(catalog, run, candidate, origin):
            return replace(_select_version(run, name, ref), run=run.number)
    datasets, quoted_name = list_visible_datasets(state, catalog), quote_identifier(ref.name)
    if origin and find_name(ref.name, datasets):
        raise LadleError(
            f"This recipe has not made {quoted_name} yet: only its own earlier runs have one.",
            f"Load it first. Or, to use what an earlier run made: {quoted_name} from the previous run",
            at=ref.name,
            code=ErrorCode.UNKNOWN_DATASET,
        )
    hints = [] if datasets else ["Load it first: Load the file sales.csv as Sales"]
    raise make_unknown_name_error("dataset", ref.name, datasets, *hints)


def _iter_datasets(catalog: Catalog, run_numbers: Iterable[int], requested_name: str) -> Iterator[tuple[RunState, str]]:
    """Yield each of the runs that ends with a dataset `requested_name`, and its spelling of that name."""
    for run_number in run_numbers:
        run = _load_run(catalog, run_number)
        if (name := find_name(requested_name, run.versions)) is not None and name not in run.renamed:
            yield run, name


def _is_derived_from_recipe(catalog: Catalog, run: RunState, version: Version, origin: str) -> bool:
    """Return whether the recipe `origin` created `version` of `run`, or an ancestor of the same name."""
    while (record := run.creating_records[version]).origin != origin:
        parent = next((parent for parent in record.inputs if parent.name == version.name), None)
        if parent is None or (parent.run and catalog.count_steps(parent.run) is None):
            return False
        run, version = _load_run(catalog, parent.run) if parent.run else run, replace(parent, run=None)
    return True


def _select_version(run: RunState, name: str, ref: DatasetRef) -> Version:
    """Return version `ref.version` of the dataset `name` in `run`, by default the latest."""
    versions = run.versions[name]
    if ref.version is None:
        return versions[-1]
    if not 1 <= ref.version <= len(versions):
        quoted_name, run_label = quote_identifier(name), f" in run {run.number}" if run.number else ""
        raise LadleError(
            f"{quoted_name} has no version {ref.version}: it has {format_count(len(versions), 'version')}{run_label}.",
            f"The newest is: {quoted_name}, version {len(versions)}",
            at=ref.name,
            code=ErrorCode.UNKNOWN_VERSION,
        )
    return versions[ref.version - 1]

"""`Compare run 3 with run 4`."""

from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from itertools import zip_longest

from msgspec.structs import replace

from ladle.lineage.answers import DatasetDifferences, Difference, RunComparison, StepLabel
from ladle.lineage.calculations import format_constant
from ladle.lineage.run_steps import StepIndex
from ladle.plan.aggregates import make_aggregate
from ladle.plan.arithmetic import add_numbers
from ladle.plan.expressions import AggregateFunction, Column, Constant, Op
from ladle.plan.names import quote_identifier
from ladle.plan.types import UNITLESS_KINDS
from ladle.rendering.display_table import MISSING_LABEL
from ladle.runtime.session import Session
from ladle.runtime.state import RunState
from ladle.storage.records import Version
from ladle_grammar import ast


def compare_runs(session: Session, command: ast.CompareRuns) -> RunComparison:
    index = StepIndex(session)
    old, new = index.get_state(command.old_run), index.get_state(command.new_run)
    return RunComparison(
        command.old_run,
        command.new_run,
        list(_compare_steps(old, new)),
        _compare_texts(_format_variables(session, old), _format_variables(session, new)),
        list(_compare_files(old, new)),
        list(_compare_datasets(session, old, new)),
    )


def _compare_steps(old: RunState, new: RunState) -> Iterator[tuple[StepLabel | None, StepLabel | None]]:
    old_steps, new_steps = (
        [StepLabel(number, record.sentence, state.number) for number, record in enumerate(state.records, 1)]
        for state in (old, new)
    )
    matcher = SequenceMatcher(None, [step.sentence for step in old_steps], [step.sentence for step in new_steps])
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if kind != "equal":
            yield from zip_longest(old_steps[old_start:old_end], new_steps[new_start:new_end])


def _format_variables(session: Session, state: RunState) -> dict[str, str]:
    return {
        name: format_constant(session.engine, variable.to_constant()) or MISSING_LABEL
        for name, variable in state.variables.items()
    }


def _compare_texts(old: Mapping[str, str], new: Mapping[str, str]) -> list[Difference]:
    return [Difference(name, old.get(name), new.get(name)) for name in {**old, **new} if old.get(name) != new.get(name)]


def _compare_files(old: RunState, new: RunState) -> Iterator[Difference]:
    """Compare the files that each dataset was loaded from, by path and content."""
    old_files, new_files = _list_file_hashes(old), _list_file_hashes(new)
    for name in old_files | new_files:
        old_hashes, new_hashes = old_files.get(name, {}), new_files.get(name, {})
        removed_paths = [path for path in old_hashes if path not in new_hashes]
        added_paths = [path for path in new_hashes if path not in old_hashes]
        for path, file_hash in old_hashes.items():
            if new_hashes.get(path, file_hash) != file_hash:
                yield Difference(name, path, path, "changed contents")
        if len(removed_paths) == len(added_paths) == 1:
            old_hash, new_hash = old_hashes[removed_paths[0]], new_hashes[added_paths[0]]
            change = "same contents" if old_hash and old_hash == new_hash else "another file"
            yield Difference(name, removed_paths[0], added_paths[0], change)
        else:
            yield from (Difference(name, path, None, "removed") for path in removed_paths)
            yield from (Difference(name, None, path, "added") for path in added_paths)


def _list_file_hashes(state: RunState) -> dict[str, dict[str, str]]:
    """Return the hash of each loaded file, by dataset name and path."""
    hashes: dict[str, dict[str, str]] = {}
    for record in state.records:
        if record.output and record.loaded_files:
            hashes.setdefault(record.output.name, {}).update((file.path, file.hash) for file in record.loaded_files)
    return hashes


def _compare_datasets(session: Session, old: RunState, new: RunState) -> Iterator[DatasetDifferences]:
    """Compare the newest versions of each dataset."""
    old_versions, new_versions = (
        {name: replace(version, run=state.number) for name, version in state.get_latest_versions().items()}
        for state in (old, new)
    )
    results = session.results
    for name in old_versions | new_versions:
        old_version, new_version = old_versions.get(name), new_versions.get(name)
        if not (old_version and new_version):
            row_counts = [
                f"{results.describe(version).row_count:,}" if version else None
                for version in (old_version, new_version)
            ]
            yield DatasetDifferences(name, [Difference("Rows", row_counts[0], row_counts[1])])
        elif old_version.key != new_version.key:
            measures = list(_compare_measures(session, old_version, new_version))
            if measures or results.get_fingerprint(old_version) != results.get_fingerprint(new_version):
                yield DatasetDifferences(name, measures)


def _compare_measures(session: Session, old: Version, new: Version) -> Iterator[Difference]:
    engine, old_result, new_result = session.engine, session.results.describe(old), session.results.describe(new)
    if change := new_result.row_count - old_result.row_count:
        yield Difference("Rows", f"{old_result.row_count:,}", f"{new_result.row_count:,}", f"{change:+,}")
    old_totals, new_totals = _compute_totals(session, old), _compute_totals(session, new)
    for name in old_result.schema | new_result.schema:
        if name not in old_totals or name not in new_totals:
            types = [str(result.schema[name]) if name in result.schema else None for result in (old_result, new_result)]
            if types[0] != types[1]:
                yield Difference(f"Column {quote_identifier(name)}", types[0], types[1])
        elif (old_total := old_totals[name]).value != (new_total := new_totals[name]).value:
            difference = ""
            if (
                old_total.type.kind is new_total.type.kind
                or {old_total.type.kind, new_total.type.kind} <= UNITLESS_KINDS
            ):
                difference = format_constant(engine, add_numbers(new_total, old_total, Op.SUBTRACT)) or ""
            old_text, new_text = (format_constant(engine, total) or MISSING_LABEL for total in (old_total, new_total))
            sign = "+" if difference and new_total.value > old_total.value else ""  # type: ignore[operator]
            yield Difference(f"Sum of {quote_identifier(name)}", old_text, new_text, sign + difference)


def _compute_totals(session: Session, version: Version) -> dict[str, Constant]:
    table = session.get_table(version)
    sums = {
        name: make_aggregate(AggregateFunction.SUM, Column(name, type_), table.row_count)
        for name, type_ in table.schema.items()
        if type_.is_number
    }
    values = session.engine.compute_aggregates(table, *sums.values()) if sums else ()
    return {name: Constant(value, total.type) for (name, total), value in zip(sums.items(), values, strict=True)}

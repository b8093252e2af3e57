"""Turns one plain-English clause into its readings, which are sequences of AST nodes."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from ladle_grammar import ast
from ladle_grammar.ast.traversal import find_all
from ladle_grammar.english import builders  # noqa: F401  (importing it registers the functions)
from ladle_grammar.english.chart_parser import ChartParser, ComplexityError
from ladle_grammar.english.context import Context
from ladle_grammar.english.registry import FUNCTIONS, Slot, merge_slots
from ladle_grammar.english.scope import Scope
from ladle_grammar.english.tokenizer import PARTIAL_NAME_COST, Lattice
from ladle_grammar.english.words import Word, split_words
from ladle_grammar.parser import Sentence

MAX_LINE_LENGTH = 2_000
MAX_WORDS = 120
_MAX_DATASETS = 5


class Reading(NamedTuple):
    """One meaning of a line: `sentences` are executed, and then `previewed_steps` are shown but not recorded."""

    sentences: tuple[Sentence, ...] = ()
    previewed_steps: tuple[ast.Step, ...] = ()


class ClauseAnalysis(NamedTuple):
    readings: list[Reading]  # Those of the lowest cost.
    unknown_words: list[Word]  # If there is no reading, the words that are no keyword, name, literal or value.
    has_partial_name: bool = False  # The readings rely on a column that is named only in part.


def find_readings(
    text: str, scope: Scope, is_continuation: bool = False, previous_step: ast.Step | None = None
) -> ClauseAnalysis:
    """Return the readings of `text` in `scope`. A continuation follows `and` or a comma, so it needs a verb."""
    words = split_words(text) if len(text) <= MAX_LINE_LENGTH else []
    if not 0 < len(words) <= MAX_WORDS:
        return ClauseAnalysis([], [])
    context = Context(text, words, scope, previous_step)
    lattices: dict[str | None, Lattice] = {}
    datasets = [scope.current_dataset, *context.mentioned_datasets[:_MAX_DATASETS]]
    costs_by_dataset: dict[str | None, dict[Reading, int]] = {dataset: {} for dataset in datasets}
    for context.allows_bare_values in (False, True):
        for context.dataset, costs in costs_by_dataset.items():
            if context.dataset not in lattices:
                lattices[context.dataset] = Lattice(context)
            elif context.dataset in context.implied_datasets and _has_full_names(costs):
                continue
            try:
                for reading, cost in _parse_lattice(context, lattices[context.dataset], is_continuation):
                    costs[reading] = min(cost, costs.get(reading, cost))
            except ComplexityError:
                return ClauseAnalysis([], [])
        if any(_has_full_names(costs_by_dataset[name]) for name in datasets if name not in context.implied_datasets):
            break
    costs = _select_readings(context, costs_by_dataset)
    if not costs:
        return ClauseAnalysis([], _find_unknown_words(context, lattices))
    readings = list(costs)
    previews = {reading.previewed_steps for reading in readings if reading.previewed_steps}
    readings = [reading for reading in readings if reading.sentences not in previews]  # A question changes nothing.
    return ClauseAnalysis(readings, [], not _has_full_names(costs))


def _has_full_names(costs: dict[Reading, int]) -> bool:
    """Return whether a reading in `costs` relies on no partial column name."""
    return any(cost < PARTIAL_NAME_COST for cost in costs.values())


def _select_readings(context: Context, costs_by_dataset: dict[str | None, dict[Reading, int]]) -> dict[Reading, int]:
    """Return the readings of the lowest cost. An implied dataset never displaces a reading of the current dataset.

    If that reading relies on a partial column name, both are returned, so the sentence is ambiguous.
    """
    current_costs = costs_by_dataset[context.scope.current_dataset]
    excluded = context.implied_datasets if _has_full_names(current_costs) else set()
    selected = _filter_min_cost(costs for name, costs in costs_by_dataset.items() if name not in excluded)
    if any(selected.keys() & costs_by_dataset.get(name, {}) for name in context.implied_datasets):
        return _filter_min_cost([current_costs]) | selected
    return selected


def _filter_min_cost(cost_maps: Iterable[dict[Reading, int]]) -> dict[Reading, int]:
    entries = [entry for costs in cost_maps for entry in costs.items()]
    min_cost = min((cost for _, cost in entries), default=0)
    return {reading: cost for reading, cost in entries if cost == min_cost}


def _parse_lattice(context: Context, lattice: Lattice, is_continuation: bool) -> Iterator[tuple[Reading, int]]:
    parses = ChartParser(context, lattice).parse_symbol("continuation" if is_continuation else "sentence", 0)
    for (end, values), cost in parses.items():
        if end in lattice.final_indexes and (slots := merge_slots(values)) is not None:
            arguments = [value for value in values if not isinstance(value, Slot)]
            yield from ((reading, cost) for reading in _build_readings(context, arguments, slots))


def _build_readings(context: Context, arguments: list[object], slots: dict[str, Any]) -> Iterator[Reading]:
    """Call the builder that `slots` names, and apply the slots that every sentence takes.

    A slot that nothing takes rejects the parse, so no clause is ever ignored.
    """
    builder, current_dataset = FUNCTIONS[slots.pop("builder")], context.scope.current_dataset
    if slots.pop("table", current_dataset) != context.dataset:
        return
    is_request = slots.pop("polite", False)
    is_preview = slots.pop("preview", False) or (context.has_question_mark and not is_request)
    name = slots.pop("result_name", None) or (None if "name" in builder.slot_names else slots.pop("name", None))
    sort_keys = None if "sorted_by" in builder.slot_names else slots.pop("sorted_by", None)
    slots.pop("filler", None)
    limit, topic = slots.pop("limit", None), slots.pop("topic", None)
    for result in builder.apply(context, arguments, slots):
        steps = list(result) if isinstance(result, tuple) else [result]
        if topic and topic not in find_all(tuple(steps), str):
            continue
        if _has_ungrouped_summary(context, steps, slots.get("for_each", ())):
            continue
        if sort_keys:
            steps.insert(len(steps) - isinstance(steps[-1], ast.KeepColumns), ast.Sort(sort_keys))
        if limit is not None:
            steps.append(ast.EndRows("first", limit))
        if not all(isinstance(step, ast.Step) and step.is_recorded for step in steps):
            if len(steps) == 1 and not name:
                yield Reading(tuple(steps))
            continue
        if name:
            if steps[-1].naming is ast.Naming.NONE:
                continue
            steps[-1] = replace(steps[-1], name=name)
        if context.dataset and context.dataset != current_dataset and None in steps[0].get_input_refs():
            steps.insert(0, ast.Use(ast.DatasetRef(context.dataset)))
        yield Reading(previewed_steps=tuple(steps)) if is_preview else Reading(tuple(steps))


def _has_ungrouped_summary(context: Context, steps: list[Any], group_keys: tuple[Any, ...]) -> bool:
    """Return whether `steps` summarize all rows of another dataset that `group_keys` may be meant to group too."""
    summaries = find_all(tuple(steps), ast.DatasetSummary) if group_keys else ()
    return any(key in context.scope.get_columns(summary.dataset.name) for summary in summaries for key in group_keys)


def _find_unknown_words(context: Context, lattices: dict[str | None, Lattice]) -> list[Word]:
    """Return the words that nothing matches. A sentence about a file or a database has none: they may be an address."""
    if any(word.category == "path" or word.key in ("load", "save", "database") for word in context.words):
        return []
    known_indexes = {index for lattice in lattices.values() for index in lattice.known_indexes}
    known_indexes.update(index for start, end in context.find_value_spans() for index in range(start, end))
    return [word for index, word in enumerate(context.words) if index not in known_indexes]

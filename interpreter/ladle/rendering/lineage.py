"""The lineage graph: one row for each version or output, with edges in vertical lanes as in `git log --graph`."""

from pathlib import PurePath
from typing import NamedTuple

from msgspec.structs import replace

from ladle.formatting import format_list
from ladle.rendering.display_table import DisplayColumn, DisplayTable
from ladle.rendering.listings import format_run_name
from ladle.runtime.session import Session
from ladle.runtime.state import RunState
from ladle.runtime.step_request import SourceStatement
from ladle.storage.records import StepRecord, Version
from ladle_grammar.ast import SaveToDatabase

_MAX_LANES = 24

# Keyed by whether the junction connects downwards, to the left and to the right.
_JUNCTIONS = {
    (True, True, True): "┼",
    (True, True, False): "┤",
    (True, False, True): "├",
    (False, True, True): "┴",
    (False, True, False): "╯",
    (False, False, True): "╰",
}


class LineageNode(NamedTuple):
    """A dataset version, or the files or database table that a step saved."""

    label: str
    inputs: tuple[int, ...]  # Indexes of earlier nodes.
    step: int | None  # None for a version from another run.
    sentence: str
    row_count: int | None  # None for saved output.
    dataset: str | None = None


class LineageRow(NamedTuple):
    node: LineageNode
    lane: int
    above: dict[int, int]  # Maps each lane that enters from above to the index of its source node.
    below: dict[int, int]  # The same, for the lanes that continue below.


def build_lineage_nodes(session: Session, state: RunState) -> list[LineageNode]:
    """Return the nodes of the run `state` in topological order."""
    nodes: list[LineageNode] = []
    node_indexes: dict[Version, int] = {}

    def add_version(version: Version, inputs: tuple[int, ...], step: int | None, sentence: str) -> None:
        node_indexes[version] = len(nodes)
        row_count = session.results.describe(version).row_count
        nodes.append(LineageNode(str(version), inputs, step, sentence, row_count, version.name))

    for step, record in enumerate(state.records, 1):
        if not (record.output or record.saved_files or _is_database_save(record, step)):
            continue
        input_versions = dict.fromkeys(
            replace(version, run=None) if version.run == state.number else version for version in record.inputs
        )
        for version in input_versions:
            if version not in node_indexes:
                add_version(version, (), None, "")
        inputs = tuple(node_indexes[version] for version in input_versions)
        if record.output:
            add_version(record.output, inputs, step, record.sentence)
        else:
            files = format_list((PurePath(file.path).name for file in record.saved_files), max_items=1)
            nodes.append(LineageNode(files or "a database table", inputs, step, record.sentence, None))
    return nodes


def _is_database_save(record: StepRecord, step_number: int) -> bool:
    """Return whether `record` saved to a database. No field stores that, so the sentence is parsed."""
    if record.selected or record.variable:
        return False
    return isinstance(SourceStatement(record.sentence, f"step {step_number}").parse(), SaveToDatabase)


def assign_lanes(nodes: list[LineageNode]) -> list[LineageRow]:
    """Assign each node a lane. A lane stays occupied until the node's last reader, which then reuses it."""
    last_readers = {source: index for index, node in enumerate(nodes) for source in node.inputs}
    rows: list[LineageRow] = []
    above: dict[int, int] = {}
    for index, node in enumerate(nodes):
        below = {lane: source for lane, source in above.items() if last_readers[source] > index}
        lane = min(above.keys() - below.keys() or set(range(len(above) + 1)) - above.keys())
        if index in last_readers:
            below[lane] = index
        if len(below) > _MAX_LANES:  # Too many lanes to read. Draw no edges: the sentences name the inputs.
            return [LineageRow(node, 0, {}, {}) for node in nodes]
        rows.append(LineageRow(node, lane, above, below))
        above = below
    return rows


def build_lineage_table(session: Session) -> DisplayTable:
    rows = assign_lanes(build_lineage_nodes(session, session.state))
    if not rows:
        return DisplayTable("", (), ["There are no datasets in this run yet."])
    nodes = [row.node for row in rows]
    columns = [
        DisplayColumn("", list(map(_draw_lanes, rows)), is_drawing=True),
        DisplayColumn("Dataset or file", [node.label for node in nodes], is_row_label=True),
        DisplayColumn(
            "Rows", ["" if node.row_count is None else f"{node.row_count:,}" for node in nodes], is_number=True
        ),
        DisplayColumn("Step", [str(node.step or "") for node in nodes], is_number=True),
        DisplayColumn("Sentence", [node.sentence for node in nodes]),
    ]
    return DisplayTable(format_run_name(session.state), columns, ["○ loaded   ● made   ■ saved"])


def _draw_lanes(row: LineageRow) -> str:
    input_lanes = {lane for lane, source in row.above.items() if source in row.node.inputs}
    first, last = min({row.lane, *input_lanes}), max({row.lane, *input_lanes})
    text = ""
    for lane in range(max({row.lane, *row.above}) + 1):
        if lane == row.lane:
            text += _get_node_symbol(row.node)
        elif lane in input_lanes:
            text += _JUNCTIONS[lane in row.below, lane > first, lane < last]
        else:
            text += "│" if lane in row.above else "─" if first < lane < last else " "
        text += "─" if first <= lane < last else " "
    return text.rstrip()


def _get_node_symbol(node: LineageNode) -> str:
    return "■" if node.row_count is None else "●" if node.inputs else "○"

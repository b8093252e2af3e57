"""The readings of a table's first rows with another start row, or another number of header rows."""

from collections.abc import Iterator, Sequence

from ladle.io.readings.evidence import find_value_indexes, is_evident_data, is_value_cell, measure_title_evidence
from ladle.io.readings.irregularity import find_close_readings, measure_irregularity
from ladle.io.readings.reading import Reading, TableSample, build_choice_error, format_skip_clause
from ladle.io.readings.vocabulary import count_name_words, is_label, is_unit, is_usual_name
from ladle.io.text_rows import MAX_PREAMBLE_ROWS, Row, get_nonblank_cells, has_groups
from ladle_grammar.ast import ReadOptions

_MAX_HEADER_ROWS = 5
_MIN_DETAIL_ROWS = 3  # Above data that has no header.
_LIST_SEPARATORS = (";", "|")  # These also separate the items of a list within one cell.


class RivalHeaders:
    """The readings that `options` leave open for the `rows` at `indexes`. `rows[0]` is on line `first_line`."""

    def __init__(
        self, label: str, rows: Sequence[Row], indexes: Sequence[int], first_line: int, options: ReadOptions
    ) -> None:
        self._label, self._first_line, self._options = label, first_line, options
        self._sample = TableSample(rows, indexes)

    def choose_start(self, title_count: int, separator: str | None, *, has_header: bool, is_certain: bool) -> int:
        """Return the position at which the table starts. Raise an error if a reading is close to the default one.

        The default starts below the `title_count` titles, which may belong to the table unless `is_certain`.
        `separator` is given if it was detected.
        """
        sample, row_count = self._sample, self._options.header_rows
        positions = range(1, min(len(sample.rows) - 1, title_count + MAX_PREAMBLE_ROWS))
        disputed = [position for position in positions if self._is_header_candidate(position, title_count)]
        if row_count:  # A group's name may be alone in its row, like a title.
            starts = range(title_count, max(title_count - row_count, -1), -1)
            readings = [Reading(sample, "", start, row_count) for start in starts]
            return min(readings, key=lambda reading: measure_irregularity(reading, disputed)).start
        default = Reading(sample, self._format_skip_clause(title_count), title_count, int(has_header))
        rivals = list(self._iter_rivals(title_count, disputed))
        if not is_certain and not sample.is_apart(title_count):
            rivals.append(Reading(sample, self._format_skip_clause(0)))
        if separator and title_count:
            rivals += self._iter_single_column_readings(title_count, separator[0])
        if close := find_close_readings(default, rivals, disputed):
            # The best of each kind is offered: those that are close, then the others that have the same data rows.
            same_data = [rival for rival in rivals if rival.data_positions == close[0].data_positions]
            offered: dict[int, Reading] = {}
            for reading in (*close, *same_data):
                offered.setdefault(min(reading.header_row_count, 2), reading)
            joined = offered.get(2)
            if joined and joined.start == title_count and has_header:
                default = default._replace(clause="with 1 header row")
            raise build_choice_error(self._describe_dispute(close[0], default), [*offered.values(), default])
        return title_count

    def _is_header_candidate(self, position: int, title_count: int) -> bool:
        """Return whether the row at `position` may be a header row. Cheap signs spare most rows the full test."""
        sample = self._sample
        above, row, *below = sample.rows[position - 1 : position + _MAX_HEADER_ROWS]
        depth = position - title_count
        if depth < 0 or is_evident_data(row):
            return False
        if row in sample.rows[title_count:position] or (is_label(row[0]) and not is_label(row[-1])):
            return False
        if row[0].strip() and not sample.is_wide(position) and not self._is_one_column(position):
            # This is a section heading, unless it is a unit or names the index below the header that pandas writes.
            has_sign = (not above[0].strip() or is_usual_name(row[0])) if depth > 1 else is_unit(row[0])
        else:
            has_sign = (
                not depth
                or (
                    depth == 1
                    and (not all((*above, *row)) or has_groups(above) or measure_title_evidence(above, [row]) > 0)
                )
                or (depth == 1 and row[0].islower() != below[0][0].islower())
                or sample.is_apart(position)
                or is_label(above[0])
                or len(row) != len(above)
                or len(get_nonblank_cells(row)) > len(get_nonblank_cells(above))
                or count_name_words(row) > 0
                or any(any(map(is_value_cell, other)) for other in below[: None if depth == 1 else 1])
            )
        return has_sign and sample.measure_name_evidence(position) >= 0

    def _is_one_column(self, position: int) -> bool:
        """Return whether the rows from `position` on have one cell each, and the row above has several."""
        above, *rows = self._sample.rows[position - 1 :]
        return len(above) > 1 and all(len(row) == 1 for row in rows)

    def _iter_rivals(self, title_count: int, disputed: Sequence[int]) -> Iterator[Reading]:
        sample, options = self._sample, self._options
        may_skip, may_join = options.skip_rows is None, options.header is None and options.skip_rows != 0
        if may_join:
            for start in range(max(title_count - 1, 0), title_count + 1):
                yield from self._iter_joined_readings(start, disputed, "")
        for start in disputed if may_skip else ():
            if start > title_count and (sample.is_wide(start) or self._is_one_column(start)):
                yield Reading(sample, self._format_skip_clause(start), start)
                if may_join and (has_groups(sample.rows[start][:-1]) or not sample.rows[start][0]):
                    yield from self._iter_joined_readings(start, disputed, f"{self._format_skip_clause(start)} ")
        start = next((position for position, row in enumerate(sample.rows) if is_value_cell(row[0])), 0)
        is_series = len(find_value_indexes(sample.rows[start])) == len(sample.rows[start]) == 2
        if may_skip and may_join and is_series and title_count + _MIN_DETAIL_ROWS <= start <= len(sample.rows) / 2:
            yield Reading(sample, f"{self._format_skip_clause(start)} with no header", start, 0)

    def _iter_joined_readings(self, start: int, disputed: Sequence[int], skip_clause: str) -> Iterator[Reading]:
        for row_count in range(2, _MAX_HEADER_ROWS + 1):
            last = start + row_count - 1
            if last not in disputed or (self._sample.is_apart(last) and (skip_clause or row_count > 2)):
                return
            yield Reading(self._sample, f"{skip_clause}with {row_count} header rows", start, row_count)

    def _iter_single_column_readings(self, title_count: int, separator: str) -> Iterator[Reading]:
        """Yield the reading in which the titles are the first values of a column, and the later values are lists."""
        rows = self._sample.rows
        is_unsplit = all(len(row) == 1 for row in rows[:title_count])
        if separator in _LIST_SEPARATORS and is_unsplit and not self._sample.is_apart(title_count):
            lines = TableSample([[separator.join(row)] for row in rows])
            bias = min(len(rows[title_count]) - 1, 3) / 2 + measure_title_evidence(rows[title_count])
            bias += self._sample.measure_name_evidence(title_count) >= 1
            yield Reading(lines, 'separated by "tab"', bias=bias)

    def _format_skip_clause(self, position: int) -> str:
        return format_skip_clause(self._sample.indexes[position])

    def _describe_dispute(self, rival: Reading, default: Reading) -> str:
        first_line, last_line, default_line = (
            self._first_line + self._sample.indexes[position]
            for position in (rival.start, rival.data_positions.start - 1, default.start)
        )
        if rival.sample is not default.sample:
            return f"{self._label}, line {default_line}, could be the header, or one value with separators in it."
        if rival.header_row_count > 1:
            return f"{self._label}, line {last_line}, looks like column names, and so does line {first_line}."
        if rival.header_row_count:
            return f"The header of {self._label} could be line {first_line} or line {default_line}."
        return f"{self._label} has details above line {first_line}, and then data."

"""A step to execute, with its source text and the context that its paths and references need."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from msgspec import Struct

from ladle.errors import ErrorCode, LadleError, SourceLocation
from ladle.storage.records import StepRecord
from ladle.system_errors import translate_system_errors
from ladle_grammar.ast import DatasetRef, ReadOptions, Step, Use
from ladle_grammar.ast.traversal import find_all
from ladle_grammar.errors import ParseError
from ladle_grammar.parser import Sentence, parse_sentence
from ladle_grammar.spans import SpannedStr


class SourceStatement(Struct, frozen=True):
    """The text of one sentence. `source` is a file name, or a label such as `step 3`, which has no `line`."""

    text: str
    source: str
    line: int | None = None

    def parse(self) -> Sentence:
        with self.locate_errors():
            try:
                return parse_sentence(self.text)
            except ParseError as error:
                raise LadleError(error.cause, *error.hints, at=error.span, code=ErrorCode.SYNTAX) from None

    def parse_step(self) -> Step:
        step = self.parse()
        if not isinstance(step, Step):
            with self.locate_errors():
                raise LadleError("This is not a step.", code=ErrorCode.SYNTAX)
        return step

    @contextmanager
    def locate_errors(self) -> Iterator[None]:
        """Give each error raised in the block a location in this statement, unless it has one."""
        try:
            with translate_system_errors():
                yield
        except LadleError as first_error:
            for error in (first_error, *first_error.others):
                error.place = error.place or self._find_location(error.at)
            raise

    def _find_location(self, node: object) -> SourceLocation:
        """Return the location of the first token in `node` that lies in `text`, or else of the whole statement."""
        text = self.text
        token = next((token for token in find_all(node, SpannedStr) if token.end <= len(text) + 1), None)
        start, end = (token.start, token.end) if token is not None else (len(text) - len(text.lstrip()), len(text))
        line_start = text.rfind("\n", 0, start) + 1
        line_text = text[line_start:].partition("\n")[0]
        line = self.line and self.line + text.count("\n", 0, start)
        return SourceLocation(self.source, line, start - line_start + 1, end - start, line_text)


class StepRequest(Struct, frozen=True):
    """The argument of `RunTransaction.execute_step`.

    Attributes:
        directory: The base of the step's relative paths.
        origin: The recipe that the step belongs to.
        previous_record: The step's record if an edit or a replay is re-executing it. Its pinned runs are kept.
        reload: Whether a re-executed load reads its source again, rather than its stored table.
        edited_run: In an edit, the run on which the first edit was made. `The previous run` is the one before that.
        replaced_record: In an edit, the record of the step that this one replaces.
        ancestor_runs: For an edit's new step, the edited run and the runs that it was edited from, latest first.
        logged_read_options: For a load that is replayed from a log, the options that were detected originally.
        excluded_paths: The outputs that the step's glob excluded originally, and must exclude again.
    """

    step: Step
    statement: SourceStatement
    directory: Path
    origin: str | None = None
    previous_record: StepRecord | None = None
    reload: bool = False
    edited_run: int | None = None
    replaced_record: StepRecord | None = None
    ancestor_runs: tuple[int, ...] = ()
    logged_read_options: ReadOptions | None = None
    excluded_paths: tuple[Path, ...] = ()

    @classmethod
    def from_record(cls, record: StepRecord, step_number: int, base_directory: Path) -> Self:
        """Return a request to re-execute `record`, whose stored paths are relative to `base_directory`."""
        statement = SourceStatement(record.sentence, f"step {step_number}")
        return cls(
            statement.parse_step(),
            statement,
            base_directory / record.directory,
            origin=record.origin,
            previous_record=record,
            excluded_paths=tuple(base_directory / path for path in record.excluded_paths),
        )


def parse_dataset_ref(text: str) -> DatasetRef:
    """Parse `text` as a dataset reference, or else take it as a name, so that `Vendor Cut 2` needs no brackets."""
    try:
        step = SourceStatement(f"Use {text}", "name").parse()
    except LadleError:
        return DatasetRef(text)
    return step.dataset if isinstance(step, Use) else DatasetRef(text)

"""Serializes and parses a run's log as YAML, which can be replayed in another workspace."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final, Literal

import msgspec
from msgspec import Struct, field
from msgspec.structs import fields, replace

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_byte_size
from ladle.limits import MAX_LOG_BYTES, MAX_STEPS
from ladle_grammar.ast import ReadOptions
from ladle_grammar.migration import migrate_sentence

LOG_FORMAT: Final = 2

_MAX_DEPTH = 10
_MAX_VALUES_PER_STEP = 700_000  # Enough for a `Load` of 100,000 files with MAX_COLUMNS columns.


class _Entry(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class LoggedVersion(_Entry, frozen=True):
    dataset: str
    version: int
    row_count: int = field(name="rows")
    run: int | None = None
    columns: dict[str, str] | None = None  # Type names, by column name.
    fingerprint: str | None = None  # A hash of the table's values.
    checksums: dict[str, str] | None = None  # For a large table, by name: the columns that its step computed.


class LoggedFile(_Entry, frozen=True):
    file: str
    fingerprint: str  # A hash of the file's bytes.


class LoggedStep(_Entry, frozen=True):
    step: int
    sentence: str
    inputs: tuple[LoggedVersion, ...] = field(name="reads", default=())
    output: LoggedVersion | None = field(name="makes", default=None)
    read_options: ReadOptions | None = field(name="found", default=None)
    loaded_files: tuple[LoggedFile, ...] = field(name="loaded", default=())
    saved_files: tuple[LoggedFile, ...] = field(name="saved", default=())
    notes: tuple[str, ...] = ()
    recipe: str | None = None
    excluded_paths: tuple[str, ...] = field(name="left_out", default=())


class Log(_Entry, frozen=True):
    format: Literal[1, 2]
    ladle: str
    steps: tuple[LoggedStep, ...]


def serialize_log(log: Log) -> str:
    import yaml

    # A JSON round trip removes shared objects, for which YAML would emit anchors.
    builtins = msgspec.json.decode(msgspec.json.encode(log, enc_hook=str))
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    text = yaml.dump(builtins, Dumper=dumper, sort_keys=False, allow_unicode=True, width=1_000_000)
    if len(text.encode()) > MAX_LOG_BYTES:
        cause = f"This run's log would be over {format_byte_size(MAX_LOG_BYTES)}, which is too large to replay."
        raise LadleError(cause, "Save the recipe instead.", code=ErrorCode.LIMIT_EXCEEDED)
    return text


def read_log(path: Path) -> Log:
    """Parse the log at `path`. The sentences of an older format are migrated, and `format` stays as written."""
    import yaml

    if not path.exists():
        raise LadleError(
            f"There is no log {path}.",
            "Give a run's number, or a file made by: Save the log as log.yaml",
            code=ErrorCode.FILE_NOT_FOUND,
        )
    with path.open("rb") as file:
        content = file.read(MAX_LOG_BYTES + 1)
    if len(content) > MAX_LOG_BYTES:
        raise LadleError(
            f"{path} is too large for a log: the limit is {format_byte_size(MAX_LOG_BYTES)}.",
            code=ErrorCode.LIMIT_EXCEEDED,
        )
    try:
        log = _LogParser(content, path).parse_log()
    except (yaml.YAMLError, ValueError) as error:
        reason = " ".join(str(error).replace('in "<byte string>", ', "").split())[:300]
        hint = f"To run a recipe: ladle run {path}" if path.suffix == ".recipe" else "Make one with: Save the log as …"
        raise LadleError(f"{path} is not a log of Ladle's: {reason}.", hint, code=ErrorCode.INVALID_LOG) from None
    if log.format == 1:
        return replace(log, steps=tuple(replace(step, sentence=migrate_sentence(step.sentence)) for step in log.steps))
    return log


class _LogParser:
    """Builds a `Log` from YAML parser events, and stops at the first event that a valid log cannot contain.

    A YAML loader would build the whole document first, and a crafted tag, alias or number can make that take
    unbounded time. Here every scalar stays a string until `msgspec` converts it to its field's type.
    """

    def __init__(self, content: bytes, path: Path) -> None:
        import yaml

        self._path = path
        self._events = yaml.parse(content, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self._line = 1
        self._values_in_step = 0

    def parse_log(self) -> Log:
        if [self._read_event()[0] for _ in range(3)] != ["StreamStart", "DocumentStart", "MappingStart"]:
            raise ValueError(f"a log starts with `format: {LOG_FORMAT}`")
        log = msgspec.convert(self._parse_value("MappingStart", "", 0, ""), Log, strict=False)
        if [self._read_event()[0] for _ in range(2)] != ["DocumentEnd", "StreamEnd"]:
            raise ValueError(f"there is a second document at line {self._line}")
        return log

    def _read_event(self) -> tuple[str, str]:
        """Return the next event's type name and scalar text."""
        event = next(self._events, None)
        if event is None:
            return "", ""
        self._line = event.start_mark.line + 1 if event.start_mark else self._line
        if getattr(event, "anchor", None) or getattr(event, "tag", None):
            raise ValueError(f"line {self._line} has a tag, an anchor or an alias")
        self._values_in_step += 1
        if self._values_in_step > _MAX_VALUES_PER_STEP:
            raise ValueError(f"the entry at line {self._line} is too long")
        return type(event).__name__.removesuffix("Event"), getattr(event, "value", "")

    def _parse_value(self, kind: str, text: str, depth: int, key: str) -> Any:
        if depth > _MAX_DEPTH:
            raise ValueError(f"line {self._line} is nested too deeply")
        if kind == "MappingStart":
            return self._parse_mapping(depth)
        if kind == "SequenceStart":
            items = (self._parse_value(*event, depth + 1, "") for event in iter(self._read_event, ("SequenceEnd", "")))
            return self._parse_steps(items) if (depth, key) == (1, "steps") else list(items)
        if (depth, key) == (1, "format") and msgspec.convert(text[:20], int, strict=False) > LOG_FORMAT:
            cause = f"{self._path} has format {text[:20]}, which is newer than this Ladle's {LOG_FORMAT}."
            raise LadleError(cause, "Upgrade Ladle to replay it.", code=ErrorCode.NEWER_FORMAT)
        return text

    def _parse_mapping(self, depth: int) -> dict[str, Any]:
        mapping = {}
        for kind, key in iter(self._read_event, ("MappingEnd", "")):
            if kind != "Scalar" or key in mapping:
                raise ValueError(f"line {self._line} has a key that is repeated, or is not text")
            mapping[key] = self._parse_value(*self._read_event(), depth + 1, key)
        return mapping

    def _parse_steps(self, items: Iterator[Any]) -> list[LoggedStep]:
        steps: list[LoggedStep] = []
        for item in items:
            if len(steps) == MAX_STEPS:
                raise LadleError(
                    f"{self._path} is too long: the limit is {MAX_STEPS:,} steps.", code=ErrorCode.LIMIT_EXCEEDED
                )
            try:
                steps.append(msgspec.convert(item, LoggedStep, strict=False))
                _reject_unknown_keys(item.get("found"), steps[-1].read_options)
            except ValueError as error:
                raise ValueError(f"in step {len(steps) + 1}, {error}") from None
            self._values_in_step = 0
        return steps


def _reject_unknown_keys(value: Any, converted: object) -> None:
    """Raise if the mapping `value` has a key that the AST node `converted` lacks, which `msgspec` would ignore."""
    if isinstance(converted, Struct):
        names = {field.encode_name: field.name for field in fields(converted)}
        for key, child in value.items():
            if key not in names:
                raise ValueError(f"`found` has the unknown key `{key[:50]}`")
            _reject_unknown_keys(child, getattr(converted, names[key]))
    elif isinstance(converted, tuple):
        for child, converted_child in zip(value, converted, strict=True):
            _reject_unknown_keys(child, converted_child)

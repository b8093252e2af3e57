"""Completion. The parser supplies the expected tokens, and the symbol table and the file system their values."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import IntEnum, auto
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ladle.authoring.mentions import find_mentions, mask_names
from ladle.authoring.multiline_input import get_last_sentence
from ladle.authoring.plain_completion import complete_names, complete_values
from ladle.authoring.symbols import DatasetInfo, SymbolTable
from ladle.errors import LadleError
from ladle.plan.names import normalize_name
from ladle.system_errors import translate_system_errors
from ladle_grammar.ast import DatasetRef
from ladle_grammar.formatter.expressions import SourceFormatter, quote_path, quote_text
from ladle_grammar.parser.expected_tokens import ExpectedToken, find_completions, tokenize_sentence
from ladle_grammar.parser.parse_table import get_parse_table
from ladle_grammar.reference import get_help_topics

_MAX_SUGGESTIONS = 200
_MAX_INPUT_LENGTH = 5_000
_MAX_VERSION_DIGITS = 9
_EDIT_COMMAND_PATTERN = re.compile(
    r"(?i)\s*(?:change|insert\s+(?:before|(?P<after>after)))\s+step\s+(?P<step_number>\d{1,9})\b"
)
_VERSION_PREFIX_PATTERN = re.compile(r"(?i)(?:,|\bversion)\s*$")
# These name a column before its dataset: `Look up Price from Products`, `= the sum of Amount of Book`.
_LOOK_UP_COLUMNS_PATTERN = re.compile(r"(?i)\blook\s*up\b(?!.*\bfrom\s)")
_SUMMARY_COLUMN_PATTERN = re.compile(r"(?i)^\s*(?:check|set)\b.*\bof\s+\[?\w[\w ]*$")
_LITERAL_KEYWORDS = ("missing", "null", "true", "false")
_COMMON_KEYWORD_PATTERN = re.compile(r"load|the rows where|is")
_RARE_KEYWORD_PATTERN = re.compile(r"and\b.*|from.* run|in|(?:second|minute|hour|day|week|month|year)s")


class Rank(IntEnum):
    """The order of suggestions that replace the same text."""

    COMMON_KEYWORD = auto()
    PREFIX_MATCH = auto()
    KEYWORD = auto()
    FUNCTION = auto()
    SUBSTRING_MATCH = auto()
    RARE_KEYWORD = auto()


class Suggestion(NamedTuple):
    start: int  # `text` replaces the input from this offset to the cursor.
    text: str
    description: str = ""
    rank: Rank = Rank.PREFIX_MATCH


def complete_last_sentence(text: str, symbols: SymbolTable) -> list[Suggestion]:
    """Suggest continuations of the last sentence of `text`, with offsets into `text`."""
    sentence = get_last_sentence(text)
    suggestions = []
    with suppress(LadleError), translate_system_errors():  # Executing the step will report a workspace error.
        suggestions = suggest_completions(sentence, symbols)
    sentence_offset = len(text) - len(sentence)
    return [suggestion._replace(start=suggestion.start + sentence_offset) for suggestion in suggestions]


def suggest_completions(text: str, symbols: SymbolTable) -> list[Suggestion]:
    """Suggest continuations of the sentence `text`. A column's values come first, then those of the longest suffix."""
    if len(text) > _MAX_INPUT_LENGTH:
        return []
    if edit := _EDIT_COMMAND_PATTERN.match(text):
        step_number = int(edit["step_number"])
        symbols = symbols.with_state_before_step(step_number + 1 if edit["after"] else step_number)
    mentions = find_mentions(text, symbols)
    values = [Suggestion(*completion) for completion in complete_values(text, mentions, symbols)]
    for mention in mentions[-1:]:
        if symbols.values and mention.dataset and mention.is_text_column:  # A comparison may follow.
            symbols.values.start_read(mention.dataset.version, mention.name)
    masked_text = mask_names(text, [mention for mention in mentions if mention.end < len(text)])
    suggestions = _suggest_canonical(text, masked_text, symbols)
    if not suggestions and masked_text != text:
        suggestions = _suggest_canonical(text, text, symbols)
    if not suggestions:
        suggestions = [Suggestion(*completion) for completion in complete_names(text, mentions, symbols)]
    return [*values, *suggestions][:_MAX_SUGGESTIONS]


def _suggest_canonical(text: str, masked_text: str, symbols: SymbolTable) -> list[Suggestion]:
    """Suggest what the canonical grammar expects after `masked_text`, which is `text` after `mask_names`."""
    context = _CompletionContext(text, masked_text, symbols)
    known_names = context.get_known_names()
    suggestion_by_result: dict[str, Suggestion] = {}
    for expected in find_completions(masked_text, known_names):
        for suggestion in islice(context.suggest_for_token(expected), _MAX_SUGGESTIONS):
            suggestion_by_result.setdefault(text[: suggestion.start] + suggestion.text, suggestion)

    def get_sort_key(suggestion: Suggestion) -> tuple[bool, int, Rank, str]:
        replaces_complete_name = text[-1:].isspace() and text[suggestion.start :].strip().lower() in known_names
        tiebreaker = suggestion.text if suggestion.rank is Rank.KEYWORD else ""  # Names keep their own order.
        return replaces_complete_name, suggestion.start, suggestion.rank, tiebreaker

    return sorted(suggestion_by_result.values(), key=get_sort_key)


class _CompletionContext:
    """The names in scope at the end of `text`: the columns of the datasets that it names, or of the current one."""

    def __init__(self, text: str, masked_text: str, symbols: SymbolTable) -> None:
        self._text = text
        self._symbols = symbols
        self._referenced_datasets = self._find_referenced_datasets(masked_text)
        self._columns = {
            name: data_type for dataset in self._list_column_sources() for name, data_type in dataset.schema.items()
        }

    def _list_column_sources(self) -> list[DatasetInfo]:
        current = self._symbols.current_dataset
        sources = self._referenced_datasets or ([current] if current else [])
        if _LOOK_UP_COLUMNS_PATTERN.search(self._text):
            return [dataset for dataset in self._symbols.datasets.values() if dataset != current]
        if _SUMMARY_COLUMN_PATTERN.match(self._text):
            return [*sources, *self._symbols.datasets.values()]
        return sources

    def get_known_names(self) -> set[str]:
        return {name.lower() for name in (*self._columns, *self._symbols.datasets, *self._symbols.state.variables)}

    def suggest_for_token(self, expected: ExpectedToken) -> Iterable[Suggestion]:
        start, terminal, keyword = expected
        prefix = self._text[start:]
        if keyword is not None:
            return _suggest_keyword(start, keyword, is_sentence_start=not self._text[:start].strip())
        variables = ((name, f"variable, {variable.type}") for name, variable in self._symbols.state.variables.items())
        match terminal:
            case "DATASET":
                datasets = ((name, dataset.size_label) for name, dataset in self._symbols.datasets.items())
                return _suggest_names(start, prefix, datasets)
            case "COLUMN":
                return _suggest_names(start, prefix, self._columns.items())
            case "OPERAND" | "NO_OPERATOR" if not prefix.startswith('"'):
                return _suggest_names(start, prefix, [*self._columns.items(), *variables])
            case "VARIABLE":
                return _suggest_names(start, prefix, variables)
            case "FUNCTION" if prefix.isidentifier():
                return _suggest_functions(start, prefix)
            case "PATH":
                return _suggest_paths(start, prefix, self._symbols.directory)
            case "TOPIC":
                titles = (topic.title for topic in get_help_topics())
                return (Suggestion(start, title) for title in titles if title.lower().startswith(prefix.lower()))
            case "WHOLE":
                return (number for number in self._suggest_numbers(start) if number.text.startswith(prefix))
        return []

    def _suggest_numbers(self, start: int) -> Iterator[Suggestion]:
        """Suggest step numbers after `step`, and version numbers after a dataset name."""
        preceding_text = self._text[:start]
        if preceding_text.rstrip().lower().endswith("step"):
            for number, record in enumerate(self._symbols.state.records, 1):
                yield Suggestion(start, str(number), record.sentence)
        elif self._referenced_datasets and _VERSION_PREFIX_PATTERN.search(preceding_text):
            for dataset in self._symbols.list_versions(self._referenced_datasets[-1].version.name):
                yield Suggestion(start, str(dataset.version.number), f"{dataset.version}: {dataset.size_label}")

    def _find_referenced_datasets(self, masked_text: str) -> list[DatasetInfo]:
        refs: list[DatasetRef] = []
        keywords = get_parse_table().keywords
        previous_keyword = ""
        for terminal, start, end in tokenize_sentence(masked_text):
            lexeme = self._text[start:end]
            if terminal == "DATASET":
                refs.append(DatasetRef(_strip_delimiters(lexeme)))
            elif terminal == "WHOLE" and refs and previous_keyword in (",", "version") and lexeme.isdecimal():
                refs[-1] = DatasetRef(refs[-1].name, int(lexeme[:_MAX_VERSION_DIGITS]))
            previous_keyword = keywords.get(terminal, "").strip()
        return [dataset for ref in refs if (dataset := self._symbols.find_dataset(ref))]


def _strip_delimiters(lexeme: str) -> str:
    """Remove the brackets or quotes around a name or path, whose closing delimiter may be absent."""
    closing = {"[": "]", '"': '"'}.get(lexeme[:1])
    return lexeme[1:].removesuffix(closing).replace(closing * 2, closing) if closing else lexeme


def _suggest_keyword(start: int, keyword: str, is_sentence_start: bool) -> Iterator[Suggestion]:
    """Omit punctuation, and wizard headings with a colon: the heading without one starts the wizard."""
    if not keyword[0].isalpha() or (is_sentence_start and keyword.endswith(":")):
        return
    if _COMMON_KEYWORD_PATTERN.fullmatch(keyword):
        rank = Rank.COMMON_KEYWORD
    elif _RARE_KEYWORD_PATTERN.fullmatch(keyword):
        rank = Rank.RARE_KEYWORD
    else:
        rank = Rank.KEYWORD
    yield Suggestion(start, keyword[0].upper() + keyword[1:] if is_sentence_start else keyword, rank=rank)


def _suggest_names(start: int, prefix: str, candidates: Iterable[tuple[str, object]]) -> Iterator[Suggestion]:
    """Filter `candidates`, which are pairs of a name and its description. One word also matches inside a name."""
    query = normalize_name(_strip_delimiters(prefix)) + (" " if prefix[-1:].isspace() else "")
    allows_substring = len(query) > 1 and query.isalnum()
    for name, description in candidates:
        match_index = normalize_name(name).find(query) if query else 0
        if match_index == 0 or (match_index > 0 and allows_substring):
            text = SourceFormatter(bracket_keywords=name.lower() in _LITERAL_KEYWORDS).format_name(name)
            yield Suggestion(start, text, str(description), Rank.SUBSTRING_MATCH if match_index else Rank.PREFIX_MATCH)


def _suggest_functions(start: int, prefix: str) -> Iterator[Suggestion]:
    from ladle.compiler.functions import FUNCTIONS  # Deferred, so that the prompt appears before the compiler loads.

    for name in FUNCTIONS:
        if name.startswith(prefix.lower()):
            yield Suggestion(start, f"{name}(", "function", Rank.FUNCTION)


def _suggest_paths(start: int, prefix: str, base_directory: Path) -> Iterator[Suggestion]:
    """Suggest files, then directories. A quoted directory has no closing quote, so that the path can continue."""
    directory, slash, name_prefix = _strip_delimiters(prefix).rpartition("/")
    matches: list[tuple[bool, str]] = []
    with suppress(OSError, ValueError), os.scandir(base_directory / os.path.expanduser(directory + slash)) as entries:
        for entry in entries:
            is_hidden = entry.name.startswith((".", "~$")) and not name_prefix
            if entry.name.casefold().startswith(name_prefix.casefold()) and not is_hidden:
                matches.append((entry.is_dir(), entry.name))
    for is_directory, name in sorted(matches):
        path = directory + slash + name + ("/" if is_directory else "")
        file_path = f"{path}.csv" if is_directory else path  # A directory needs quotes if a file in it would.
        if prefix.startswith('"') or quote_path(file_path).startswith('"'):
            path = quote_text(path).removesuffix('"') if is_directory else quote_text(path)
        yield Suggestion(start, path)

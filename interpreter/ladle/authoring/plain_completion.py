"""Completion that needs no parse, and so works in plain English too: a column's values, and names without brackets."""

import re
from collections.abc import Iterator, Sequence

from ladle.authoring.mentions import Mention, list_datasets_in_scope
from ladle.authoring.symbols import SymbolTable
from ladle.plan.names import normalize_name, quote_identifier
from ladle_grammar.formatter.expressions import quote_text

type Completion = tuple[int, str, str]  # The offset from which it replaces the input, its text and its description.

_MAX_VALUES = 30
_MAX_PREFIX_WORDS = 5
_OPERATOR = re.compile(
    r"""\s*(?:(?P<order>[<>]=?(?!>))|==?|!=|<>
    |(?<=\s)(?:(?:is|are|was|were)(?:n['’]t)?(?:\s+not)?\s+|(?:does\s+)?not\s+)?
    (?:(?P<list>(?:one|any|none)\s+of|in|either|neither)\b|equals?(?:\s+to)?\s|contains?\s|(?<=\s)(?=\S|$)))\s*""",
    re.IGNORECASE | re.VERBOSE,
)
_QUOTED_OR_SEPARATOR = re.compile(r""""[^"]*(?:"|$)|(?P<separator>[,(]\s*|\s(?:n?or|and)\s+)""", re.IGNORECASE)
_PRECEDES_COLUMN = re.compile(r"(?i)\b(?:by|per|each|where|whose|with|of|column|total|average)\s+$")
_CLOSED_QUOTES = re.compile(r'"[^"]*"')


def complete_values(text: str, mentions: Sequence[Mention], symbols: SymbolTable) -> list[Completion]:
    """If `text` ends in a comparison with a text column, return those of its values that fit, in quotes."""
    for mention in reversed(mentions):
        operator = _OPERATOR.match(text, mention.end)
        if mention.dataset is None or not operator or not operator[0].strip():
            continue
        if operator["order"] or not mention.is_text_column or symbols.values is None:
            break
        for start in _iter_value_starts(text, operator.end(), allows_and=bool(operator["list"])):
            prefix = text[start:].removeprefix('"')
            is_separated = text[start:] or not text[-1].isalnum()
            if is_separated and (
                values := symbols.values.find_by_prefix(mention.dataset.version, mention.name, prefix, _MAX_VALUES)
            ):
                quoted = (literal for literal in map(quote_text, values) if literal not in text[mention.end : start])
                return [(start, literal, f"a value of {mention.name}") for literal in quoted]
        break
    return []


def complete_names(text: str, mentions: Sequence[Mention], symbols: SymbolTable) -> Iterator[Completion]:
    """Yield the columns, datasets and variables that the last words of `text` begin."""
    if re.search(r'["#]', _CLOSED_QUOTES.sub("", text)):
        return
    datasets = list_datasets_in_scope(mentions, symbols)
    columns = {name: str(data_type) for dataset in datasets for name, data_type in dataset.schema.items()}
    descriptions = columns | {name: dataset.size_label for name, dataset in symbols.datasets.items()}
    descriptions |= {name: f"variable, {variable.type}" for name, variable in symbols.state.variables.items()}
    keys = {name: normalize_name(name) for name in descriptions}
    for word in list(re.finditer(r"\[?\w+", text))[-_MAX_PREFIX_WORDS:]:
        prefix = normalize_name(text[word.start() :].removeprefix("[")) + " " * text[-1].isspace()
        for name in (name for name, key in keys.items() if key.startswith(prefix)):
            yield word.start(), _format_name(name, word[0].startswith("[")), descriptions[name]
    if _PRECEDES_COLUMN.search(text):
        yield from ((len(text), _format_name(name, False), description) for name, description in columns.items())


def _iter_value_starts(text: str, offset: int, allows_and: bool) -> Iterator[int]:
    """Yield the offset of each item of the list that starts at `offset`. A value may itself contain a separator."""
    yield offset
    for match in _QUOTED_OR_SEPARATOR.finditer(text, offset):
        if match["separator"]:
            if match[0].strip().lower() == "and" and not allows_and:
                return
            yield match.end()


def _format_name(name: str, is_bracketed: bool) -> str:
    is_plain = not is_bracketed and re.fullmatch(r"[^\W\d]\w*(?: \w+)*", name)
    return name if is_plain else quote_identifier(name)

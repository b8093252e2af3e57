"""The structure of a line around its clauses: connectors between steps, and the commands that wrap a step."""

import re
from typing import NamedTuple

from ladle_grammar.english.words import split_words

_SEPARATORS = frozenset({";", "then", "afterwards", "finally", "."})
_CONNECTORS = _SEPARATORS | {"and", ","}
_WRAPPER = re.compile(
    r"\s*(?:(?P<preview>preview)|change\s+step\s+(?P<change>\d{1,9})\s+to"
    r"|insert\s+(?P<side>before|after)\s+step\s+(?P<insert>\d{1,9})\s*:?)\s",
    re.IGNORECASE,
)


class Split(NamedTuple):
    first: str
    rest: str
    needs_verb: bool  # After `and` or a comma, a clause with no verb could be part of the first step.


class WrappedText(NamedTuple):
    """The text of a step, and the command around it."""

    text: str
    is_preview: bool = False
    step_number: int | None = None  # The number that the step gets in an edit.
    is_insertion: bool = False


def list_splits(text: str) -> list[Split]:
    """Return each way to split `text` at a connector, starting with the longest first part."""
    words, splits = split_words(text), []
    for start in range(1, len(words)):
        if words[start].key not in _CONNECTORS or words[start - 1].key in _CONNECTORS:
            continue
        end = next((index for index in range(start, len(words)) if words[index].key not in _CONNECTORS), None)
        if end is not None:
            needs_verb = _SEPARATORS.isdisjoint(word.key for word in words[start:end])
            splits.append(Split(text[: words[start - 1].end], text[words[end].start :], needs_verb))
    return splits[::-1]


def unwrap_step(text: str) -> WrappedText:
    """Separate a leading `Preview`, `Change step N to` or `Insert before step N` from `text`."""
    match = _WRAPPER.match(text)
    if match is None:
        return WrappedText(text)
    rest = text[match.end() :]
    if match["preview"]:
        return WrappedText(rest, is_preview=True)
    if match["change"]:
        return WrappedText(rest, step_number=int(match["change"]))
    return WrappedText(rest, step_number=int(match["insert"]) + (match["side"].lower() == "after"), is_insertion=True)

"""Writes docs/reference.md from the grammar's reference.toml. Run it as: python docs/make_reference.py"""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from ladle_grammar.reference import HelpTopic, get_function_help, get_help_topics, get_sample_data

PAGE = Path(__file__).with_name("reference.md")


def page() -> str:
    return "\n\n".join(_paragraphs()) + "\n"


def _paragraphs() -> Iterator[str]:
    groups = {group: list(members) for group, members in groupby(get_help_topics(), lambda topic: topic.group)}
    yield "<!-- Made by make_reference.py from grammar/ladle_grammar/reference.toml. Edit that file. -->"
    yield "# Reference"
    yield "Every sentence and function. `Help` shows the same at the prompt, and [Writing](writing.md) has the rules."
    contents = [(group, ", ".join(_link(topic.title) for topic in members)) for group, members in groups.items()]
    yield _table(["Group", "Topics"], [*contents, ("Functions", _link("Functions"))])
    yield "## The sample data"
    yield "Each example starts after these steps, so `Sales` is the current dataset."
    yield _block(get_sample_data().loads)
    for name, text in get_sample_data().files.items():
        yield f"`{name}`"
        yield _csv_table(text)
    for group, members in groups.items():
        yield f"## {group}"
        for topic in members:
            yield from _topic(topic)
    yield "## Functions"
    for group, entries in groupby(get_function_help(), lambda function: function.group):
        yield f"### {group}"
        rows = [(f"`{each.form}`", each.about, f"`{each.example}`", each.gives) for each in entries]
        yield _table(["Function", "Gives", "Example", "Result"], rows)


def _topic(topic: HelpTopic) -> Iterator[str]:
    example, *others = topic.forms
    yield f"### {topic.title}"
    yield topic.about
    if not (topic.result or topic.prints):
        yield _block(topic.before, *topic.forms)
        return
    yield _block(topic.before, example)
    yield _csv_table(topic.result) if topic.result else f"This prints `{topic.prints}`."
    if others:
        yield "Other forms:"
        yield _block(*others)


def _link(title: str) -> str:
    return f"[{title}](#{title.lower().replace(' ', '-')})"


def _block(*texts: str) -> str:
    return "\n".join(["```text", *(text.strip() for text in texts if text), "```"])


def _csv_table(text: str) -> str:
    header, *rows = csv.reader(text.splitlines())
    return _table(header, rows)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")

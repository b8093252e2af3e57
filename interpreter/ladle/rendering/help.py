"""Renders `Help` from the grammar's reference."""

import textwrap
from collections.abc import Iterable, Iterator

from ladle.errors import ErrorCode, LadleError
from ladle.rendering.terminal import AnsiStyle, TerminalOptions
from ladle.rendering.text_table import format_paragraph
from ladle_grammar.reference import (
    FunctionHelp,
    HelpTopic,
    find_help_topics,
    find_topics_by_phrase,
    get_function_help,
    get_help_topics,
)

_MAX_PROSE_WIDTH = 100
_MIN_EXAMPLE_WIDTH = 40
_INTRODUCTORY_EXAMPLES = (
    "Load the file sales.csv as Sales",
    "Keep the rows where Amount > 100",
    "Save Sales as large.xlsx",
)


def render_help(query: str | None, terminal: TerminalOptions) -> str:
    if query is None:
        return _render_contents(terminal)
    name = query.strip().lower().removesuffix("()")
    if name in ("function", "functions"):
        return _render_function_index(terminal)
    sections = [_render_function(function, terminal) for function in get_function_help() if function.name == name]
    group_topics = [topic for topic in get_help_topics() if topic.group.lower() == name]
    matching_topics = group_topics or find_topics_by_phrase(query) or find_help_topics(query)
    # If a function matches, include only the topics that match `name` exactly, not the fuzzy matches.
    sections[:0] = [
        _render_topic(topic, terminal) for topic in matching_topics if not sections or name in topic.keywords
    ]
    if not sections:
        raise LadleError(
            f"There is no help on {query}.",
            "For the list of topics, type: Help",
            code=ErrorCode.INVALID_ARGUMENT,
            at=query,
        )
    return "\n\n".join(sections)


def _render_contents(terminal: TerminalOptions) -> str:
    index = _render_index(((topic.group, topic.title) for topic in get_help_topics()), terminal)
    footer = format_paragraph("For more, add a topic: Help concatenate, Help functions", terminal)
    examples = _render_examples(_INTRODUCTORY_EXAMPLES, terminal)
    return "\n".join(["Type one sentence at a time, such as:", *examples, "", *index, "", footer])


def _render_function_index(terminal: TerminalOptions) -> str:
    index_lines = _render_index(((function.group, function.name) for function in get_function_help()), terminal)
    return "\n".join([*index_lines, "", format_paragraph("For more, add a function's name: Help round", terminal)])


def _render_index(entries: Iterable[tuple[str, str]], terminal: TerminalOptions) -> Iterator[str]:
    """Yield one paragraph for each group in `entries`, which are pairs of a group and a name."""
    groups: dict[str, list[str]] = {}
    for group, name in entries:
        groups.setdefault(group, []).append(name)
    width = max(map(len, groups)) + 2
    for group, names in groups.items():
        paragraph = format_paragraph(", ".join(names), _limit_to_prose_width(terminal), indent=" " * width)
        yield terminal.apply_style(group.ljust(width), AnsiStyle.BOLD) + paragraph[width:]


def _render_topic(topic: HelpTopic, terminal: TerminalOptions) -> str:
    description = format_paragraph(" ".join(topic.description.split()), _limit_to_prose_width(terminal))
    return "\n".join(
        [
            terminal.apply_style(topic.title, AnsiStyle.BOLD),
            description,
            "",
            *_render_examples(topic.examples, terminal),
        ]
    )


def _render_function(function: FunctionHelp, terminal: TerminalOptions) -> str:
    heading = terminal.apply_style(function.signature, AnsiStyle.BOLD)
    description = format_paragraph(function.description, _limit_to_prose_width(terminal))
    return "\n".join(
        [
            heading,
            description,
            "",
            *_render_examples([f"{function.example}  # gives {function.expected_value}"], terminal),
        ]
    )


def _limit_to_prose_width(terminal: TerminalOptions) -> TerminalOptions:
    return terminal._replace(width=min(terminal.effective_width, _MAX_PROSE_WIDTH))


def _render_examples(examples: Iterable[str], terminal: TerminalOptions) -> Iterator[str]:
    """Yield the lines of `examples`. Continuation lines are indented, so they stay valid in a recipe."""
    for line in (line for example in examples for line in example.splitlines()):
        sentence, comment_prefix, comment = line.partition("  # ")
        width = max(_MIN_EXAMPLE_WIDTH, terminal.width or len(line) + 2)
        *leading_lines, last_line = textwrap.wrap(
            sentence, width, initial_indent="  ", subsequent_indent="      ", break_on_hyphens=False
        )
        yield from (terminal.apply_style(wrapped_line, AnsiStyle.CYAN) for wrapped_line in leading_lines)
        text = terminal.apply_style(last_line, AnsiStyle.CYAN)
        if comment_prefix:
            if len(last_line + comment_prefix + comment) > width:
                text += "\n    "
            text += terminal.apply_style(comment_prefix + comment, AnsiStyle.DIM)
        yield text

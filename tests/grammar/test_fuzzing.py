"""Any input either parses or raises `ParseError`, in time linear in its length."""

import random
import re

import pytest

from ladle_grammar.ast import Step
from ladle_grammar.errors import ParseError
from ladle_grammar.formatter.statements import format_step
from ladle_grammar.parser import MAX_STATEMENT_LENGTH, parse_sentence
from ladle_grammar.parser.lalr_driver import BacktrackingParser
from ladle_grammar.parser.parse_table import get_parse_table
from ladle_grammar.reference import get_help_topics

EXAMPLES = [example.partition("  # ")[0] for topic in get_help_topics() for example in topic.examples]
NOISE = [*"\"'“”‘’[]()#.,:;-+*/\\$%&=<>{}\n\t\0é字İ٣²", "", "0", "1,000", "9" * 25, "2020-13-45", "[]", '""', "a.csv"]
TERMINAL_NAME = re.compile(rf"\b(?:{'|'.join(get_parse_table().patterns)}|__ANON\w*)\b|\$END")


def mutate_sentence(example, generator):
    parts = re.findall(r"\w+|\W", example)
    for _ in range(generator.randint(1, 3)):
        start = generator.randrange(len(parts) + 1)
        replacements = [
            generator.choice(NOISE),
            f" {generator.choice(sorted(get_parse_table().keywords.values()))} ",
            generator.choice(EXAMPLES)[-20:],
        ]
        parts[start : start + generator.randint(0, 2)] = [generator.choice(replacements)]
    return "".join(parts)


def assert_round_trips_or_fails_with_hints(text):
    try:
        node = parse_sentence(text)
    except ParseError as error:
        assert error.hints and not TERMINAL_NAME.search(" ".join([error.cause, *error.hints])), text
        assert 0 <= error.span.start <= len(text), text
    else:
        assert not isinstance(node, Step) or parse_sentence(format_step(node)) == node.to_canonical(), text


def test_mutated_sentences():
    generator = random.Random(1)
    for example in EXAMPLES * 2:
        assert_round_trips_or_fails_with_hints(mutate_sentence(example, generator))


def test_random_noise():
    generator = random.Random(2)
    for _ in range(300):
        start = generator.choice(["", "Load ", "Filter ", "Keep ", "Union:\n "])
        assert_round_trips_or_fails_with_hints(
            start + "".join(generator.choices([*NOISE, " ", "x"], k=generator.randint(0, 8)))
        )


@pytest.mark.parametrize(
    ("start", "item", "end"),
    [
        ("Keep ", "Count, ", "x"),
        ("Keep ", "the column, ", "?"),
        ("Concatenate ", "A, 1, ", "B"),
        ("Filter x is one of ", "100, ", "?"),
        ("Load a.csv", " with a as text", ""),
        ("Filter ", "x + ", "?"),
    ],
)
def test_visited_configurations_grow_linearly(start, item, end):
    short, long = (len(BacktrackingParser(start + item * count + end).visited) for count in (100, 1000))
    assert long < 11 * short


@pytest.mark.parametrize("opening", ["(", "not ", "-", "abs(", "if a then b otherwise ", "x + ", "the sum of "])
def test_nesting_depth_limit(opening):
    def build_nested_sentence(depth):
        return f"Create y as {opening * depth}x{')' * depth * opening.count('(')}"

    step = parse_sentence(build_nested_sentence(190))
    assert format_step(parse_sentence(format_step(step))) == format_step(step)
    with pytest.raises(ParseError, match="limit is 200 levels"):
        parse_sentence(build_nested_sentence(5000))


def test_exponential_ambiguity_is_abandoned():
    parser = BacktrackingParser("Filter " + "min(" * 100 + "?")
    assert parser.actions is None and len(parser.visited) < 25_000


def test_statement_length_limit():
    with pytest.raises(ParseError, match="500,000 characters"):
        parse_sentence("x" * (MAX_STATEMENT_LENGTH + 1))

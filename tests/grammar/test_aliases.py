"""Every alias and lexical variation of a step parses to that step, and is formatted as its canonical sentence."""

import re
from pathlib import Path

import pytest

from ladle_grammar.formatter.statements import format_step
from ladle_grammar.parser import is_inline_table_start, parse_sentence, split_statements
from ladle_grammar.parser.expected_tokens import tokenize_sentence
from ladle_grammar.parser.parse_table import get_parse_table
from ladle_grammar.reference import get_help_topics

ALIAS_GROUPS = [
    [line.strip().replace("⏎", "\n") for line in statement.text.split("\n")]
    for path in sorted(Path(__file__).with_name("aliases").glob("*.txt"))
    for statement in split_statements(path.read_text("utf-8"))
]
SENTENCES = [sentence.partition("  # ")[0] for topic in get_help_topics() for sentence in topic.examples] + [
    lines[0] for lines in ALIAS_GROUPS
]


@pytest.mark.parametrize("lines", ALIAS_GROUPS, ids=lambda lines: lines[0][:60])
def test_alias_formats_as_canonical_sentence(lines):
    assert {line: format_step(parse_sentence(line)) for line in lines} == dict.fromkeys(lines, lines[0])


def transform_tokens(sentence, keyword=str, value=str, gap=str):
    parts, end = [], 0
    for token in tokenize_sentence(sentence):
        transform = keyword if token.terminal in get_parse_table().keywords else value
        parts += [gap(sentence[end : token.start]), transform(sentence[token.start : token.end])]
        end = token.end
    return "".join(parts)


def use_curly_quotes(value):
    return f"“{value[1:-1]}”" if re.fullmatch(r'"[^"]*"', value) else value


@pytest.mark.parametrize(
    "transform",
    [
        pytest.param(lambda sentence: transform_tokens(sentence, keyword=str.upper), id="upper case"),
        pytest.param(lambda sentence: transform_tokens(sentence, keyword=str.lower), id="lower case"),
        pytest.param(
            lambda sentence: transform_tokens(sentence, keyword=lambda words: re.sub(r"\bthe ", "", words)),
            id="no `the`",
        ),
        pytest.param(lambda sentence: transform_tokens(sentence, value=use_curly_quotes), id="curly quotes"),
        pytest.param(
            lambda sentence: transform_tokens(sentence, gap=lambda gap: gap.replace(" ", "\u00a0\t")),
            id="unusual whitespace",
        ),
        pytest.param(
            lambda sentence: transform_tokens(sentence, gap=lambda gap: gap.replace(" ", " # it's\n  ")),
            id="continuation lines",
        ),
        pytest.param(lambda sentence: f"{sentence}.", id="period"),
        pytest.param(lambda sentence: f'{sentence}. # "Why" [not.', id="comment"),
    ],
)
def test_lexical_variation_parses_to_same_node(transform):
    for sentence in SENTENCES:
        if is_inline_table_start(sentence.partition("\n")[0]):  # Its lines are data.
            continue
        (statement,) = split_statements(transform(sentence))
        assert parse_sentence(statement.text) == parse_sentence(sentence), statement.text


def test_nouns_before_names_are_optional():
    optional_nouns = re.compile(r"(?i)the (?:columns?|files?|datasets?|variable)")
    for sentence in SENTENCES:
        if not re.match(
            "Append|List|Set|(Rename|Create) the dataset|Drop the column Duplicates", sentence
        ):  # The noun disambiguates.
            assert parse_sentence(
                transform_tokens(sentence, keyword=lambda words: "" if optional_nouns.fullmatch(words) else words)
            ) == parse_sentence(sentence)


def test_statement_line_numbers_with_mixed_line_endings():
    recipe = "\ufeff# Title\r\n\r\nLoad a.csv\r\n\r\n  # Why\r\n\tas A\rSort by x\n"
    assert list(split_statements(recipe)) == [("Load a.csv\n\n  # Why\n\tas A", 3), ("Sort by x", 7)]


def test_uniformly_indented_recipe_is_split():
    assert [statement.text.split() for statement in split_statements("  Use\n    A\n  Undo")] == [
        ["Use", "A"],
        ["Undo"],
    ]

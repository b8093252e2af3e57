"""Every example in the help runs and gives its documented result, and docs/reference.md is up to date."""

import runpy

import pytest

from ladle.api import run
from ladle.compiler.functions import FUNCTIONS
from ladle_grammar.ast import LoadFrame, StartWizard, get_sentence_types
from ladle_grammar.parser import parse_sentence
from ladle_grammar.reference import find_help_topics, get_function_help, get_help_topics, get_sample_data
from support.files import REPOSITORY_ROOT, write_file
from test_docs import assert_prints

UNDOCUMENTED_FILES = {
    "exports/1.csv": "Name,Units\nAnn,1\n",
    "exports/2.csv": "Name,Units\nBo,2\n",
    "bank.csv": "Day;Amount\n31/01/2024;12,50\n",
}
INTERACTIVE_PREFIXES = ("Edit step",)
TYPES_WITHOUT_EXAMPLES = {LoadFrame, StartWizard}  # These need the Python API and the prompt.


@pytest.mark.parametrize("topic", get_help_topics(), ids=lambda topic: topic.title)
def test_examples_run_and_first_gives_documented_result(topic, cli, monkeypatch):
    monkeypatch.setenv("SHOP_DB", "shop.db")
    monkeypatch.setenv("LADLE_DEBUG", "1")
    for path, text in (get_sample_data().files | UNDOCUMENTED_FILES | topic.files).items():
        write_file(path, text)

    setup = topic.setup
    for example in topic.examples:
        if example.startswith(INTERACTIVE_PREFIXES):
            continue
        output = cli("do", "--new", get_sample_data().loads, setup, example)
        if setup.startswith("Save"):
            setup = ""  # Its output persists, and saving a database table twice is an error.
        if example == topic.examples[0]:
            assert_prints(topic.expected_output, output.out + output.err)
            if topic.expected_csv:
                assert cli("show", "--format", "csv").out == topic.expected_csv


def test_function_examples_give_documented_values():
    write_file("one.csv", "Row\n1\n")
    functions = get_function_help()
    steps = [f"Create the column [{function.name}] as text({function.example})" for function in functions]
    result = run("\n".join(["Load one.csv", *steps, "Drop the column Row"])).current
    assert result.iloc[0].to_dict() == {function.name: function.expected_value for function in functions}


def test_every_function_is_documented():
    assert sorted(function.name for function in get_function_help()) == sorted(FUNCTIONS)


def test_every_sentence_type_has_well_formed_example():
    nodes = [parse_sentence(example) for topic in get_help_topics() for example in topic.examples]
    assert set(get_sentence_types()) == {type(node) for node in nodes} | TYPES_WITHOUT_EXAMPLES
    assert [node for node in nodes if not node.is_well_formed()] == []


def test_topic_titles_are_unique():
    titles = [topic.title for topic in get_help_topics()]
    assert sorted(titles) == sorted(set(titles))


@pytest.mark.parametrize(
    ("query", "title"),
    [("concatenate", "Concatenate"), ("column union", "Column union"), ("vlookup", "Look up"), ("unpivott", "Unpivot")],
)
def test_topic_is_found_by_title_keyword_or_typo(query, title):
    assert find_help_topics(query)[0].title == title


def test_reference_page_is_up_to_date():
    generator = runpy.run_path(str(REPOSITORY_ROOT / "docs" / "make_reference.py"))
    assert generator["PAGE_PATH"].read_text("utf-8") == generator["render_page"](), "Run: python docs/make_reference.py"

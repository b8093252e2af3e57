"""A rule file and a node module define a sentence with no other edit, and an omission fails at import."""

import os
import subprocess
import sys

import pytest

RULES = """\
%extend ?current_dataset_step: clone_cells
clone_cells: _clone_cells _column "into" new_names [clone_deeply]
_clone_cells: "xerox"
clone_deeply: "deeply"

// Aliases

%extend _clone_cells: "photocopy"
"""
NODE = """\
from ladle_grammar.ast.actions import register_flags
from ladle_grammar.ast.fields import ColumnName, NewColumnName
from ladle_grammar.ast.formatting import format_flag
from ladle_grammar.ast.sentences import CurrentDatasetStep, Effect, HelpTopic

TOPIC = HelpTopic(title="Xerox", group="Rows", keywords=("xerox",), description="Copies.", examples=("Xerox a into b",))

class CloneCells(CurrentDatasetStep, frozen=True):
    column: ColumnName
    into: tuple[NewColumnName, ...]
    clone_deeply: bool = False

    effect = Effect.CHANGES_COLUMNS
    help_topics = (TOPIC,)

    def format_sentence(self, formatter):
        head = f"Xerox {formatter.format_name(self.column)} into {formatter.format_names(self.into)}"
        return head + format_flag("deeply", self.clone_deeply)

register_flags("clone_deeply")
"""
PROBE_SCRIPT = """
from ladle_grammar.ast import CloneCells, Effect
from ladle_grammar.formatter.statements import format_step
from ladle_grammar.parser import parse_sentence
from ladle_grammar.parser.expected_tokens import find_completions
from ladle_grammar.reference import find_help_topics, find_possible_effects

step = parse_sentence("photocopy the column x into y, z deeply and call it Copy")
assert step == CloneCells("x", ("y", "z"), True, name="Copy")
assert format_step(step) == "Xerox x into y and z deeply and call it Copy"
assert step.get_created_columns() == ["y", "z"]
assert [token.phrase for token in find_completions("xero") + find_completions("photoc")] == ["xerox"]
assert [topic.title for topic in find_help_topics("xerox")] == ["Xerox"]
assert find_possible_effects("xerox") == {Effect.CHANGES_COLUMNS}
"""


def run_with_sentence(package, script, rules=RULES, node=NODE):
    (package / "rules" / "xerox.lark").write_text(rules)
    (package / "ast" / "xerox.py").write_text(node)
    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    return subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)


def test_two_new_files_define_sentence(package_copy):
    process = run_with_sentence(package_copy, PROBE_SCRIPT)
    assert process.returncode == 0, process.stderr


@pytest.mark.parametrize(
    ("old", "new", "expected_message"),
    [
        ("effect = Effect.CHANGES_COLUMNS", "", "CloneCells must define `effect`"),
        ("help_topics = (TOPIC,)", "", "CloneCells must define `help_topics` or `documented_in`"),
        ("help_topics = (TOPIC,)", "documented_in = 'Nothing'", "CloneCells.documented_in is 'Nothing'"),
        ("def format_sentence", "def format_text", "CloneCells must define `format_sentence`"),
        ('register_flags("clone_deeply")', "", "These rules have no action: clone_deeply."),
        ('register_flags("clone_deeply")', 'register_flags("lenient")', "The rule `lenient` already has an action"),
        ("class CloneCells", "class CopyCells", "These rules have no action: clone_cells."),
        ("%extend ?current_dataset_step: clone_cells", "", "CloneCells has no rule `clone_cells`"),
    ],
)
def test_omission_fails_before_first_parse(package_copy, old, new, expected_message):
    rules, node = RULES.replace(old, new), NODE.replace(old, new)
    process = run_with_sentence(
        package_copy, "import ladle_grammar.parser as parser; parser.parse_sentence('Undo')", rules, node
    )
    assert "SentenceDefinitionError" in process.stderr and expected_message in process.stderr

"""Plain-English sentences against their canonical equivalents, with meaningful words added, and fuzzed."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ladle.errors import LadleError
from ladle_grammar.english.grammar import get_grammar
from ladle_grammar.english.registry import FUNCTIONS
from support.english import SENTENCES, simulate_lines

ACCEPTED = [sentence for sentence, canonical in SENTENCES if canonical != "STOP"]
WORDS = sorted({word for sentence, _ in SENTENCES for word in sentence.split()})


@pytest.mark.parametrize(("sentence", "canonical"), SENTENCES, ids=[sentence for sentence, _ in SENTENCES])
def test_sentence_matches_canonical_steps_or_stops(sentence, canonical, dispatcher):
    if canonical == "STOP":
        with pytest.raises(LadleError):
            simulate_lines(dispatcher, sentence)
    else:
        assert simulate_lines(dispatcher, sentence) == simulate_lines(dispatcher, *canonical.split("; "))


def assert_changes_or_stops(dispatcher, sentence, changed_sentence):
    expected = simulate_lines(dispatcher, sentence)
    with suppress(LadleError):
        assert simulate_lines(dispatcher, changed_sentence) != expected, changed_sentence


@settings(max_examples=100)
@given(st.sampled_from(ACCEPTED), st.sampled_from(["not", "except", "never", "without", "unless"]), st.integers(0, 30))
def test_inserted_negation_changes_result_or_stops(dispatcher, sentence, word, position):
    words = sentence.split()
    words.insert(position % len(words), word)
    assert_changes_or_stops(dispatcher, sentence, " ".join(words))


@given(st.sampled_from(ACCEPTED), st.sampled_from(["and", "where", "with", "but only if", "for rows where"]))
def test_second_condition_changes_result_or_stops(dispatcher, sentence, connector):
    assert_changes_or_stops(dispatcher, sentence, f"{sentence.rstrip('?')} {connector} Days is over 1000")


@settings(max_examples=100)
@given(st.sampled_from(ACCEPTED), st.data())
def test_mutated_sentence_raises_only_ladle_errors(dispatcher, sentence, data):
    words = sentence.split()
    replacements = st.sampled_from(WORDS) | st.sampled_from(sorted(get_grammar().keywords)) | st.text(max_size=4)
    for _ in range(data.draw(st.integers(1, 3))):
        index = data.draw(st.integers(0, len(words)))
        words[index : index + data.draw(st.integers(0, 1))] = [data.draw(replacements)]
    before = simulate_lines(dispatcher)
    with suppress(LadleError):
        simulate_lines(dispatcher, " ".join(words))
    assert simulate_lines(dispatcher) == before


@pytest.mark.parametrize("repeated_text", ["Days plus ", "Harbor or ", "not ", "keep Days and ", "( ", "with Days 3 "])
def test_highly_ambiguous_line_is_refused(repeated_text, dispatcher):
    with pytest.raises(LadleError):
        simulate_lines(dispatcher, f"Keep loans where {repeated_text * 35} unknown")


def test_every_alias_has_a_function_and_every_function_a_rule():
    nodes, aliases = list(get_grammar().rules.values()), set()
    for node in nodes:
        nodes += [*node.terminals.values(), *node.nonterminals.values()]
        aliases |= {alias for alias, _ in node.reductions}
    assert {alias for alias in aliases - {"", "tuple"} if not alias.startswith("as_")} == set(FUNCTIONS)

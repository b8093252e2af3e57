"""A step's canonical sentence parses back to the step. The log and replay depend on this."""

import pytest
from hypothesis import given, settings

from ladle_grammar.ast import CreateColumn, get_step_types
from ladle_grammar.formatter.statements import format_step
from ladle_grammar.parser import parse_sentence
from support.ast_strategies import build_node_strategy, formulas


@pytest.mark.parametrize("step_type", get_step_types(), ids=lambda step_type: step_type.__name__)
def test_step_round_trips(step_type):
    @given(build_node_strategy(step_type))
    def assert_round_trip(step):
        assert parse_sentence(format_step(step)) == step.to_canonical(), format_step(step)

    assert_round_trip()


@settings(max_examples=300)
@given(formulas)
def test_formula_round_trips(formula):
    step = CreateColumn("x", formula)
    assert parse_sentence(format_step(step)) == step, format_step(step)

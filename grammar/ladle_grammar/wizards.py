"""Derives each wizard's settings from the rules of its statement, and converts between answers and statements."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple, cast

from ladle_grammar.ast import DatasetRef, Formula, FormulaNode, Step, get_step_types
from ladle_grammar.ast.actions import ACTIONS
from ladle_grammar.ast.formatting import join_words
from ladle_grammar.errors import ParseError
from ladle_grammar.formatter.expressions import SourceFormatter
from ladle_grammar.parser import parse_sentence
from ladle_grammar.parser.parse_table import Rule, get_parse_table

type Answers = Mapping[str, tuple[str, ...]]  # The source text of each item, by setting label.

WIZARD_HEADINGS: dict[type[Step], str] = {
    step_type: step_type.wizard_heading for step_type in get_step_types() if step_type.wizard_heading
}


class WizardSetting(NamedTuple):
    label: str  # Without the colon.
    key: str  # The name of the rule or, for a setting with `choices`, the field that they set.
    choices: Mapping[str, object]  # The field value of each fixed choice. The first is the default.


@cache
def get_wizard_settings(heading: str) -> tuple[WizardSetting, ...]:
    """Return the settings of the wizard `heading`, in the order in which it asks for them."""
    table, origin = get_parse_table(), f"{heading.lower().replace(' ', '_')}_setting"
    rules = [rule for rule in table.rules if rule.origin == origin and table.alias_terminals.isdisjoint(rule.symbols)]
    # Of two rules with the same key, the later one is canonical, because Lark prepends the alternatives of `%extend`.
    canonical_rules = {_get_setting_key(rule): rule for rule in rules if len(rule.symbols) > 1}.values()
    settings: dict[str, WizardSetting] = {}
    for rule in sorted(canonical_rules, key=rules.index):
        label, choice = (table.keywords.get(symbol, "").strip() for symbol in rule.symbols[:2])
        label = label.removesuffix(":")
        if choice:
            ((field, value),) = ACTIONS[rule.name]().items()
            earlier_choices = settings[label].choices if label in settings else {}
            settings[label] = WizardSetting(label, field, {**earlier_choices, choice: value})
        else:
            settings[label] = WizardSetting(label, _get_setting_key(rule), {})
    return tuple(settings.values())


def format_wizard_statement(heading: str, answers: Answers) -> str:
    labels = (setting.label for setting in get_wizard_settings(heading) if answers.get(setting.label))
    return "\n".join([f"{heading}:", *(f"  {label}: {join_words(answers[label])}" for label in labels)])


def get_wizard_answers(step: Step) -> dict[str, tuple[str, ...]]:
    """Return the answers whose wizard statement parses to `step`."""
    values = step.get_wizard_values()
    answers = {}
    for label, key, choices in get_wizard_settings(WIZARD_HEADINGS[type(step)]):
        selected = tuple(choice for choice, value in choices.items() if value == values[key])
        answers[label] = selected or _format_answer(key, values[key])
    return answers


def can_edit_in_wizard(step: Step) -> bool:
    """Return whether the settings of the wizard of `step` can express all of its clauses."""
    try:
        statement = format_wizard_statement(WIZARD_HEADINGS[type(step)], get_wizard_answers(step))
        return parse_sentence(statement) == step.to_canonical()
    except ParseError:
        return False


def _get_setting_key(rule: Rule) -> str:
    return rule.symbols[1] if rule.name == "optional" else rule.name


def _format_answer(key: str, value: object) -> tuple[str, ...]:
    formatter = SourceFormatter()
    match value:
        case DatasetRef():
            return (formatter.format_ref(value),)
        case FormulaNode():
            return (formatter.format_formula(cast("Formula", value)),)
        case _ if callable(value):  # The step formats this setting itself.
            return tuple(value(formatter))
        case str():
            return (formatter.format_name(value),)
        case (first_row, second_row) if key == "alignment":
            return (f"{first_row} with {second_row}",)
        case tuple() if key == "same_columns":
            return tuple(f"{formatter.format_name(old)} as {formatter.format_name(new)}" for old, new in value)
        case tuple():
            return tuple(text for item in value for text in _format_answer(key, item))
    return ()

"""Formats a step as its canonical sentence."""

from ladle_grammar.ast import Naming, Step
from ladle_grammar.errors import ParseError
from ladle_grammar.formatter.expressions import SourceFormatter
from ladle_grammar.parser import parse_sentence


def format_step(step: Step) -> str:
    """Return the sentence that parses to `step`. Names that are keywords get brackets only if it needs them."""
    formatter = SourceFormatter(bracket_keywords=False)
    text = _format_with_name(step, formatter)
    if formatter.saw_keyword and not _is_round_trip(text, step):
        return _format_with_name(step, SourceFormatter())
    return text


def _format_with_name(step: Step, formatter: SourceFormatter) -> str:
    text = step.format_sentence(formatter)
    return text if step.naming is Naming.AS_CLAUSE else text + formatter.format_name_clause("and call it", step.name)


def _is_round_trip(text: str, step: Step) -> bool:
    try:
        return parse_sentence(text) == step.to_canonical()
    except ParseError:
        return False

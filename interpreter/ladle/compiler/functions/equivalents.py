"""Looks up Ladle's equivalent of a function of Excel, SQL or pandas in `equivalents.toml`."""

import re
from functools import cache
from pathlib import Path

from ladle.suggestions import suggest_call_replacement
from ladle_grammar.ast import FunctionCall, Identifier
from ladle_grammar.formatter.expressions import SourceFormatter

_SAMPLE_COLUMN = re.compile(r"\b[A-Z][a-z]+\b")
_LITERAL = re.compile(r"""["']|\b[0-9]""")


def suggest_equivalent(call: FunctionCall) -> str | None:
    """Return the hint for a call of a foreign function. It has the call's own argument, if nothing else is needed."""
    formula = _read_table("formulas").get(call.name)
    if formula is None:
        return _read_table("advice").get(call.name)
    if len(call.arguments) != 1 or len(set(_SAMPLE_COLUMN.findall(formula))) != 1 or _LITERAL.search(formula):
        return f"Ladle writes it as in this example: {formula}"
    (argument,) = call.arguments
    text = SourceFormatter().format_formula(argument)
    operand = text if isinstance(argument, Identifier | FunctionCall) else f"({text})"
    return suggest_call_replacement("Type: {}", call.name, _SAMPLE_COLUMN.sub(lambda _: operand, formula))


@cache
def _read_table(table_name: str) -> dict[str, str]:
    import tomllib  # Only an error needs it.

    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))[table_name]
    return {name: text for names, text in table.items() for name in names.split()}

"""Rewrites the sentences of format 1 so that they keep their meaning. Each node declares its own rule: see `Node`."""

import re
from typing import Any

from msgspec.structs import replace

from ladle_grammar.ast import Step
from ladle_grammar.ast.base import Node
from ladle_grammar.ast.traversal import find_all
from ladle_grammar.errors import ParseError
from ladle_grammar.formatter.statements import format_step
from ladle_grammar.parser import parse_sentence


def migrate_sentence(sentence: str) -> str:
    """Return the text that means today what `sentence` meant in format 1.

    Text that is no valid step is returned unchanged, so that the error is raised where the step is executed.
    """
    try:
        step = parse_sentence(sentence)
    except ParseError:
        return sentence
    if step.format_1_rewrite:
        return re.sub(*step.format_1_rewrite, sentence)
    migrated_step = _migrate_value(step)
    return format_step(migrated_step) if isinstance(step, Step) and migrated_step != step else sentence


def list_corrections(step: Step) -> list[str]:
    """Return the corrections since format 1 that can change the result of `step` in spite of its migration."""
    return list(dict.fromkeys(node.format_1_correction for node in find_all(step, Node) if node.format_1_correction))


def _migrate_value(value: Any) -> Any:
    if isinstance(value, Node):
        children = {field: _migrate_value(getattr(value, field)) for field in value.__struct_fields__}
        return replace(value, **children).migrate_from_format_1()
    return tuple(map(_migrate_value, value)) if isinstance(value, tuple) else value

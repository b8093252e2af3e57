"""Registers node classes, and checks at import that each sentence is completely defined."""

from functools import partial

from ladle_grammar.ast.actions import build_node, register_action
from ladle_grammar.ast.base import Node
from ladle_grammar.ast.sentences import SentenceNode, Step
from ladle_grammar.errors import SentenceDefinitionError

_SNAKE_CASE_TABLE = {ord(letter): f"_{letter.lower()}" for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"}
_SENTENCE_TYPES: list[type[SentenceNode]] = []


def get_sentence_types() -> list[type[SentenceNode]]:
    """Return every concrete step and command class, by module name and then in order of definition."""
    return list(_SENTENCE_TYPES)


def get_step_types() -> list[type[Step]]:
    return [node_type for node_type in _SENTENCE_TYPES if issubclass(node_type, Step)]


def register_node(node_type: type[Node]) -> None:
    """Make `node_type` the action of its rule. Raise `SentenceDefinitionError` if it lacks a mandatory member."""
    if vars(node_type).get("is_abstract"):
        return
    if issubclass(node_type, SentenceNode):
        _check_mandatory_members(node_type)
        _SENTENCE_TYPES.append(node_type)
    if "rule_name" not in vars(node_type):
        node_type.rule_name = _to_snake_case(node_type.__name__)
    register_action(node_type.rule_name)(getattr(node_type, "from_children", None) or partial(build_node, node_type))


def _check_mandatory_members(node_type: type[SentenceNode]) -> None:
    missing = []
    if not hasattr(node_type, "effect"):
        missing.append("`effect`")
    if not (node_type.help_topics or node_type.documented_in):
        missing.append("`help_topics` or `documented_in`")
    if issubclass(node_type, Step) and node_type.format_sentence is Step.format_sentence:
        missing.append("`format_sentence`")
    if missing:
        raise SentenceDefinitionError(f"{node_type.__module__}.{node_type.__name__} must define {', '.join(missing)}.")


def _to_snake_case(class_name: str) -> str:
    return class_name.translate(_SNAKE_CASE_TABLE).removeprefix("_")

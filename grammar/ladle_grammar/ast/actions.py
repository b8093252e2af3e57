"""The registry of semantic actions: for each grammar rule, the function that builds its value from its children.

Nodes are registered automatically (see `Node`). Rules marked `!`, which evaluate to their keyword, and `_rules`, whose
children are spliced into the parent, need no action. Every other rule is registered with a function of this module,
in the module of the node that uses it.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from ladle_grammar.ast.base import Node
from ladle_grammar.errors import ParseError, SentenceDefinitionError
from ladle_grammar.spans import SpannedStr

type Action = Callable[..., Any]

ACTIONS: dict[str, Action] = {}


class Options(dict[str, Any]):
    """Field values by field name. Any other child of a rule is positional."""

    source: SpannedStr | None = None  # The clause that produced these values.


class Repeated(tuple[Any, ...]):
    """An option value that accumulates when its clause occurs more than once. Other values must agree."""


def register_action[A: Action](rule_name: str) -> Callable[[A], A]:
    """Return a decorator that registers a function as the action of the rule or rule alias `rule_name`."""

    def register_function(action: A) -> A:
        if rule_name in ACTIONS:
            raise SentenceDefinitionError(f"The rule `{rule_name}` already has an action. Reuse it or rename the rule.")
        ACTIONS[rule_name] = action
        return action

    return register_function


def register_option(rule_name: str, field: str | None = None) -> None:
    """Make the rule set `field` (default: `rule_name`) to its only child, or set nothing if it has no child."""
    register_action(rule_name)(lambda *children: Options({field or rule_name: children[0]}) if children else Options())


def register_options(*rule_names: str) -> None:
    """Make each rule set the field of the same name to its only child."""
    for rule_name in rule_names:
        register_option(rule_name)


def register_constant(rule_name: str, **fields: object) -> None:
    """Make the rule set `fields` to fixed values."""
    register_action(rule_name)(lambda: Options(fields))


def register_flags(*rule_names: str) -> None:
    """Make each rule set the field of the same name to True."""
    for rule_name in rule_names:
        register_constant(rule_name, **{rule_name: True})


def partition_children(children: Iterable[Any]) -> tuple[list[Any], Options]:
    """Return the positional children and the merged options. Raise `ParseError` if two clauses contradict."""
    positional, options = [], Options()
    first_clauses: dict[str, Options] = {}
    repeated: dict[str, list[Any]] = {}
    for child in children:
        if not isinstance(child, Options):
            positional.append(child)
            continue
        for field, value in child.items():
            if isinstance(value, Repeated):
                repeated.setdefault(field, []).extend(value)
            elif options.setdefault(field, value) != value:
                earlier, later = (" ".join(str(clause.source).split()) for clause in (first_clauses[field], child))
                raise ParseError(f"`{later}` contradicts `{earlier}`.", "Keep one of them.", span=child.source)
            first_clauses.setdefault(field, child)
    options.update((field, tuple(values)) for field, values in repeated.items())
    return positional, options


def require_settings(options: Options, heading: str, **examples: str) -> None:
    """Raise `ParseError` if `options` lacks a key of `examples`, which maps each field to an example line."""
    if missing := [f"  {example}" for field, example in examples.items() if field not in options]:
        raise ParseError(f"{heading} lacks a setting.", "Add, on an indented line:", *missing)


def build_node[N: Node](node_type: type[N], *children: Any) -> N:
    """Build a `node_type`. A field whose default is a node, such as `Load.reading`, takes that node's options."""
    positional, options = partition_children(children)
    for field, nested_type in _get_nested_option_types(node_type).items():
        nested_options = {name: options.pop(name) for name in nested_type.__struct_fields__ if name in options}
        if nested_options:
            options[field] = nested_type(**nested_options)
    return node_type(*positional, **options)


@cache
def _get_nested_option_types(node_type: type[Node]) -> dict[str, type[Node]]:
    defaults = zip(reversed(node_type.__struct_fields__), reversed(node_type.__struct_defaults__), strict=False)
    return {field: type(default) for field, default in defaults if isinstance(default, Node)}


@register_action("list")
def _build_list(*items: Any) -> tuple[Any, ...]:
    return items


@register_action("optional")
def _build_optional(options: Options | None = None) -> Options:
    return options or Options()

"""Generic search and rewriting of AST nodes."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec.structs import replace

from ladle_grammar.ast.base import Node


def find_all[T](node: object, value_type: type[T]) -> Iterator[T]:
    """Yield every instance of `value_type` in `node`, including `node` itself, in pre-order."""
    stack, skips_data = [node], issubclass(value_type, Node)
    while stack:
        value = stack.pop()
        if isinstance(value, value_type):
            yield value
        if isinstance(value, Node):
            skipped_fields = value.data_fields if skips_data else ()
            stack += [
                getattr(value, field) for field in reversed(value.__struct_fields__) if field not in skipped_fields
            ]
        elif isinstance(value, tuple):
            stack += reversed(value)


def rewrite_nodes[N: Node, T](node: N, value_type: type[T], transform: Callable[[T], object]) -> N:
    """Return a copy of `node` with `transform` applied to each outermost instance of `value_type`."""

    def visit_value(value: Any) -> Any:
        if isinstance(value, value_type):
            return transform(value)
        if isinstance(value, Node):
            return replace(value, **{field: visit_value(getattr(value, field)) for field in value.__struct_fields__})
        return tuple(map(visit_value, value)) if isinstance(value, tuple) else value

    result: N = visit_value(node)
    return result

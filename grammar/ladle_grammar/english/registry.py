"""The functions that the aliases of the rules name: actions, which build values, and builders, which build steps."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from msgspec import Struct

from ladle_grammar.ast import BinaryOperation, OneOf, TextLiteral
from ladle_grammar.english.context import Context


class Slot(Struct, frozen=True):
    """A named value. It passes up through the rules until a function with that keyword-only parameter takes it."""

    name: str
    value: Any


class Spread(tuple[object, ...]):
    """A function's result that stands for several values of its rule."""

    __slots__ = ()


class Function(NamedTuple):
    """A registered function. It takes the context, then the positional values, then slots as keyword arguments."""

    implementation: Callable[..., Any]
    slot_names: frozenset[str]
    required_slot_names: frozenset[str]

    def apply(self, context: Context, values: Iterable[object], slots: dict[str, Any]) -> list[Any]:
        """Return the function's alternative results. It returns None for no result, and a list for several."""
        if not self.required_slot_names <= slots.keys() <= self.slot_names:
            return []
        result = self.implementation(context, *values, **slots)
        return [] if result is None else result if isinstance(result, list) else [result]


FUNCTIONS: dict[str, Function] = {}


def register_function[F: Callable[..., Any]](function: F) -> F:
    """Register `function` under its name. The name of a builder starts with `build_`, and it returns steps."""
    code = function.__code__
    slot_names = frozenset(code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount])
    FUNCTIONS[function.__name__] = Function(function, slot_names, slot_names - set(function.__kwdefaults__ or ()))
    return function


def merge_slots(values: Iterable[object]) -> dict[str, Any] | None:
    """Return the slots among `values` by name, or None if two conflict. Conditions combine with `and`."""
    slots: dict[str, Any] = {}
    for slot in values:
        if not isinstance(slot, Slot):
            continue
        if slots.setdefault(slot.name, slot.value) != slot.value:
            if slot.name != "where":
                return None
            if _is_contradiction(slots["where"], slot.value):
                return None
            slots["where"] = BinaryOperation("and", slots["where"], slot.value)
    return slots


def _is_contradiction(first: object, second: object) -> bool:
    """Return whether two conditions require different texts in one column, as `West East orders` would."""
    return not _list_equated_subjects(first).isdisjoint(_list_equated_subjects(second))


def _list_equated_subjects(condition: object) -> set[object]:
    match condition:
        case BinaryOperation("and", left, right):
            return _list_equated_subjects(left) | _list_equated_subjects(right)
        case BinaryOperation("is", subject, TextLiteral()) | OneOf(subject, _):
            return {subject}
    return set()

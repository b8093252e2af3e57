"""Finds every parse of a token lattice, by recursive descent with a chart of memoized results.

Lark's own Earley parser needs one token sequence and builds trees first. This one reads overlapping tokens, and runs
the actions as it goes, so a phrase that names no value or has the wrong type is pruned at once. Rules may be directly
left-recursive.
"""

from collections.abc import Iterator

from ladle_grammar.english.context import Context
from ladle_grammar.english.grammar import RuleNode, get_grammar
from ladle_grammar.english.registry import FUNCTIONS, Slot, Spread, merge_slots
from ladle_grammar.english.tokenizer import Lattice

_MAX_OPERATIONS = 150_000

type Values = tuple[object, ...]
type Parses = dict[tuple[int, Values], int]  # The lowest cost, by end index and values.


class ComplexityError(Exception):
    """The sentence has too many partial parses."""


class ChartParser:
    def __init__(self, context: Context, lattice: Lattice) -> None:
        self._context = context
        self._tokens = lattice.tokens
        self._rules = get_grammar().rules
        self._chart: dict[tuple[str, int], Parses] = {}
        self._operation_count = 0

    def parse_symbol(self, symbol: str, start: int) -> Parses:
        """Return the parses of the nonterminal `symbol` that begin at the word `start`."""
        if (cached := self._chart.get((symbol, start))) is not None:
            return cached
        self._chart[symbol, start] = {}  # A left-recursive alternative matches nothing yet.
        root = self._rules[symbol]
        parses: Parses = {}
        self._match_rest(root, start, (), 0, parses)
        if recursive_node := root.nonterminals.get(symbol):
            new_parses = parses
            while new_parses:
                extended: Parses = {}
                for (end, values), cost in new_parses.items():
                    self._match_rest(recursive_node, end, values, cost, extended)
                new_parses = {key: cost for key, cost in extended.items() if cost < parses.get(key, cost + 1)}
                parses |= new_parses
        self._chart[symbol, start] = parses
        return parses

    def _match_rest(self, node: RuleNode, index: int, values: Values, cost: int, parses: Parses) -> None:
        """Add to `parses` each way to complete an alternative from `node`, whose symbols so far gave `values`."""
        self._operation_count += 1
        if self._operation_count > _MAX_OPERATIONS:
            raise ComplexityError
        for alias, rule_cost in node.reductions:
            for result in self._reduce_values(alias, values) if alias else (values,):
                key, total_cost = (index, result), cost + rule_cost
                if parses.setdefault(key, total_cost) > total_cost:
                    parses[key] = total_cost
        tokens = self._tokens[index]
        for terminal, child in node.terminals.items():
            for end, token_values, token_cost in tokens.get(terminal, ()):
                self._match_rest(child, end, values + token_values, cost + token_cost, parses)
        if tokens:
            for symbol, child in node.nonterminals.items():
                for (end, child_values), child_cost in self.parse_symbol(symbol, index).items():
                    self._match_rest(child, end, values + child_values, cost + child_cost, parses)

    def _reduce_values(self, alias: str, values: Values) -> Iterator[Values]:
        """Apply the alias of a rule to its `values`: see `rules/basics.lark`."""
        if alias.startswith("build_"):
            yield (Slot("builder", alias), *values)
            return
        arguments = tuple(value for value in values if not isinstance(value, Slot))
        slots = tuple(value for value in values if isinstance(value, Slot))
        if alias.startswith("as_"):
            yield (Slot(alias.removeprefix("as_"), arguments[0] if arguments else True), *slots)
        elif alias == "tuple":
            yield (arguments, *slots)
        else:
            function = FUNCTIONS[alias]
            taken_slots = merge_slots(slot for slot in slots if slot.name in function.slot_names)
            other_slots = tuple(slot for slot in slots if slot.name not in function.slot_names)
            if taken_slots is not None:
                for result in function.apply(self._context, arguments, taken_slots):
                    yield (*result, *other_slots) if isinstance(result, Spread) else (result, *other_slots)

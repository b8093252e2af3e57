"""An LALR driver that backtracks, depth first, over the alternative tokens that the lexer yields."""

from collections.abc import Iterator
from typing import NamedTuple

from ladle_grammar.parser.lexer import Lexer, Token
from ladle_grammar.parser.parse_table import END, get_parse_table, get_state_actions

_MAX_STACK_DEPTH = 1_500
_CONFIGURATIONS_PER_CHARACTER = 3
_MAX_CONFIGURATIONS_WITHOUT_PROGRESS = 20_000  # Consecutive ones that reach no further offset.

type Configuration = tuple[int, ParserStack]  # An offset in the text, and the stack there.


class ParserLimitError(Exception):
    """The stack depth or the number of configurations exceeded its limit."""


class ParserStack:
    """An immutable stack of states. Equal stacks are interned, so a visited configuration is recognized by identity."""

    __slots__ = ("_children", "depth", "parent", "state")

    def __init__(self, state: int, parent: ParserStack | None = None) -> None:
        self.state = state
        self.parent = parent or self
        self.depth: int = parent.depth + 1 if parent else 0
        self._children: dict[int, ParserStack] = {}

    def push(self, state: int) -> ParserStack:
        return self._children.get(state) or self._children.setdefault(state, ParserStack(state, self))

    def consume(self, terminal: str) -> tuple[ParserStack, list[int]] | None:
        """Return the stack after shifting `terminal` and the indexes of the rules reduced first; None if rejected."""
        stack, reductions, table = self, list[int](), get_parse_table()
        while (action := get_state_actions(stack.state).get(terminal)) is not None:
            if action >= 0:
                return stack.push(action), reductions
            rule = table.rules[~action]
            reductions.append(~action)
            for _ in rule.symbols:
                stack = stack.parent
            stack = stack.push(get_state_actions(stack.state)[rule.origin])
            if terminal == END and stack.state == table.end_state:
                return stack, reductions
        return None

    def get_accepted_terminals(self) -> list[str]:
        table = get_parse_table()
        symbols = get_state_actions(self.state)
        terminals = sorted(symbol for symbol in symbols if symbol in table.keywords or symbol in table.patterns)
        return [terminal for terminal in (*terminals, END) if self.consume(terminal)]


class ParserAction(NamedTuple):
    """Reduces by the rules at the indexes `reductions`, then shifts `token`."""

    reductions: list[int]
    token: Token


class BacktrackingParser:
    """Parses `text` on construction.

    `actions` is the first complete parse, or None. `visited` maps each configuration that was reached to its
    predecessor's offset and stack and the action between them.
    """

    def __init__(self, text: str) -> None:
        self.lexer = Lexer(text)
        self.visited: dict[Configuration, tuple[int, ParserStack, ParserAction] | None] = {}
        self.actions: list[ParserAction] | None = None
        self._search()

    def get_actions_to(self, offset: int, stack: ParserStack) -> list[ParserAction]:
        actions = []
        while (predecessor := self.visited[offset, stack]) is not None:
            offset, stack, action = predecessor
            actions.append(action)
        return actions[::-1]

    def get_longest_partial_parse(self) -> list[ParserAction]:
        return self.get_actions_to(*max(self.visited, key=lambda configuration: configuration[0]))

    def _search(self) -> None:
        lexer, visited = self.lexer, self.visited
        max_visited = _MAX_CONFIGURATIONS_WITHOUT_PROGRESS * 2 + _CONFIGURATIONS_PER_CHARACTER * len(lexer.text)
        max_offset = visited_at_max_offset = 0
        initial = ParserStack(get_parse_table().start_state)
        visited[0, initial] = None
        frames: list[tuple[int, ParserStack, Iterator[Token]]] = [(0, initial, lexer.iter_candidates(initial.state, 0))]
        while frames:
            offset, stack, candidates = frames[-1]
            token = next(candidates, None)
            if token is None:
                frames.pop()
            elif transition := stack.consume(token.terminal):
                next_stack, reductions = transition
                if token.terminal == END:
                    self.actions = [*self.get_actions_to(offset, stack), ParserAction(reductions, token)]
                    return
                if next_stack.depth > _MAX_STACK_DEPTH or len(visited) > max_visited:
                    raise ParserLimitError
                if token.end > max_offset:
                    max_offset, visited_at_max_offset = token.end, len(visited)
                elif len(visited) - visited_at_max_offset > _MAX_CONFIGURATIONS_WITHOUT_PROGRESS:
                    return
                if (token.end, next_stack) not in visited:
                    visited[token.end, next_stack] = (offset, stack, ParserAction(reductions, token))
                    frames.append((token.end, next_stack, lexer.iter_candidates(next_stack.state, token.end)))

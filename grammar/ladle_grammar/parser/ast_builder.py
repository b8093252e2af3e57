"""Builds the AST by replaying the parser's shifts and reductions through the registered semantic actions."""

import re
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from ladle_grammar.ast import FormulaNode, get_sentence_types
from ladle_grammar.ast.actions import ACTIONS, Options
from ladle_grammar.ast.horizontal_merge import MAX_ROW_NUMBER
from ladle_grammar.errors import ParseError, SentenceDefinitionError
from ladle_grammar.parser.lalr_driver import ParserAction
from ladle_grammar.parser.lexer import Token
from ladle_grammar.parser.parse_table import END, Rule, get_parse_table
from ladle_grammar.spans import SpannedStr, replace_line_breaks

MAX_NESTING_DEPTH = 200

_COMMA_TERMINALS = ("_COMMA", "_VALUE_COMMA")
_MAX_QUOTED_SOURCE_LENGTH = 200
_MAX_INTEGER_DIGITS = 18
_CLOSING_DELIMITERS = {'"': '"', "'": "'", "[": "]", "“": "”“", "„": "”“", "”": "”“", "‘": "’"}


class _SplicedChildren(list[Any]):
    """The children of a `_rule`, which become children of its parent."""


class _StackEntry(NamedTuple):
    value: Any
    start: int
    formula_depth: int = 0


def build_ast(text: str, actions: list[ParserAction]) -> Any:
    """Return the node for `actions`, a complete parse of `text`. Raise `ParseError` if a semantic action rejects it."""
    _check_list_commas(text, actions)
    _check_min_max_arguments(text, actions)
    stack: list[_StackEntry] = []
    rules, end = get_parse_table().rules, 0
    for reductions, token in actions:
        for rule_index in reductions:
            first = len(stack) - len(rules[rule_index].symbols)
            stack[first:] = [_reduce_rule(rules[rule_index], stack[first:], text, end)]
        if token.terminal != END:
            stack.append(_StackEntry(_get_token_value(text, token), token.start))
            end = token.end
    return stack[0].value


@cache
def check_actions() -> None:
    """Raise `SentenceDefinitionError` if a rule has no action, or a sentence has no rule or no help topic."""
    action_rules, sentence_types = get_parse_table().action_rules, get_sentence_types()
    if missing := action_rules - ACTIONS.keys():
        raise SentenceDefinitionError(
            f"These rules have no action: {', '.join(sorted(missing))}. In ladle_grammar/ast, define a node with the"
            " rule's name or call a `register_*` function. A rule that only passes on one child is written `?rule`."
        )
    titles = {topic.title for node_type in sentence_types for topic in node_type.help_topics}
    for node_type in sentence_types:
        name = node_type.__name__
        if node_type.rule_name not in action_rules:
            raise SentenceDefinitionError(f"{name} has no rule `{node_type.rule_name}` that is reachable from `start`.")
        if node_type.documented_in is not None and node_type.documented_in not in titles:
            raise SentenceDefinitionError(f"{name}.documented_in is {node_type.documented_in!r}, which is no title.")


def create_nesting_error() -> ParseError:
    return ParseError(
        f"This formula is nested too deeply: the limit is {MAX_NESTING_DEPTH} levels.",
        "Compute its parts in columns of their own. For many alternatives, use `is one of`.",
    )


def create_empty_name_error(span: SpannedStr) -> ParseError:
    return ParseError("This name is empty.", "Type a name between the brackets or quotes.", span=span)


def _get_token_value(text: str, token: Token) -> str | int:
    """Return a keyword's text as the grammar has it, a `WHOLE` as an integer, and any other token unquoted."""
    keywords = get_parse_table().keywords
    if token.terminal in keywords:
        return keywords[token.terminal].strip()
    source = text[token.start : token.end]
    if token.terminal == "WHOLE":
        if len(digits := source.replace(",", "")) > _MAX_INTEGER_DIGITS:
            span = SpannedStr.from_span(source, token.start, token.end)
            raise ParseError("This number is too large.", f"Type one up to {MAX_ROW_NUMBER}.", span=span)
        return int(digits)
    if len(source) > 1 and source[-1] in (delimiters := _CLOSING_DELIMITERS.get(source[0], "")):
        source = source[1:-1]
        for delimiter in delimiters:
            source = source.replace(delimiter * 2, delimiter)
    if token.terminal in ("TEXT", "TABLE_LINES"):
        return SpannedStr.from_span(source, token.start, token.end)
    name = SpannedStr.from_span(replace_line_breaks(source), token.start, token.end)
    if not name.strip():
        raise create_empty_name_error(name)
    return name


def _reduce_rule(rule: Rule, entries: list[_StackEntry], text: str, end: int) -> _StackEntry:
    start = entries[0].start if entries else end
    depth = max((entry.formula_depth for entry in entries), default=0)
    children = _collect_children(rule, entries)
    if rule.name.startswith("_"):
        return _StackEntry(children, start, depth)
    if (rule.inlines_single_child and len(children) == 1) or rule.name not in ACTIONS:
        (child,) = children  # `check_actions` guarantees that a rule without an action has one child.
        return _StackEntry(child, start, depth)
    source = SpannedStr.from_span(text[start : min(end, start + _MAX_QUOTED_SOURCE_LENGTH)], start, end)
    try:
        value = ACTIONS[rule.name](*children)
    except ParseError as error:
        if error.span is None:
            error.span = source
        raise
    if isinstance(value, Options):
        value.source = source
    elif isinstance(value, FormulaNode):
        depth += 1
    if depth > MAX_NESTING_DEPTH:
        raise create_nesting_error()
    return _StackEntry(value, start, depth)


def _collect_children(rule: Rule, entries: list[_StackEntry]) -> _SplicedChildren:
    children = _SplicedChildren()
    for entry, is_child in zip(entries, rule.is_child, strict=True):
        if not isinstance(entry.value, _SplicedChildren):
            if is_child:
                children.append(entry.value)
        elif children:
            children += entry.value
        else:
            children = entry.value  # Extended in place: copying a left-recursive list would take quadratic time.
    return children


def _check_list_commas(text: str, actions: list[ParserAction]) -> None:
    """Reject `1,500` as two list items if another comma of the sentence is followed by a space."""
    commas = [
        (previous.token, action.token)
        for previous, action in pairwise(actions)
        if action.token.terminal in _COMMA_TERMINALS
    ]
    if not any(text[comma.end].isspace() for _, comma in commas):
        return
    for previous, comma in commas:
        if previous.terminal == "NUMBER":
            match = re.compile(get_parse_table().patterns["GROUPED_NUMBER"]).match(text, previous.start)
            if match and match.end() > comma.end:
                raise _create_ambiguous_number_error(SpannedStr.from_span(match[0], *match.span()))


def _check_min_max_arguments(text: str, actions: list[ParserAction]) -> None:
    """Reject `max(50,100)`, which would otherwise parse as the aggregate `max` of the one number 50,100."""
    open_calls: list[str] = []
    for (_, previous), (_, token) in pairwise(actions):
        source = text[token.start : token.end]
        if source.endswith("("):
            open_calls.append(text[previous.start : previous.end].lower())
        elif source == ")":
            del open_calls[-1:]
        elif token.terminal == "GROUPED_NUMBER" and open_calls and open_calls[-1] in ("min", "max"):
            raise _create_ambiguous_number_error(SpannedStr.from_span(source, token.start, token.end))


def _create_ambiguous_number_error(number: SpannedStr) -> ParseError:
    return ParseError(
        f"In a list, {number} could be one number or several.",
        f"Type {number.replace(',', '')} for one, or else {number.replace(',', ', ')}.",
        span=number,
    )

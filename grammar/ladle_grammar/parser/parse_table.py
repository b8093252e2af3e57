"""The grammar's LALR table. Lark generates it, and it is stored as JSON, so start-up needs neither Lark nor pickle."""

import os
import zlib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from ladle_grammar.keywords import split_keyword_words
from ladle_grammar.table_cache import load_cached_table

if TYPE_CHECKING:
    from lark import Lark
    from lark.grammar import Rule as LarkRule
    from lark.lexer import TerminalDef

END = "$END"

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_ALIASES_MARKER = "\n// Aliases\n"


class Rule(Struct, frozen=True, array_like=True):
    origin: str  # The nonterminal on the left-hand side.
    name: str  # The key of its action: the alias after `->`, or else `origin`.
    symbols: tuple[str, ...]
    is_child: tuple[bool, ...]  # For each symbol, whether its value is passed to the action.
    inlines_single_child: bool  # A `?rule`: with exactly one child, it evaluates to that child.


class ParseTable(Struct, frozen=True):
    start_state: int
    end_state: int
    # By state: a string of symbols and their actions, which `get_state_actions` decodes on first use. The decoder
    # skips a string faster than an object.
    actions: list[msgspec.Raw]
    rules: list[Rule]
    keywords: dict[str, str]  # The text of each keyword terminal, in grammar order.
    keyword_words: dict[str, tuple[str, ...]]  # `split_keyword_words` of each, precomputed for start-up time.
    patterns: dict[str, str]  # The regular expression of each other terminal, in the order in which they are tried.
    alias_terminals: frozenset[str]  # Completion and error messages omit these.
    formula_keywords: frozenset[str]  # The text, not the terminal, of each keyword in the rules of formulas.
    action_rules: frozenset[str]  # The `Rule.name` values that need a registered action.


@cache
def get_parse_table() -> ParseTable:
    return load_cached_table(get_table_file_name(), ParseTable, _build_parse_table)


@cache
def get_state_actions(state: int) -> dict[str, int]:
    """Return the action for each symbol in `state`: the state to shift to, or `~index` of the rule to reduce by."""
    words = msgspec.json.decode(get_parse_table().actions[state], type=str).split()
    return dict(zip(words[::2], map(int, words[1::2]), strict=True))


def get_table_file_name() -> str:
    """Return a name that contains a checksum of the rules and of the code that builds the table."""
    code = Path(__file__).read_bytes() + (_PACKAGE_DIRECTORY / "keywords.py").read_bytes()
    return f"tables-{zlib.crc32(_join_rules().encode() + code):08x}.json"


def encode_parse_table() -> bytes:
    return msgspec.json.encode(get_parse_table())


def build_lark_parser() -> Lark:
    from lark import Lark

    # With `debug`, Lark logs each shift/reduce conflict instead of resolving it silently.
    return Lark(_join_rules(), parser="lalr", lexer="basic", maybe_placeholders=False, debug=True)


def _read_rule_files() -> dict[str, tuple[str, str]]:
    """Return the canonical rules and the alias rules of each .lark file, by file name in sorted order."""
    directory = os.path.join(_PACKAGE_DIRECTORY, "rules")
    sections = {}
    for file_name in sorted(os.listdir(directory)):
        if file_name.endswith(".lark") and not file_name.startswith("."):
            with open(os.path.join(directory, file_name), encoding="utf-8") as file:
                canonical, _, aliases = file.read().partition(_ALIASES_MARKER)
            sections[file_name] = (canonical, aliases)
    return sections


def _join_rules(include_aliases: bool = True) -> str:
    """Return the grammar. All aliases follow all canonical rules, so an alias can extend a rule of any file."""
    canonical, aliases = zip(*_read_rule_files().values(), strict=True)
    return "\n".join([*canonical, _ALIASES_MARKER, *aliases] if include_aliases else canonical)


def _get_source_text(terminal: TerminalDef) -> str:
    return f'"{terminal.pattern.value}"' if terminal.pattern.type == "str" else f"\n{terminal.name}"


def _convert_rule(rule: LarkRule) -> Rule:
    return Rule(
        origin=str(rule.origin.name),
        name=str(rule.alias or rule.origin.name),
        symbols=tuple(str(symbol.name) for symbol in rule.expansion),
        is_child=tuple(
            rule.options.keep_all_tokens or not getattr(symbol, "filter_out", False) for symbol in rule.expansion
        ),
        inlines_single_child=rule.options.expand1 and not rule.alias,
    )


def _needs_action(rule: LarkRule) -> bool:
    """A spliced `_rule` needs none. Nor does a rule that only passes on a keyword or the value of one other rule."""
    converted = _convert_rule(rule)
    if converted.name.startswith("_"):
        return False
    is_wrapper = converted.inlines_single_child or (rule.options.keep_all_tokens and not rule.alias)
    return not (is_wrapper and sum(converted.is_child) == 1)


def _build_parse_table() -> ParseTable:
    from lark import Lark
    from lark.parsers.lalr_analysis import Shift

    lark = build_lark_parser()
    lalr = lark.parse_interactive("").parser_state.parse_conf  # Not public API: pyproject.toml caps Lark's version.
    state_indexes = {state: index for index, state in enumerate(lalr.states)}
    rule_indexes = {rule: index for index, rule in enumerate(lark.rules)}
    action_rows = (
        " ".join(
            f"{symbol} {state_indexes[target] if action is Shift else ~rule_indexes[target]}"
            for symbol, (action, target) in row.items()
        )
        for row in lalr.states.values()
    )
    source = _join_rules()
    terminals = sorted(
        lark.terminals,
        key=lambda terminal: (-terminal.priority, source.find(_get_source_text(terminal)), terminal.name),
    )
    keywords = {str(terminal.name): terminal.pattern.value for terminal in terminals if terminal.pattern.type == "str"}
    canonical_grammar = Lark(_join_rules(include_aliases=False), lexer="basic")
    canonical_keywords = {terminal.pattern.value for terminal in canonical_grammar.terminals}
    formula_rules = "".join(rules for name, (rules, _) in _read_rule_files().items() if name.endswith("formulas.lark"))
    return ParseTable(
        start_state=state_indexes[lalr.start_state],
        end_state=state_indexes[lalr.end_state],
        actions=[msgspec.Raw(msgspec.json.encode(row)) for row in action_rows],
        rules=[_convert_rule(rule) for rule in rule_indexes],
        keywords=keywords,
        keyword_words={name: split_keyword_words(text) for name, text in keywords.items()},
        patterns={
            str(terminal.name): terminal.pattern.to_regexp() for terminal in terminals if terminal.name not in keywords
        },
        alias_terminals=frozenset(name for name, text in keywords.items() if text not in canonical_keywords),
        formula_keywords=frozenset(text for text in keywords.values() if f'"{text}"' in formula_rules),
        action_rules=frozenset(_convert_rule(rule).name for rule in rule_indexes if _needs_action(rule)),
    )

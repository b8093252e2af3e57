"""Compiles `rules/*.lark` and `vocabulary.toml`. Lark expands the rules to BNF, and the result is cached as JSON."""

import re
import zlib
from functools import cache
from itertools import product
from pathlib import Path

from msgspec import Struct

from ladle_grammar.table_cache import load_cached_table

START_SYMBOLS = ("sentence", "continuation")

_DIRECTORY = Path(__file__).parent


class RuleNode(Struct, array_like=True):
    """A node of the prefix tree of one nonterminal's alternatives."""

    terminals: dict[str, RuleNode] = {}
    nonterminals: dict[str, RuleNode] = {}
    reductions: list[tuple[str, int]] = []  # The action name and the cost of each alternative that ends here.


class Grammar(Struct, frozen=True):
    rules: dict[str, RuleNode]
    # By phrase, the terminal and the value of each keyword. Every proper prefix of a phrase is a key too.
    keywords: dict[str, list[tuple[str, str]]]
    word_lists: dict[str, frozenset[str]]


@cache
def get_grammar() -> Grammar:
    return load_cached_table(get_grammar_file_name(), Grammar, _build_grammar)


def get_grammar_file_name() -> str:
    """Return a name that contains a checksum of the rules, the vocabulary and this module."""
    paths = (*_list_rule_files(), _DIRECTORY / "vocabulary.toml", Path(__file__))
    return f"english-{zlib.crc32(b''.join(path.read_bytes() for path in paths)):08x}.json"


def _list_rule_files() -> list[Path]:
    """Return the rule files, starting with the one that defines the rules that the others extend."""
    return sorted((_DIRECTORY / "rules").glob("*.lark"), key=lambda path: (path.stem != "basics", path.name))


def _build_grammar() -> Grammar:
    import tomllib

    from lark.load_grammar import load_grammar

    vocabulary = tomllib.loads((_DIRECTORY / "vocabulary.toml").read_text("utf-8"))
    word_lists = {name: frozenset(text.split()) for name, text in vocabulary.pop("word_lists").items()}
    inline_terminals: dict[str, str] = {}
    # Lark would name the terminal of "column" COLUMN, which is the name of another terminal.
    source = re.sub(
        r'//.*|"([^"]+)"',
        lambda match: inline_terminals.setdefault(match[1], f"_K{len(inline_terminals)}") if match[1] else "",
        "\n".join(path.read_text("utf-8") for path in _list_rule_files()),
    )
    declarations = " ".join(sorted(set(re.findall(r"\b_?[A-Z][A-Z0-9_]*\b", source))))
    lark_grammar, _ = load_grammar(f"{source}\n%declare {declarations}\n", "english", [], False)  # type: ignore[no-untyped-call]
    rules: dict[str, RuleNode] = {}
    for rule in lark_grammar.compile(list(START_SYMBOLS), set())[1]:
        node = rules.setdefault(str(rule.origin.name), RuleNode())
        for symbol in rule.expansion:
            node = (node.terminals if symbol.is_term else node.nonterminals).setdefault(str(symbol.name), RuleNode())
        node.reductions.append((str(rule.alias or ""), rule.options.priority or 0))
    vocabulary |= {terminal: patterns for patterns, terminal in inline_terminals.items()}
    return Grammar(rules, _index_keywords(vocabulary), word_lists)


def _index_keywords(vocabulary: dict[str, str | dict[str, str]]) -> dict[str, list[tuple[str, str]]]:
    keywords: dict[str, list[tuple[str, str]]] = {}
    for terminal, entry in vocabulary.items():
        for value, patterns in ({"": entry} if isinstance(entry, str) else entry).items():
            for words in _expand_patterns(patterns):
                for length in range(1, len(words)):
                    keywords.setdefault(" ".join(words[:length]), [])
                keywords.setdefault(" ".join(words), []).append((terminal, value))
    return keywords


def _expand_patterns(patterns: str) -> list[tuple[str, ...]]:
    """Return the phrases of `patterns`: see the head of `vocabulary.toml`."""
    phrases: list[tuple[str, ...]] = []
    for pattern in re.split(r",\s+", patterns.strip()):
        choices = [
            (re.split(r"(?<=\S)/(?=\S)", word.removesuffix("?")) + [""] * word.endswith("?"))
            for word in pattern.split()
        ]
        phrases += (tuple(filter(None, words)) for words in product(*choices))
    return [phrase for phrase in dict.fromkeys(phrases) if phrase]

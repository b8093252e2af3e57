"""Builds the token lattice of a sentence: every terminal that each run of words can be.

Tokens overlap, and the parser chooses among them. A token's cost ranks its readings: a name wins over a keyword, and
both win over an unquoted value. The terminals that are not keywords are listed in `rules/basics.lark`.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ladle_grammar.english.context import Context, Phrase
from ladle_grammar.english.grammar import get_grammar
from ladle_grammar.english.literals import find_literals, is_format_code
from ladle_grammar.english.name_index import get_name_index
from ladle_grammar.english.words import Word, list_singulars, list_verb_stems, unquote_word

PARTIAL_NAME_COST = 100  # A reading that has a partial name costs at least this.
_MAX_DISCOUNT = 10  # The most that rules of negative priority subtract from a reading.
_INFLECTION_COST = 1
_SHADOWED_KEYWORD_COST = 2
_VALUE_COST = 3
_FREE_TEXT_COST = 6
_MAX_FREE_WORDS = 5


class Token(NamedTuple):
    end: int  # The index of the word after the token.
    values: tuple[object, ...]  # Empty for a terminal whose name starts with `_`.
    cost: int


class Lattice:
    """The tokens of `context.words`.

    Attributes:
        tokens: By start index and terminal. The tokens after a filler word also start at that word.
        final_indexes: The indexes after which only filler remains.
        known_indexes: The words that are part of a keyword, a name or a literal.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._words = words = context.words
        self._word_lists = get_grammar().word_lists
        self._name_indexes: set[int] = set()  # The words that are part of a column's full name.
        self.tokens: list[dict[str, list[Token]]] = [{} for _ in range(len(words) + 1)]
        self.final_indexes = {len(words)}
        self.known_indexes: set[int] = set()
        self._aside_indexes = _find_aside_parentheses(words)
        self._add_names()
        for start in range(len(words)):
            self._add_keywords(start)
            self._add_literals(start)
        self._add_partial_names()
        self._add_free_text()
        self._add_singular_nouns()
        for index in reversed(range(len(words))):
            if self._is_filler(index):
                self._skip_filler(index)

    def _add_tokens(self, terminal: str, start: int, end: int, values: Iterable[object], cost: int = 0) -> None:
        for value in values:
            token = Token(end, () if terminal.startswith("_") else (value,), cost)
            self.tokens[start].setdefault(terminal, []).append(token)
            if terminal not in ("PHRASE", "FREE_TEXT", "NEW_NAME"):
                self.known_indexes.update(range(start, end))

    def _is_filler(self, index: int) -> bool:
        word = self._words[index]
        if word.text == "-":
            neighbours = self._words[max(index - 1, 0) : index + 2]
            return (
                len(neighbours) == 3
                and all(neighbour.category == "word" for neighbour in neighbours[::2])
                and (neighbours[0].end + 1 == neighbours[2].start)
            )
        if word.key not in ("the", ":") and [part.category for part in self._words[index + 1 : index + 2]] == ["path"]:
            return False  # It may be the first word of the file's name.
        earlier_keys = [earlier.key for earlier in self._words[:index]]
        if word.key in ("only", "just") and "not" in earlier_keys[-2:]:
            return False
        if word.text in "()" and index in self._aside_indexes:
            return True
        if word.key == "," and earlier_keys.count("(") > earlier_keys.count(")"):
            return False
        is_name = index in self._name_indexes and word.key != "a"
        return word.key in self._word_lists["filler"] and not is_name and (word.text != "A" or index == 0)

    def _skip_filler(self, index: int) -> None:
        self.known_indexes.add(index)
        if index + 1 in self.final_indexes:
            self.final_indexes.add(index)
        for terminal, tokens in self.tokens[index + 1].items():
            if terminal not in ("_NAME_SUFFIX", "_DATE_SUFFIX"):
                self.tokens[index].setdefault(terminal, []).extend(tokens)

    def _add_keywords(self, start: int) -> None:
        keywords, prefixes = get_grammar().keywords, [""]
        for index in range(start, len(self._words)):
            keys = [self._words[index].key]
            if index and self._words[index - 1].key in self._word_lists["inflecting_words"]:
                keys += list_verb_stems(keys[0])
            phrases = [f"{prefix} {key}".lstrip() for prefix in prefixes for key in keys]
            phrases = [phrase for phrase in phrases if phrase in keywords]
            cost = 0 if self._name_indexes.isdisjoint(range(start, index + 1)) else _SHADOWED_KEYWORD_COST
            for phrase in phrases:
                for terminal, value in keywords[phrase]:
                    if terminal == "IMPLIED_COLUMN" and not self._words[index].text.islower():
                        continue  # `Cost` is the name of a column that does not exist, and not the verb.
                    self._add_tokens(terminal, start, index + 1, [value], cost)
            prefixes = phrases + prefixes if index > start and self._is_filler(index) else phrases
            if not prefixes:
                return

    def _add_literals(self, start: int) -> None:
        word, end = self._words[start], start + 1
        for terminal, literal_end, value in find_literals(self._words, start):
            self._add_tokens(
                terminal, start, literal_end, [value], _SHADOWED_KEYWORD_COST * (start in self._name_indexes)
            )
        if word.category == "quoted":
            self._add_tokens("QUOTED", start, end, [unquote_word(word)])
        if word.category in ("quoted", "bracketed") and len(word.text) > 2 and not is_format_code(unquote_word(word)):
            self._add_tokens("NEW_NAME", start, end, [unquote_word(word)])
        if word.category == "path" or (word.category == "quoted" and "." in word.text):
            path = word.text if word.category == "path" else unquote_word(word)
            self._add_tokens("RECIPE_PATH" if path.endswith(".recipe") else "PATH", start, end, [path])
        if word.category == "symbol" and word.text not in "\"'":
            self._add_tokens("SYMBOL", start, end, [word.text], _VALUE_COST)
        if word.category == "word" and end < len(self._words) and self._words[end][:4:3] == ("(", word.end):
            self._add_tokens("FUNCTION", start, end + 1, [word.key], _VALUE_COST)

    def _iter_name_spans(self) -> Iterator[tuple[int, int, str]]:
        for (start, end), text in self._context.spans.items():
            yield start, end, text
        for index, word in enumerate(self._words):
            if word.category in ("quoted", "bracketed"):
                yield index, index + 1, unquote_word(word)

    def _add_names(self) -> None:
        context, scope = self._context, self._context.scope
        columns = get_name_index(tuple(context.columns))
        datasets, variables = get_name_index(tuple(scope.dataset_names)), get_name_index(tuple(scope.variable_names))
        other_columns = [get_name_index(tuple(scope.get_columns(name))) for name in context.mentioned_datasets]
        for start, end, text in self._iter_name_spans():
            if text == "a" and "a" not in context.columns:
                continue
            if text in ("name", "names") and self._words[start - 1].key == "column":
                continue  # `Every column name` is a header, even if a column is called Name.
            is_quoted = self._words[start].category == "quoted"
            cost = _VALUE_COST * is_quoted
            exact_columns = columns.find_exact(text)
            inflected_columns = [] if exact_columns or is_quoted else columns.find_inflected(text)
            dataset_names = datasets.find_exact(text)
            if not dataset_names and self._words[start - 1].key not in self._word_lists["name_links"] - {
                "per",
                "by",
                "with",
            }:
                dataset_names = datasets.find_inflected(text)  # But `Days on Loan` does not name the dataset `loans`.
                if exact_columns and not self._is_row_noun(start, end):
                    dataset_names = [name for name in dataset_names if name == context.dataset]
            self._add_tokens("COLUMN", start, end, exact_columns, cost)
            self._add_tokens("COLUMN", start, end, inflected_columns, _INFLECTION_COST)
            self._add_tokens("DATASET", start, end, dataset_names, _SHADOWED_KEYWORD_COST * bool(exact_columns))
            self._add_tokens("VARIABLE", start, end, [] if is_quoted else variables.find_exact(text))
            for index in (columns, *other_columns):
                names = index.find_exact(text)
                self._add_tokens(
                    "ANY_COLUMN", start, end, names or index.find_inflected(text), 0 if names else _INFLECTION_COST
                )
            if exact_columns and not is_quoted:
                self._name_indexes.update(range(start, end))
            if any((context.dataset or "").startswith(f"{name}_") for name in dataset_names):
                self._add_tokens("_ROWS", start, end, [""])  # `orders` may also mean the rows of `orders_Join`.
            else:
                entities = [name for name in exact_columns + inflected_columns if context.columns[name] == "text"]
                self._add_tokens(
                    "ENTITY",
                    start,
                    end,
                    entities or columns.find_entities(text)[:1],
                    _VALUE_COST * (2 if dataset_names else 1),
                )

    def _is_row_noun(self, start: int, end: int) -> bool:
        """Return whether the neighbours of a column's name make it a dataset's singular, as in `each agent`."""
        previous_keys = [word.key for word in self._words[:start][-1:]]
        next_keys = [word.key for word in self._words[end : end + 1]]
        return not self._word_lists["row_markers"].isdisjoint([*previous_keys, *next_keys])

    def _add_partial_names(self) -> None:
        """Add the columns that a run of words names in part, or as a verb."""
        context, word_lists = self._context, self._word_lists
        columns = get_name_index(tuple(context.columns))
        for (start, end), text in context.spans.items():
            if end == start + 1 and start in self._name_indexes and not columns.find_exact(text):
                self._add_tokens("COLUMN_VERB", start, end, columns.find_by_verb(text), _VALUE_COST)  # `opened on`
            edge_keys = {self._words[start].key, self._words[end - 1].key}
            if (
                not self._name_indexes.isdisjoint(range(start, end))
                or edge_keys & (word_lists["connectors"] | word_lists["filler"] | word_lists["name_links"])
                or not text[0].isalpha()
            ):
                continue
            follows_group_word = start > 0 and self._words[start - 1].key in word_lists["group_words"]
            if follows_group_word or "DATASET" not in self.tokens[start]:
                names = columns.find_entities(text) or columns.find_partial(text)
                self._add_tokens("COLUMN", start, end, names, PARTIAL_NAME_COST + _MAX_DISCOUNT)
            if end == start + 1 and "DATASET" not in self.tokens[start]:
                self._add_tokens("NEGATED_COLUMN", start, end, columns.find_negated(text))
                self._add_tokens("COLUMN_VERB", start, end, columns.find_by_verb(text), _VALUE_COST)

    def _add_singular_nouns(self) -> None:
        """Copy the singular nouns: `the latest order` is one row, but `the latest orders` needs a number."""
        for tokens in self.tokens:
            for terminal in ("_ROWS", "DATASET", "ENTITY"):
                keys = [(token, self._words[token.end - 1].key) for token in tokens.get(terminal, ())]
                if singular := [
                    token for token, key in keys if not list_singulars(key) and key not in ("data", "staff", "them")
                ]:
                    tokens[f"{terminal}_SINGULAR"] = singular

    def _add_free_text(self) -> None:
        for (start, end), text in self._context.spans.items():
            self._add_tokens("PHRASE", start, end, [Phrase(text)], _VALUE_COST)
            words = self._words[start:end]
            if not self._is_free_text(start, words):
                continue
            keys = {word.key for word in words}
            # A keyword or a name inside free text costs more, so that a reading that gives it its meaning wins.
            cost = _FREE_TEXT_COST + sum(index in self.known_indexes for index in range(start, end))
            is_valid_start = words[0].key not in self._word_lists["invalid_name_starts"] or (start and text.istitle())
            is_valid_end = words[-1].text not in ("column", "field")
            if text[0].isalnum() and is_valid_start and is_valid_end and not self._has_target_clause(start, end):
                self._add_label("NEW_NAME", start, end, str, cost)
            is_reserved = keys & self._word_lists["reserved"] and not (len(words) == 1 and text.istitle())
            has_name = not self._name_indexes.isdisjoint(range(start, end))
            if not (is_reserved or has_name or text.casefold() in self._word_lists["never_text"]):
                self._add_label("FREE_TEXT", start, end, Phrase, cost)

    def _add_label(self, terminal: str, start: int, end: int, convert: Callable[[str], object], cost: int) -> None:
        """Add a new name or value. A following `only` may be filler or its last word, so both are readings."""
        has_only = [word.text for word in self._words[end : end + 1]] == ["only"]
        for label_end in range(end, end + 1 + has_only):
            self._add_tokens(terminal, start, label_end, [convert(self._context.spans[start, label_end])], cost)

    def _is_capitalized_filler(self, index: int) -> bool:
        """Return whether a filler word is capitalized inside a clause, as in `Buy Now`, and so is part of a label."""
        if not 0 < index < len(self._words):
            return False
        previous, word = self._words[index - 1 : index + 1]
        is_inner = previous.text not in ".,;!" and previous.end + 1 == word.start
        is_label_word = word.text.istitle() and word.key not in self._word_lists["courtesies"]
        return is_inner and is_label_word and self._is_filler(index)

    def _has_target_clause(self, start: int, end: int) -> bool:
        """Return whether a span has `into`, or opens with a column, a lower-case word and a link: `Q4 going to X`."""
        texts = [word.text for word in self._words[start:end]]
        if not self._word_lists["target_links"].isdisjoint(texts):
            return True
        for index in range(1, len(texts) - 1):
            is_plain = texts[index].islower() and start + index not in self._name_indexes
            has_link = not self._word_lists["name_links"].isdisjoint(texts[index + 1 :])
            if is_plain and has_link and self._name_indexes.issuperset(range(start, start + index)):
                return True
        return False

    def _is_free_text(self, start: int, words: list[Word]) -> bool:
        """Return whether `words` can be a new name or value: no clause may hide in them."""
        if len(words) > _MAX_FREE_WORDS or words[0].category == "symbol":
            return False
        end = start + len(words)
        if any(self._is_filler(index) and not self._is_capitalized_filler(index) for index in (start, end - 1)):
            return False
        if self._is_capitalized_filler(start - 1) or self._is_capitalized_filler(end):
            return False
        if any(word.text in self._word_lists["vague_words"] for word in words):
            return False
        if words[0].text.islower() and any(word.text.istitle() for word in words):
            return False  # In `spelled Check`, the first word is not part of the value.
        for offset, word in enumerate(words):
            is_inner = 0 < offset < len(words) - 1
            is_capitalized = word.text.istitle() and start + offset > 0
            if word.category == "symbol":
                is_joined = is_inner and words[offset - 1].end + 1 == words[offset + 1].start and word.text in "-/.'"
                if not (is_joined or word.text == "%"):
                    return False
            elif word.key in self._word_lists["connectors"] and not is_capitalized:
                return False
            elif word.key in self._word_lists["name_links"] and not is_capitalized:
                is_between_capitals = is_inner and words[0].text[0].isupper() and words[offset + 1].text[0].isupper()
                names_table = "DATASET" in self.tokens[start + offset + 1]
                if names_table or not (is_between_capitals or (is_inner and word.key in ("of", "per"))):
                    return False
        return True


def _find_aside_parentheses(words: list[Word]) -> set[int]:
    """Return the indexes of the parentheses around a closing phrase, as in `by Fee (ignoring case)`.

    Those of a formula or a list enclose a symbol, `and` or `or`, or follow a symbol or a function's name.
    """
    start = max((index for index, word in enumerate(words) if word.text == "("), default=0)
    if not start or words[-1].text != ")" or words[start - 1].end == words[start].start:
        return set()
    is_plain = all(
        word.category != "symbol" and word.key not in get_grammar().word_lists["operators"]
        for word in (words[start - 1], *words[start + 1 : -1])
    )
    return {start, len(words) - 1} if is_plain else set()

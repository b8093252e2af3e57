"""Splits a sentence into words, and derives the inflections and comparison keys of words."""

import re
import unicodedata
from typing import NamedTuple

_WORD = re.compile(
    r"""(?P<comment>(?<!\S)\#.*)
    |(?P<quoted>"(?:[^"]|"")*+"|(?<!\w)'(?:[^']|'')*+'|[“„][^“”]*+[“”]|‘[^’]*+’|`[^`]*+`)
    |(?P<bracketed>\[(?:[^\]\n]|\]\])++\])
    |(?P<path>(?<!\S)[^\s,"]+\.(?i:csv|tsv|txt|xlsx|xlsm|xls|ods|parquet|jsonl?|ndjson|zip|png|svg|html|recipe)(?:\.gz)?(?!\w))
    |(?P<moment>[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}(?::[0-9]{2})?
        |[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?(?:[aApP][mM]\b)?)
    |(?P<date>[0-9]{1,4}(?P<mark>[-/.])[0-9]{1,2}(?P=mark)[0-9]{1,4}(?!\w)|[12][0-9]{3}-[01][0-9](?!\w))
    |(?P<number>[$€£¥]?(?:[1-9][0-9]{0,2}(?:,[0-9]{3}(?![0-9]))+|[0-9]+|(?<!\w)(?=\.[0-9]))(?:\.[0-9]+)?+[%€]?+(?!\w))
    |(?P<word>n['’]t\b|(?<=\w)['’](?:s|d|m|re|ll|ve)?(?!\w)|\w+?(?=n['’]t\b)|[$€£¥]?[0-9]+\.[0-9]+\w+|[$€£¥]?\w+)
    |(?P<symbol><=|>=|<>|!=|==|->|\|\||\S)""",
    re.VERBOSE,
)
# It ends a clause, as in `How many orders? Thanks`. Between spaces it may be a mistyped operator, and is a word.
_INNER_QUESTION_MARK = re.compile(r"(?<=\S)\?\s+[^\W\d]")
_CONTRACTIONS = {"n't": "not", "'d": "would", "'m": "am", "'re": "are", "'ve": "have", "→": "->", "'": "'s"}
_CONTRACTIONS |= {"cannot": "can not", "dont": "do not", "doesnt": "does not", "isnt": "is not", "arent": "are not"}
_SINGULAR_BY_PLURAL = {
    "people": "person",
    "children": "child",
    "men": "man",
    "feet": "foot",
    "teeth": "tooth",
    "mice": "mouse",
    "geese": "goose",
    "knives": "knife",
    "indices": "index",
    "criteria": "criterion",
    "analyses": "analysis",
    "diagnoses": "diagnosis",
}
_IRREGULAR_PLURAL = re.compile(rf"(?<!speci)(?:{'|'.join(_SINGULAR_BY_PLURAL)})$")


class Word(NamedTuple):
    text: str
    key: str  # The form that keywords are compared with.
    category: str  # The name of the group of `_WORD` that matched.
    start: int
    end: int


def split_words(sentence: str) -> list[Word]:
    """Return the words of `sentence`, without comments and closing punctuation."""
    words = []
    for match in _WORD.finditer(sentence):
        if match.lastgroup != "comment" and not _INNER_QUESTION_MARK.match(sentence, match.start()):
            key = match[0].casefold().replace("’", "'")
            words.append(Word(match[0], _CONTRACTIONS.get(key, key), match.lastgroup or "", *match.span()))
    while words and words[-1].text in (".", "?", "!", ";"):
        words.pop()
    return words


def find_comments(sentence: str) -> list[str]:
    return [match[0] for match in _WORD.finditer(sentence) if match.lastgroup == "comment"]


def unquote_word(word: Word) -> str:
    """Return the content of a quoted or bracketed `word`."""
    closing_mark = word.text[-1]
    return word.text[1:-1].replace(closing_mark * 2, closing_mark)


def make_name_key(name: str) -> str:
    """Return a key that is equal for `Unit Price`, `unit_price`, `unit-price` and `UnitPrice`."""
    return re.sub(r"(?<=\w)-(?=\w)|[\s_]", "", unicodedata.normalize("NFC", name).casefold())


def split_name(name: str) -> list[str]:
    """Return the lower-case words of `name`, which may be in snake case or camel case."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def list_singulars(word: str) -> list[str]:
    """Return the possible singular forms of `word`, if it looks like a plural."""
    if irregular := _IRREGULAR_PLURAL.search(word):
        return [word[: irregular.start()] + _SINGULAR_BY_PLURAL[irregular[0]]]
    endings = ((r"(?<=..)ies$", "y"), (r"(?<=.[sxzho])es$", ""), (r"(?<=.[^s])s$", ""), (r"(?<=[la])ves$", "f"))
    return [re.sub(old, new, word) for old, new in endings if re.search(old, word)] if word.endswith("s") else []


def list_verb_stems(word: str) -> list[str]:
    """Return the possible stems of `word` as an inflected verb: `hired` gives `hire`, and `shipped` gives `ship`."""
    stem = re.sub(r"(?<=\w{2})(ed|en|ing|s)$", "", word)
    return (
        []
        if stem == word
        else [
            stem,
            stem + "e",
            stem + "ing",
            stem + "ment",
            stem + "al",
            stem + "er",
            stem + "or",
            stem + "ion",
            stem + "ation",
            stem + "y",
            stem[:-1],
            stem[:-1] + "y",
        ]
    )

"""What can be known of a plain-English statement before any data is loaded."""

from collections.abc import Collection, Mapping, Sequence

from ladle_grammar.ast import ApplyRecipe, Load
from ladle_grammar.english.grammar import get_grammar
from ladle_grammar.english.readings import MAX_LINE_LENGTH, find_readings
from ladle_grammar.english.scope import Kind
from ladle_grammar.english.words import split_words, unquote_word

_SAVING_TERMINALS = ("_SAVE", "_PASTE", "_OVERWRITE")


class _EmptyScope:
    current_dataset = None
    dataset_names = variable_names = ()

    def get_columns(self, dataset: str) -> Mapping[str, Kind]:
        return {}

    def find_values(self, dataset: str, column: str, candidates: Collection[str]) -> Sequence[str]:
        return ()

    def find_substrings(self, dataset: str, column: str, text: str) -> Sequence[str]:
        return ()

    def is_unique(self, dataset: str, column: str) -> bool:
        return False


def find_file_sentence(text: str) -> Load | ApplyRecipe | None:
    """Return the `Load` or `Apply the recipe` that `text` means, if that is its only reading."""
    if "." not in text:  # It has no file name.
        return None
    match find_readings(text, _EmptyScope()).readings:
        case [([Load() | ApplyRecipe() as sentence], [])]:
            return sentence
    return None


def list_word_texts(text: str) -> tuple[str, ...]:
    words = split_words(text[:MAX_LINE_LENGTH])
    return tuple(unquote_word(word) if word.category == "bracketed" else word.text for word in words)


def list_output_paths(text: str) -> tuple[str, ...]:
    """Return the file names in `text` that follow a verb of saving."""
    paths, has_verb = [], False
    for word in split_words(text[:MAX_LINE_LENGTH]):
        has_verb |= any(terminal in _SAVING_TERMINALS for terminal, _ in get_grammar().keywords.get(word.key, ()))
        if has_verb and word.category in ("path", "quoted") and "." in word.text:
            paths.append(word.text if word.category == "path" else unquote_word(word))
    return tuple(paths)

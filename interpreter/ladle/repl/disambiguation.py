"""Asks the user to choose between the interpretations of an ambiguous step."""

from ladle.authoring.wizard_choices import Choice, Option
from ladle.errors import AmbiguousSentenceError, LadleError
from ladle.formatting import escape_control_characters
from ladle.repl.frontend import BackRequested, Page, PromptFrontend
from ladle_grammar.parser.error_recovery import insert_clause


def resolve_ambiguity(sentence: str, error: LadleError, frontend: PromptFrontend) -> str:
    """Return `sentence` with the clause that the user selects from `error.choices`, or the selected reading.

    Raise `error` if it offers neither.
    """
    sentence_by_clause = {clause: text for clause in error.choices if (text := insert_clause(sentence, clause))}
    lines = (error.cause, *error.hints)
    if isinstance(error, AmbiguousSentenceError):
        sentence_by_clause, lines = {text: text for text in error.sentences}, ("This can mean several things.",)
    if not sentence_by_clause:
        raise error
    frontend.show_error("\n  ".join(map(escape_control_characters, lines)))
    # There is no default, so that a buffered Enter key cannot make the selection.
    choice = Choice([Option(clause) for clause in sentence_by_clause], default_indexes=())
    try:
        (selected_index,) = frontend.ask_choice(Page("Which is it?"), choice)
    except BackRequested:
        raise KeyboardInterrupt from None
    return list(sentence_by_clause.values())[selected_index]

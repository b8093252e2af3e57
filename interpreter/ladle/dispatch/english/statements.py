"""Resolves a statement that is not canonical to its only reading, or explains why it has none or several."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ladle.dispatch.english.resolver import Resolver, build_request, list_recorded_steps
from ladle.dispatch.handlers import CommandContext
from ladle.errors import AmbiguousSentenceError, ErrorCode, LadleError
from ladle.formatting import format_list
from ladle.redaction import redact_passwords
from ladle.runtime.session import Session
from ladle.runtime.state import RunState
from ladle.runtime.step_request import SourceStatement
from ladle.runtime.transaction import RunTransaction
from ladle_grammar import ast
from ladle_grammar.english.grammar import get_grammar
from ladle_grammar.english.lines import WrappedText, unwrap_step
from ladle_grammar.english.lookahead import find_file_sentence
from ladle_grammar.english.readings import Reading
from ladle_grammar.english.words import split_words
from ladle_grammar.errors import UNKNOWN_VERB_CAUSE, FallbackHint
from ladle_grammar.formatter.expressions import SourceFormatter
from ladle_grammar.formatter.statements import format_step

_MAX_LISTED_READINGS = 12
_MAX_LISTED_WORDS = 8


def resolve_statement(
    session: Session,
    statement: SourceStatement,
    directory: Path,
    transaction: RunTransaction | None,
    canonical_error: LadleError,
) -> Reading:
    """Return the only reading of `statement`. If it has none, raise `canonical_error` with what is known added."""
    wrapped = unwrap_step(statement.text)
    if wrapped.step_number is not None and _is_recipe_application(wrapped.text):
        raise LadleError(
            "An edit takes exactly one step, and `Apply the recipe` stands for all the steps of its file.",
            "Insert those steps one by one, or edit the recipe and run it again.",
            code=ErrorCode.UNSUPPORTED,
        )
    resolver = Resolver(session, statement, directory, transaction)
    with statement.locate_errors(), _rewind_state(session, wrapped.step_number):
        candidates = resolver.resolve_line(wrapped.text)
        readings = [reading for candidate in candidates if (reading := _wrap_reading(candidate, wrapped))]
        if len(readings) > 1:
            raise AmbiguousSentenceError([format_reading(reading) for reading in readings[:_MAX_LISTED_READINGS]])
        # A recipe's canonical sentence must not turn to another column when its own is renamed in a new file.
        is_renamed_column = resolver.has_partial_name and transaction and canonical_error.code is not ErrorCode.SYNTAX
        if readings and not is_renamed_column:
            return readings[0]
        if candidates and not readings:
            steps = map(format_step, list_recorded_steps(candidates[0]))
            raise LadleError("An edit takes exactly one step. This line has:", *steps, code=ErrorCode.UNSUPPORTED)
    if canonical_error.code is not ErrorCode.SYNTAX or session.state.current is None:
        raise canonical_error
    if resolver.step_error and not resolver.unknown_words:
        raise resolver.step_error
    if _is_at_known_first_word(canonical_error, statement.text):
        canonical_error.cause = "This sentence has no reading as a whole."
    canonical_error.hints = (*_describe_unknown_words(resolver.unknown_words), *canonical_error.hints)
    raise canonical_error


def execute_reading(reading: Reading, context: CommandContext) -> None:
    """Show the canonical form of `reading`, and execute it. Its steps are recorded together."""
    if text := format_reading(reading):
        context.output.write_status(f"Read as: {redact_passwords(text)}")
    origin = context.transaction.options.origin if context.transaction else None
    requests = [
        build_request(step, context.statement, context.directory, origin) for step in list_recorded_steps(reading)
    ]
    recorded_count = len(requests) - len(reading.previewed_steps)
    if recorded_count:
        context.execute_steps(requests[:recorded_count], context.transaction)
    if recorded_count == len(reading.sentences) and not reading.previewed_steps:
        return
    from ladle.dispatch.inspect_commands import inspect_data  # A plain step does not need the renderers.
    from ladle.dispatch.session_commands import execute_command, preview_steps

    for sentence in reading.sentences[recorded_count:]:
        if isinstance(sentence, ast.Step) or sentence.effect is ast.Effect.INSPECTS:
            inspect_data(sentence, context.session, context.output)
        else:
            execute_command(sentence, context)
    if reading.previewed_steps:
        preview_steps(requests[recorded_count:], context)


def format_reading(reading: Reading) -> str:
    """Return `reading` as one line to paste."""
    parts = [_format_sentence(sentence) for sentence in reading.sentences]
    if reading.previewed_steps:
        parts.append("Preview " + "; ".join(map(format_step, reading.previewed_steps)))
    return "; ".join(filter(None, parts))


def _format_sentence(sentence: object) -> str:
    """Return the canonical text of a step, an edit or an explanation. Other commands have none."""
    match sentence:
        case ast.Step():
            return format_step(sentence)
        case ast.ChangeStep(number, step):
            return f"Change step {number} to {format_step(step)}"
        case ast.InsertStep(number, step):
            return f"Insert before step {number} {format_step(step)}"
        case ast.Explain() | ast.SaveExplanation() | ast.Trace():
            return sentence.format_sentence(SourceFormatter())
    return ""


def _wrap_reading(reading: Reading, wrapped: WrappedText) -> Reading | None:
    steps = list_recorded_steps(reading)
    if wrapped.step_number is not None:
        edit_type = ast.InsertStep if wrapped.is_insertion else ast.ChangeStep
        return Reading((edit_type(wrapped.step_number, steps[0]),)) if len(steps) == 1 else None
    return Reading(previewed_steps=tuple(steps)) if wrapped.is_preview and steps else reading


@contextmanager
def _rewind_state(session: Session, step_number: int | None) -> Iterator[None]:
    """Put in scope, for the block, what the run had before step `step_number`."""
    state = session.state
    if step_number is not None:
        session.state = RunState(state.number, state.records[: max(step_number - 1, 0)])
    try:
        yield
    finally:
        session.state = state


def _is_recipe_application(text: str) -> bool:
    return isinstance(find_file_sentence(text), ast.ApplyRecipe)


def _is_at_known_first_word(error: LadleError, text: str) -> bool:
    """Return whether `error` rejects the first word of `text`, although plain English has that word."""
    words = split_words(text)
    is_at_start = error.cause.startswith(UNKNOWN_VERB_CAUSE)
    return is_at_start and bool(words) and words[0].key in get_grammar().keywords


def _describe_unknown_words(words: list[str]) -> list[str]:
    if not words:
        return []
    word_list = format_list([f"`{word[:60]}`" for word in dict.fromkeys(words)], "or", max_items=_MAX_LISTED_WORDS)
    return [FallbackHint(f"No column, dataset, value or keyword matches {word_list}. A new value needs quotes.")]

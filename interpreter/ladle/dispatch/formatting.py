"""`ladle format`: rewrites a recipe in canonical form."""

import re
from collections.abc import Mapping

from ladle.dispatch.deferred import parse_or_defer
from ladle.dispatch.dispatcher import Dispatcher
from ladle.dispatch.english.statements import format_reading
from ladle.dispatch.recipes import get_recipe_origin, list_planned_steps, plan_recipe
from ladle.dispatch.statements import RecipeParser, split_recipe
from ladle.runtime.options import RunOptions
from ladle.runtime.recipes import Recipe
from ladle.runtime.step_request import SourceStatement
from ladle.runtime.transaction import NewRun, begin_transaction
from ladle_grammar.ast import Formula, Preview, Step
from ladle_grammar.english.readings import Reading
from ladle_grammar.english.words import find_comments
from ladle_grammar.formatter.statements import format_step
from ladle_grammar.parser import Sentence


def format_recipe(
    dispatcher: Dispatcher, recipe: Recipe, inputs: Mapping[str, str], variables: Mapping[str, Formula]
) -> str:
    """Return the text of `recipe` with each step in canonical form. It runs the recipe, and rolls everything back."""
    statements = RecipeParser(dispatcher.session.hashes).parse_recipe(recipe)
    actions = list(plan_recipe(recipe, statements, dispatcher.session, inputs, variables))
    options = RunOptions(
        planned_steps=list_planned_steps(actions), origin=get_recipe_origin(recipe, dispatcher.session), dry_run=True
    )
    with begin_transaction(dispatcher.session, NewRun("format"), options) as transaction:
        readings = {action.statement: dispatcher.execute_action(action, transaction) for action in actions}
    lines = re.split(r"\r\n?|\n", recipe.text.removeprefix("\ufeff"))
    for statement in reversed(split_recipe(recipe)):
        canonical_lines = _format_lines(readings.get(statement) or _to_reading(parse_or_defer(statement)))
        if canonical_lines and statement in readings and statement.line:
            start = statement.line - 1
            lines[start : start + statement.text.count("\n") + 1] = _attach_comments(canonical_lines, statement)
    return ("\r\n" if "\r\n" in recipe.text else "\n").join(lines)


def _to_reading(sentence: Sentence) -> Reading:
    return Reading(previewed_steps=(sentence.step,)) if isinstance(sentence, Preview) else Reading((sentence,))


def _format_lines(reading: Reading) -> list[str]:
    """Return a line for each step of `reading`, or no lines if it has a command or a block, which stay as typed."""
    lines = [format_step(sentence) for sentence in reading.sentences if isinstance(sentence, Step)]
    if len(lines) < len(reading.sentences) or any("\n" in line for line in lines):
        return []
    return [*lines, format_reading(reading._replace(sentences=()))] if reading.previewed_steps else lines


def _attach_comments(lines: list[str], statement: SourceStatement) -> list[str]:
    """Return `lines` with the indentation and the comments of `statement`. A one-line statement's comment trails."""
    text, comments = statement.text, find_comments(statement.text)
    indent = text.removesuffix(text.lstrip())
    if comments and "\n" not in text:
        code = text.removesuffix(comments[0])
        lines, comments = [*lines[:-1], lines[-1] + text[len(code.rstrip()) :]], []
    return [indent + line for line in (*comments, *lines)]

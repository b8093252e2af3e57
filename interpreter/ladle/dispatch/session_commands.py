"""Handlers of the commands that edit, preview or export a run.

To add such a command, register a function with `@execute_command.register`. An omission fails at import.
A handler imports what only it needs, so that `ladle do Undo` starts quickly.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import singledispatch
from pathlib import Path

from ladle.dispatch.handlers import CommandContext, require_handlers
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count
from ladle.runtime import editing
from ladle.runtime.options import RunOptions
from ladle.runtime.paths import expand_path
from ladle.runtime.staged_outputs import format_path
from ladle.runtime.step_request import SourceStatement, StepRequest
from ladle.runtime.transaction import RunTransaction, begin_transaction
from ladle.storage.yaml_log import serialize_log
from ladle_grammar import ast

_LANGUAGES_BY_SUFFIX = {".sql": "SQL", ".py": "Python", ".ipynb": "a notebook", ".r": "R"}


@singledispatch
def execute_command(command: ast.Command, context: CommandContext) -> None:
    """Execute `command` with the handler that is registered for its type."""
    raise NotImplementedError(f"No handler is registered for {type(command).__name__}.")


# Editing


@execute_command.register
def _undo_step(command: ast.Undo, context: CommandContext) -> None:
    with _begin_edit(context):
        editing.undo_step(context.session)


@execute_command.register
def _redo_step(command: ast.Redo, context: CommandContext) -> None:
    with _begin_edit(context):
        editing.redo_step(context.session)


@execute_command.register
def _remove_step(command: ast.RemoveStep, context: CommandContext) -> None:
    with _begin_edit(context):
        editing.remove_step(context.session, command.number)


@execute_command.register
def _change_step(command: ast.ChangeStep, context: CommandContext) -> None:
    with _begin_edit(context):
        editing.change_step(context.session, command.number, _build_edit_request(command, context))


@execute_command.register
def _insert_step(command: ast.InsertStep, context: CommandContext) -> None:
    with _begin_edit(context):
        editing.insert_step(context.session, command.number, _build_edit_request(command, context))


def _begin_edit(context: CommandContext) -> AbstractContextManager[None]:
    """Reject an edit inside a recipe, and otherwise return the context manager that shows its progress."""
    if context.in_recipe:
        hint = "Change its text, or type this at the prompt."
        raise LadleError("A recipe cannot edit its own steps.", hint, code=ErrorCode.UNSUPPORTED)
    return context.output.show_progress(context.statement.text)


def _build_edit_request(command: ast.ChangeStep | ast.InsertStep, context: CommandContext) -> StepRequest:
    if not command.step.is_recorded:
        hint = "Add: and save it as chart.png"
        raise LadleError("A plot is a step only if it is saved.", hint, code=ErrorCode.INVALID_ARGUMENT)
    statement = SourceStatement(context.statement.text, f"step {command.number}")
    return StepRequest(command.step, statement, context.directory)


# Previews


@execute_command.register
def _preview_step(command: ast.Preview, context: CommandContext) -> None:
    from ladle.dispatch.inspect_commands import inspect_data

    if command.step.is_recorded:
        origin = context.transaction.options.origin if context.transaction else None
        preview_steps([StepRequest(command.step, context.statement, context.directory, origin)], context)
    else:
        context.previews.clear(context.in_recipe)
        inspect_data(command.step, context.session, context.output)


def preview_steps(requests: Sequence[StepRequest], context: CommandContext) -> None:
    """Show the result of `requests`, record nothing, and store them for `Apply`."""
    from ladle.dispatch.inspect_commands import inspect_data

    session, output, parent = context.session, context.output, context.transaction
    context.previews.clear(context.in_recipe)
    with begin_transaction(session, options=RunOptions(dry_run=True), parent=parent) as transaction:
        with output.show_progress(context.statement.text):
            records = [transaction.execute_step(request, quiet=True) for request in requests]
        headline, *notes = transaction.status_lines[-1 - len(records[-1].notes) :]
        if records[-1].output or records[-1].selected:
            inspect_data(ast.Show(), session, output)
        else:
            output.write_status(headline.replace("Saved ", "Would save ", 1))
        for note in notes:
            output.write_status(note)
    sentences = [record.unpinned_sentence or record.sentence for record in records]
    context.previews.record_preview(requests, sentences, context.in_recipe)
    output.write_status("This is a preview, and nothing is recorded. To make it a step, type Apply.")


@execute_command.register
def _apply_preview(command: ast.Apply, context: CommandContext) -> None:
    context.execute_steps(context.previews.get_pending_requests(context.in_recipe), context.transaction)


# Exports


@execute_command.register
def _save_recipe(command: ast.SaveRecipe, context: CommandContext) -> None:
    from ladle.runtime.export import export_recipe

    session, path = context.session, _resolve_export_path(command.path, context)
    _reject_code_suffix(path, "recipe", ".recipe")
    version = session.resolve_version(command.dataset) if command.dataset else None
    _write_export(path, export_recipe(session, path.parent, version), context)
    context.output.write_status(f"Saved the recipe as {format_path(path)}")


@execute_command.register
def _save_log(command: ast.SaveLog, context: CommandContext) -> None:
    from ladle.runtime.export import export_log

    session, path = context.session, _resolve_export_path(command.path, context)
    _reject_code_suffix(path, "log", ".yaml")
    if not session.state.records:
        raise LadleError("This run has no steps yet.", code=ErrorCode.INVALID_STATE)
    log = export_log(session, session.state.records, path.parent, complete=True)
    _write_export(path, serialize_log(log), context)
    context.output.write_status(f"Saved the log as {format_path(path)}")


@execute_command.register
def _save_explanation(command: ast.SaveExplanation, context: CommandContext) -> None:
    from ladle.io.saver import save_files
    from ladle.lineage.explain import CellLineage
    from ladle.lineage.text import AnswerRenderer

    session, output, path = context.session, context.output, _resolve_export_path(command.path, context)
    with output.show_progress("Looking"):
        lineage = CellLineage(session, command.explain)
        explanation, table = lineage.explain(), lineage.build_source_table()
    with _begin_export(context) as transaction:
        step, stage_file = ast.Save(command.path), transaction.outputs.stage_file
        notes = save_files(step, path.name, {"Source rows": table}, path.parent, session.engine, stage_file)
    output.write_text(AnswerRenderer(output.terminal_options).render_explanation(explanation))
    for line in (f"Saved {format_count(table.row_count, 'source row')} as {format_path(path)}", *notes):
        output.write_status(str(line))


def _reject_code_suffix(path: Path, noun: str, expected_suffix: str) -> None:
    if language := _LANGUAGES_BY_SUFFIX.get(path.suffix.lower()):
        raise LadleError(
            f"{path.name} would not hold {language}: Ladle does not translate a {noun} into code.",
            f"Type: Save the {noun} as {path.stem}{expected_suffix}",
            code=ErrorCode.INVALID_ARGUMENT,
        )


def _resolve_export_path(path: str, context: CommandContext) -> Path:
    if "{" in path:  # Interpolation starts the engine, so skip it for a path without placeholders.
        from ladle.compiler.literals import interpolate_variables

        session = context.session
        variables = {name: variable.to_constant() for name, variable in session.state.variables.items()}
        path = interpolate_variables(path, variables, session.engine)
    return expand_path(path, context.directory).resolve()


def _begin_export(context: CommandContext) -> AbstractContextManager[RunTransaction]:
    """Return the recipe's transaction or, outside a recipe, a new one."""
    return nullcontext(context.transaction) if context.transaction else begin_transaction(context.session)


def _write_export(path: Path, text: str, context: CommandContext) -> None:
    with _begin_export(context) as transaction:
        transaction.outputs.stage_file(path).write_text(text, "utf-8", newline="\n")


# Commands that the caller's loop implements


@execute_command.register
def _ignore_quit(command: ast.Quit, context: CommandContext) -> None:
    """Do nothing: the caller gets the AST from `Dispatcher.execute`, and ends its loop."""


@execute_command.register
def _reject_step_editor(command: ast.EditStep, context: CommandContext) -> None:
    hint = f"Here, type: Change step {command.number} to …"
    raise LadleError("`Edit step` works only at the prompt.", hint, code=ErrorCode.UNSUPPORTED)


@execute_command.register
def _reject_wizard(command: ast.StartWizard, context: CommandContext) -> None:
    from ladle_grammar.reference import find_similar_examples

    wizard_examples = find_similar_examples(f"{command.heading}:\n settings")
    sentence_examples = find_similar_examples(command.heading)
    raise LadleError(
        "A heading alone starts a wizard, which needs the prompt.",
        "Here, type for example:",
        *wizard_examples[:1],
        *sentence_examples[:1],
        code=ErrorCode.UNSUPPORTED,
    )


require_handlers(
    execute_command.registry, set(ast.Effect) - {ast.Effect.INSPECTS, ast.Effect.INCLUDES_RECIPE}, __name__
)

"""The executor registry, and the executors of the steps that do no file or database I/O.

A step that computes a table from other tables needs no executor of its own: the default one compiles it. Any other
kind of step registers a function with `@run_executor.register`, as `load_steps` and `save_steps` do.
"""

from functools import singledispatch

from msgspec.structs import replace

from ladle.compiler.literals import evaluate_constant
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_byte_size
from ladle.limits import MAX_CELL_BYTES
from ladle.plan.names import find_name, quote_identifier
from ladle.plan.value_formatting import format_as_text
from ladle.redaction import redact_passwords
from ladle.runtime.step_context import StepContext, StepOutcome
from ladle.storage.records import Derivation, Variable
from ladle.suggestions import suggest_sentence
from ladle_grammar import ast
from ladle_grammar.formatter.statements import format_step

_MAX_DISPLAYED_CHARACTERS = 200


@singledispatch
def run_executor(step: ast.Step, context: StepContext) -> StepOutcome:
    """Execute `step` with the executor registered for its type. By default, compute its table or reuse the result."""
    results = context.session.results
    derivation = Derivation(format_step(replace(step, name=None)), context.inputs, context.variables)
    key = context.compute_key(derivation.sentence)
    result = None if context.options.recompute else results.find(key)
    if result is None:
        result = results.derive(key, step, derivation)
    if step.effect is not ast.Effect.CHECKS:
        name = step.get_result_name(context.inputs[0].name if context.inputs else "")
        output = context.state.make_next_version(name, key)
        return StepOutcome(status_line=context.describe_version(output), output=output, notes=result.notes)
    # A check that fails has raised by now. One that passes creates a version only to give its input a new name.
    first_input = context.inputs[0]
    passed = f"The check passed on {first_input}"
    if not step.name:
        return StepOutcome(status_line=f"{passed}.", notes=result.notes)
    output = context.state.make_next_version(step.name, first_input.key)
    return StepOutcome(status_line=f"{passed}; {context.describe_version(output)}", output=output, notes=result.notes)


@run_executor.register
def execute_use(step: ast.Use, context: StepContext) -> StepOutcome:
    (source,) = context.inputs
    if not step.name:
        return StepOutcome(status_line=f"Using {context.describe_version(source)}", selected=source)
    output = context.state.make_next_version(step.name, source.key)
    return StepOutcome(status_line=context.describe_version(output), output=output)


@run_executor.register
def execute_name_result(step: ast.NameResult, context: StepContext) -> StepOutcome:
    (source,), state = context.inputs, context.state
    name = find_name(step.dataset, state.versions) or step.dataset
    if state.get_latest_versions().get(name) == source:
        return StepOutcome(status_line=f"Using {context.describe_version(source)}", selected=source)
    output = state.make_next_version(name, source.key)
    return StepOutcome(status_line=context.describe_version(output), output=output)


@run_executor.register
def execute_rename_dataset(step: ast.RenameDataset, context: StepContext) -> StepOutcome:
    (source,) = context.inputs
    output = context.state.make_next_version(step.to, source.key)
    return StepOutcome(status_line=context.describe_version(output), output=output, renamed_from=source.name)


@run_executor.register
def execute_set_variable(step: ast.SetVariable, context: StepContext) -> StepOutcome:
    # These are slow to import, and a load or save never needs them.
    from ladle.compiler.context import CompileContext, InputDataset
    from ladle.compiler.dataset_summaries import evaluate_variable

    _reject_column_as_variable(step, context)
    engine = context.session.engine
    inputs = {
        ref: InputDataset(version.name, version.number, context.session.get_table(version))
        for ref, version in zip(step.get_input_refs(), context.inputs, strict=True)
    }
    constant = evaluate_variable(step.value, CompileContext(engine, inputs, context.constants))
    if isinstance(constant.value, str) and len(constant.value.encode()) > MAX_CELL_BYTES:
        cause = f"This value is too long: the limit is {format_byte_size(MAX_CELL_BYTES)}."
        raise LadleError(cause, code=ErrorCode.LIMIT_EXCEEDED)
    existing = context.state.find_variable(step.variable)
    name = existing.name if existing else step.variable  # A variable keeps the letter case of its first assignment.
    text = evaluate_constant(engine, format_as_text(constant)).value
    if text is None:
        status_line = f"{name} is missing"
    else:
        status_line = f"{name} is {redact_passwords(str(text))[:_MAX_DISPLAYED_CHARACTERS]} ({constant.type})"
    return StepOutcome(status_line=status_line, variable=Variable.from_constant(name, constant))


def _reject_column_as_variable(step: ast.SetVariable, context: StepContext) -> None:
    """Raise if `step` lacks the words `the variable`, and names a column of the current dataset."""
    current = context.state.current
    if not (step.typed_unqualified and current):
        return
    if column := find_name(step.variable, context.session.results.describe(current).schema):
        raise LadleError(
            f"{quote_identifier(column)} is a column of {current.name}, so this could change it or set a variable.",
            suggest_sentence("To change every row: {}", format_step(ast.SetColumns((column,), step.value))),
            suggest_sentence("For a variable: {}", format_step(step)),
            at=step.variable,
            code=ErrorCode.AMBIGUOUS_SENTENCE,
        )

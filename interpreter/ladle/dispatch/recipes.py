"""Executes a whole recipe in one transaction."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack

from msgspec.structs import replace

from ladle.dispatch.deferred import DeferredSentence
from ladle.dispatch.dispatcher import Dispatcher
from ladle.dispatch.statements import ParsedStatement, RecipeParser
from ladle.errors import ErrorCode, LadleError
from ladle.plan.names import quote_identifier
from ladle.runtime.options import RunOptions
from ladle.runtime.overrides import Overrides, build_synthetic_request, format_arguments
from ladle.runtime.paths import expand_path
from ladle.runtime.recipes import Recipe
from ladle.runtime.session import Session
from ladle.runtime.step_request import StepRequest
from ladle.runtime.transaction import NewRun, RunTransaction, begin_transaction
from ladle.storage.hashing import hash_parts
from ladle.storage.records import RunKind, StepRecord
from ladle_grammar.ast import Formula, Load, LoadFrame, Quit, Save, SaveExplanation, Step


def get_recipe_origin(recipe: Recipe, session: Session) -> str:
    """Return what identifies `recipe` across runs: its path or, for inline text, its hash."""
    return session.workspace.to_stored_path(recipe.path.resolve()) if recipe.path else hash_parts(recipe.text)


def plan_recipe(
    recipe: Recipe,
    statements: Sequence[ParsedStatement],
    session: Session,
    inputs: Mapping[str, str],
    variables: Mapping[str, Formula],
    lenient: bool = False,
) -> Iterator[StepRequest | ParsedStatement]:
    """Yield `statements` in order, up to a `Quit`.

    A recorded step becomes a `StepRequest` with the overrides `inputs` and `variables` applied.
    """
    origin = get_recipe_origin(recipe, session)
    overrides = Overrides([parsed.sentence for parsed in statements], inputs, variables, origin, lenient)
    yield from overrides.first_steps
    for sentence, statement, directory in statements:
        if isinstance(sentence, Quit):
            return
        if isinstance(sentence, Step) and sentence.is_recorded:
            yield overrides.apply(StepRequest(sentence, statement, directory, origin))
        else:
            yield ParsedStatement(sentence, statement, directory)


def run_recipe(
    dispatcher: Dispatcher,
    recipe: Recipe,
    inputs: Mapping[str, str],
    variables: Mapping[str, Formula],
    frame_names: Sequence[str] = (),
    lenient: bool = False,
    after_steps: Callable[[RunTransaction], None] | None = None,
) -> RunTransaction:
    """Execute `recipe` as a new run, and return its committed transaction.

    `frame_names` are loaded from `Session.frames` before the first step. If `lenient` is set, `variables` may contain
    names that the recipe does not use. `after_steps` is called before the commit or the rollback.
    """
    session = dispatcher.session
    origin = get_recipe_origin(recipe, session)
    parser = RecipeParser(session.hashes, watcher=session.watcher)
    statements = parser.parse_recipe(recipe)
    if not statements and not frame_names:
        hint = "A first one might be: Load the file sales.csv"
        raise LadleError(f"{recipe.name} has no steps.", hint, code=ErrorCode.EMPTY_FILE)
    actions = [
        *(build_synthetic_request(LoadFrame(name, name=name), "datasets", origin) for name in frame_names),
        *plan_recipe(recipe, statements, session, inputs, variables, lenient),
    ]
    requests = list_planned_steps(actions)
    options = RunOptions(planned_steps=requests, origin=origin, applied_files=parser.applied_files)
    arguments = format_arguments(inputs, variables)
    new_run = NewRun(origin if recipe.path else "Python", kind=RunKind.RECIPE, arguments=arguments)
    with begin_transaction(session, new_run, options) as transaction, ExitStack() as callbacks:
        if after_steps:
            callbacks.callback(after_steps, transaction)
        for request in requests:
            if isinstance(request.step, Load):
                session.snapshots.prefetch(expand_path(request.step.paths[0], request.directory).absolute())
        with transaction.warn_of_discarded_saves("recipe"):
            executed = [step for action in actions for step in _execute_action(dispatcher, action, transaction)]
            steps = [step for step in executed if step]
            transaction.options = replace(options, planned_steps=steps, has_only_steps=len(steps) == len(executed))
            _reject_shadowed_frames(transaction.state.records, len(frame_names))
    return transaction


def list_planned_steps(actions: Sequence[StepRequest | ParsedStatement]) -> list[StepRequest]:
    """Return the steps among `actions`, and a `Save` for each file that another statement may write."""
    requests = []
    for action in actions:
        if isinstance(action, StepRequest):
            requests.append(action)
        elif isinstance(action.sentence, SaveExplanation):
            requests.append(StepRequest(Save(action.sentence.path), action.statement, action.directory))
        elif isinstance(action.sentence, DeferredSentence):
            requests += (
                StepRequest(Save(path), action.statement, action.directory) for path in action.sentence.output_paths
            )
    return requests


def _execute_action(
    dispatcher: Dispatcher, action: StepRequest | ParsedStatement, transaction: RunTransaction
) -> list[StepRequest | None]:
    """Execute `action`, and return each step that it recorded, with None for each command or preview."""
    reading = dispatcher.execute_action(action, transaction)
    if reading is None:
        return [action if isinstance(action, StepRequest) else None]
    steps = [sentence for sentence in reading.sentences if isinstance(sentence, Step) and sentence.is_recorded]
    if reading.previewed_steps or len(steps) < len(reading.sentences):
        return [None]
    return [StepRequest(step, action.statement, action.directory) for step in steps]


def _reject_shadowed_frames(records: Sequence[StepRecord], frame_count: int) -> None:
    """Raise if a `Load` replaced a data frame that no step read. The first `frame_count` records load the frames."""
    versions_read = {version for record in records for version in record.inputs}
    loaded_names = {record.output.name for record in records[frame_count:] if record.output and not record.inputs}
    for frame in (record.output for record in records[:frame_count]):
        if frame and frame.name in loaded_names and frame not in versions_read:
            raise LadleError(
                f"The recipe loads {quote_identifier(frame.name)} itself, so the frame of that name would not be used.",
                "Take out that `Load`, or leave out the frame.",
                code=ErrorCode.DUPLICATE_NAME,
            )

"""What the two registries of command handlers share: `inspect_commands` and `session_commands`.

They are separate modules so that a command that displays nothing does not import the renderers.
"""

from collections.abc import Callable, Container, Sequence
from pathlib import Path
from typing import NamedTuple

from ladle.dispatch.output import OutputSink
from ladle.dispatch.previews import PreviewStore
from ladle.runtime.session import Session
from ladle.runtime.step_request import SourceStatement, StepRequest
from ladle.runtime.transaction import RunTransaction
from ladle_grammar.ast import Command, Effect, get_sentence_types
from ladle_grammar.errors import SentenceDefinitionError


class CommandContext(NamedTuple):
    """The state that a session command acts on."""

    session: Session
    output: OutputSink
    previews: PreviewStore
    execute_steps: Callable[[Sequence[StepRequest], RunTransaction | None], None]
    statement: SourceStatement
    directory: Path  # The base of relative paths.
    transaction: RunTransaction | None  # The transaction of the enclosing recipe, if there is one.

    @property
    def in_recipe(self) -> bool:
        return self.transaction is not None


def require_handlers(registry: Container[type], effects: Container[Effect], module_name: str) -> None:
    """Raise `SentenceDefinitionError` if a command type with one of `effects` is not in `registry`."""
    for node_type in get_sentence_types():
        if issubclass(node_type, Command) and node_type.effect in effects and node_type not in registry:
            raise SentenceDefinitionError(f"{module_name} must register a handler for {node_type.__name__}.")

"""Builds the compile context for a command that only reads a dataset."""

from collections.abc import Mapping

from ladle.compiler.context import CompileContext
from ladle.runtime.session import Session
from ladle.storage.records import Variable, Version


def create_inspection_context(
    session: Session, version: Version, variables: Mapping[str, Variable] | None = None
) -> CompileContext:
    """Return a context with `version` as the current dataset. `variables` defaults to the run's current variables."""
    visible_variables = session.state.variables if variables is None else variables
    current = session.results.get_dataset(version)
    return CompileContext(
        session.engine, {None: current}, {name: variable.to_constant() for name, variable in visible_variables.items()}
    )

"""The registries of command handlers."""

import pytest

from ladle.dispatch.handlers import require_handlers
from ladle.dispatch.session_commands import execute_command
from ladle_grammar.ast import Effect, Undo
from ladle_grammar.errors import SentenceDefinitionError


def test_command_without_handler_is_rejected():
    require_handlers(execute_command.registry, {Effect.EDITS_RUN}, "handlers")
    with pytest.raises(SentenceDefinitionError, match="handlers must register a handler for Undo"):
        require_handlers(execute_command.registry.keys() - {Undo}, {Effect.EDITS_RUN}, "handlers")

"""The AST. Every module of this package is imported, its nodes are registered, and its definitions are re-exported.

To add a sentence:

1. Write its rule in a file of `rules/`, with `%extend ?current_dataset_step: rule` or `%extend ?step: rule`.
2. Write its node in a module of this package: a subclass of `CurrentDatasetStep`, `Step` or `Command`, named after the
   rule, with `effect`, `help_topics` and `format_sentence`. See `clean.Split`. Register option rules beside it.
3. Register its compile function in `ladle.compiler`.

New files in either directory are found automatically. Import siblings by module, never from this package.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from ladle_grammar.ast.base import Node as Node
from ladle_grammar.ast.registry import register_node

if TYPE_CHECKING:
    # Only for type checkers, which cannot follow `_load_modules`. A node of a module that is not listed here is
    # type-checked when it is imported from its own module.
    from ladle_grammar.ast.checks import *  # noqa: F403
    from ladle_grammar.ast.clauses import *  # noqa: F403
    from ladle_grammar.ast.clean import *  # noqa: F403
    from ladle_grammar.ast.column_union import *  # noqa: F403
    from ladle_grammar.ast.columns import *  # noqa: F403
    from ladle_grammar.ast.commands import *  # noqa: F403
    from ladle_grammar.ast.comparison import *  # noqa: F403
    from ladle_grammar.ast.databases import *  # noqa: F403
    from ladle_grammar.ast.datasets import *  # noqa: F403
    from ladle_grammar.ast.explanations import *  # noqa: F403
    from ladle_grammar.ast.expressions import *  # noqa: F403
    from ladle_grammar.ast.generate import *  # noqa: F403
    from ladle_grammar.ast.headers import *  # noqa: F403
    from ladle_grammar.ast.horizontal_merge import *  # noqa: F403
    from ladle_grammar.ast.joins import *  # noqa: F403
    from ladle_grammar.ast.loading import *  # noqa: F403
    from ladle_grammar.ast.matching import *  # noqa: F403
    from ladle_grammar.ast.ordering import *  # noqa: F403
    from ladle_grammar.ast.plots import *  # noqa: F403
    from ladle_grammar.ast.presentation import *  # noqa: F403
    from ladle_grammar.ast.read_options import *  # noqa: F403
    from ladle_grammar.ast.registry import *  # noqa: F403
    from ladle_grammar.ast.reshape import *  # noqa: F403
    from ladle_grammar.ast.reuse import *  # noqa: F403
    from ladle_grammar.ast.rows import *  # noqa: F403
    from ladle_grammar.ast.saving import *  # noqa: F403
    from ladle_grammar.ast.selectors import *  # noqa: F403
    from ladle_grammar.ast.sentences import *  # noqa: F403
    from ladle_grammar.ast.stacking import *  # noqa: F403
    from ladle_grammar.ast.updates import *  # noqa: F403


def _load_modules() -> None:
    # `pkgutil.iter_modules` would import `inspect`, which takes longer than this whole package.
    for file_name in sorted(os.listdir(os.path.dirname(__file__))):
        if not file_name.endswith(".py") or file_name.startswith(("_", ".")):
            continue
        module = import_module(f"{__name__}.{file_name.removesuffix('.py')}")
        for name, value in vars(module).items():
            if name.startswith("_") or getattr(value, "__module__", None) != module.__name__:
                continue
            globals()[name] = value
            if isinstance(value, type) and issubclass(value, Node):
                register_node(value)


_load_modules()

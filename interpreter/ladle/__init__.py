"""Ladle: combine and clean tables by writing plain sentences."""

from typing import TYPE_CHECKING, Any

from ladle.errors import LadleError
from ladle.version import __version__

if TYPE_CHECKING:
    from ladle.api import Run, run

__all__ = ["LadleError", "Run", "__version__", "run"]


def load_ipython_extension(shell: Any) -> None:
    """Register `%ladle` and `%%ladle`. IPython calls this for `%load_ext ladle`."""
    from ladle.notebook import LadleMagic

    shell.register_magic_function(LadleMagic(shell.user_ns).run_cell, "line_cell", "ladle")


def __getattr__(name: str) -> object:
    """Import the API on first use, so that the command line does not pay for it."""
    if name not in __all__:
        raise AttributeError(f"module 'ladle' has no attribute {name!r}")
    from ladle import api

    return getattr(api, name)

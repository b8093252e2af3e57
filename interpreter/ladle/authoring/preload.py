"""Imports the modules that steps need on a background thread, while the user types the first sentence."""

import gc
import threading
from contextlib import suppress
from importlib import import_module

PRELOADED_MODULES = (
    "ladle.authoring.token_styles",
    "ladle.authoring.completer",
    "polars",
    "ladle.runtime.step_executor",
    "ladle.runtime.load_steps",
    "ladle.runtime.checksums",
    "ladle.engines.polars.engine",
    "ladle.io.loader",
    "ladle.io.csv.reader",
    "ladle.dispatch.inspect_commands",
    "ladle.runtime.save_steps",
    "ladle.io.saver",
)


class ModulePreloader:
    def __init__(self) -> None:
        self._thread = threading.Thread(target=import_step_modules, daemon=True)

    def start(self) -> None:
        """Start the imports. Later calls do nothing."""
        if self._thread.ident is None:
            self._thread.start()

    def wait(self) -> None:
        """Block until the imports end. Concurrent imports could each see a partially initialized module."""
        if self._thread.is_alive():
            self._thread.join()


def import_step_modules() -> None:
    with suppress(Exception):  # The step that needs the module gets the same error, and reports it.
        for name in PRELOADED_MODULES:
            import_module(name)
        from ladle.compiler.dispatch import import_all_compile_functions

        import_all_compile_functions()
        _start_polars_threads()
    gc.freeze()  # Otherwise the first step pays for a collection that traverses every imported object.


def _start_polars_threads() -> None:
    """The first query of a process takes about 10 ms longer than any other."""
    import polars as pl

    pl.LazyFrame({"text": ["1"]}).filter(pl.first().str.contains("[0-9]")).cast(pl.Int64).collect()

"""Defers the modules that Polars and other libraries import, but that no common command uses."""

import sys
from collections.abc import Sequence
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import LazyLoader, find_spec
from types import ModuleType
from typing import override

# Each is executed when one of its attributes is read, or when it is imported for the second time.
_DEFERRED_MODULES = {"importlib.metadata", "ipaddress", "subprocess", "textwrap", "tokenize", "traceback"}
# Each is deferred too if Python was built with its extension module. If not, importers expect an `ImportError`.
_EXTENSIONS_BY_MODULE = {"bz2": "_bz2", "compression.zstd": "_zstd", "lzma": "_lzma"}
# Parts of Polars that most runs do not use, with the callables that the rest of it imports from each. They take a
# quarter of its import time. A name that is missing here only makes its module load at once.
_DEFERRED_EXPORTS = {
    "polars.catalog.unity": ("Catalog",),
    "polars.io.database": ("read_database", "read_database_uri", "scan_database"),
    "polars.io.delta": ("read_delta", "scan_delta"),
    "polars.io.external_reader": (),
    "polars.io.external_reader.api": ("scan_external_reader",),
    "polars.io.iceberg": ("delete_iceberg", "scan_iceberg"),
    "polars.io.lance": ("scan_lance",),
    "polars.io.pyarrow_dataset": ("scan_pyarrow_dataset",),
    "polars.io.spreadsheet": ("read_excel", "read_ods"),
    "polars.series.array": ("ArrayNameSpace",),
    "polars.series.binary": ("BinaryNameSpace",),
    "polars.series.categorical": ("CatNameSpace",),
    "polars.series.datetime": ("DateTimeNameSpace",),
    "polars.series.ext": ("ExtensionNameSpace",),
    "polars.series.list": ("ListNameSpace",),
    "polars.series.map": ("MapNameSpace",),
    "polars.series.string": ("StringNameSpace",),
    "polars.series.struct": ("StructNameSpace",),
    "polars.sql": ("SQLContext", "sql"),
}


class _ProxyLoader(SourceFileLoader):
    """Defers a module past `from module import name`, which would make a `LazyLoader` execute it.

    Each of its `_DEFERRED_EXPORTS` is a proxy. Calling one, or reading any other attribute, executes the module.
    """

    @override
    def exec_module(self, module: ModuleType) -> None:
        from threading import RLock

        namespace, lock = vars(module), RLock()

        def load_attribute(name: str) -> object:
            if name.startswith("__"):  # The import system probes for such names.
                raise AttributeError(name)
            with lock:
                if namespace.pop("__getattr__", None):
                    SourceFileLoader.exec_module(self, module)
            return getattr(module, name)

        def call_export(name: str, /, *args: object, **kwargs: object) -> object:
            export = load_attribute(name)
            assert callable(export)
            return export(*args, **kwargs)

        namespace.update({name: partial(call_export, name) for name in _DEFERRED_EXPORTS[self.name]})
        namespace["__getattr__"] = load_attribute


class _LazyModuleFinder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, _target: object = None, /) -> ModuleSpec | None:
        has_extension = name in _EXTENSIONS_BY_MODULE and find_spec(_EXTENSIONS_BY_MODULE[name])
        if not (has_extension or name in _DEFERRED_MODULES or name in _DEFERRED_EXPORTS):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(loader := spec.loader, SourceFileLoader):
            spec.loader = _ProxyLoader(name, loader.path) if name in _DEFERRED_EXPORTS else LazyLoader(loader)
        return spec


def defer_unused_modules() -> None:
    """This changes imports for the whole process, so only the command line may call it."""
    sys.meta_path.insert(0, _LazyModuleFinder())

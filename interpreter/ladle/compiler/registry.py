"""Registration of compile functions, and discovery of the modules that define them."""

from collections.abc import Container, Iterable
from functools import singledispatch
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ladle.compiler.context import CompileContext
    from ladle.plan.operators import Plan

# For modules of `ladle_grammar.ast`: where to look first for the compile functions of their steps. It saves start-up
# time, and need not be complete.
_LIKELY_MODULES = {
    "checks": ("assertions",),
    "clean": ("clean", "replace", "split"),
    "column_union": ("positional_join",),
    "columns": ("columns", "convert"),
    "horizontal_merge": ("positional_join",),
    "joins": ("join",),
    "matching": ("join",),
    "ordering": ("ordering",),
    "reshape": ("aggregate", "unpivot"),
    "rows": ("rows", "join"),
    "stacking": ("concat",),
    "updates": ("updates", "replace"),
}


@singledispatch
def compile_step(step: object, context: CompileContext) -> Plan:
    """Return the plan that computes `step` from `context.inputs`, and add the step's notes to `context`.

    Each step type has one implementation, which `@compile_step.register` selects by the annotation of `step`.
    """
    raise TypeError(f"The step type {type(step).__name__} has no compile function.")


def import_compile_function(step_type: type) -> None:
    """Import modules of the compiler until `step_type` has its compile function."""
    for name in _LIKELY_MODULES.get(step_type.__module__.rpartition(".")[2], ()):
        if step_type not in compile_step.registry:
            import_module(f"ladle.compiler.{name}")
    if step_type not in compile_step.registry:
        import_submodules("ladle.compiler")


def import_submodules(package_name: str) -> None:
    """Import each module of the package `package_name` in alphabetical order, so that its functions register."""
    import pkgutil

    for module in pkgutil.iter_modules(import_module(package_name).__path__):
        import_module(f"{package_name}.{module.name}")


def require_registered(node_types: Iterable[type], registered_types: Container[type], dispatcher_name: str) -> None:
    """Raise `TypeError` if one of `node_types` is not in `registered_types`."""
    if names := [node_type.__name__ for node_type in node_types if node_type not in registered_types]:
        raise TypeError(f"No compile function for {', '.join(names)}: define one with @{dispatcher_name}.register.")

"""The registry of scalar functions."""

from collections.abc import Callable, Mapping

from ladle.plan.expressions import Expr

type ScalarFunction = Callable[..., Expr]

FUNCTIONS: dict[str, ScalarFunction] = {}
ALIASES: dict[str, str] = {}  # Maps each alias to a key of `FUNCTIONS`.


def register_function[F: ScalarFunction](*names: str, aliases: Mapping[str, str] | None = None) -> Callable[[F], F]:
    """Return a decorator that registers the compile function of the scalar functions `names`.

    The compile function takes the scalar function's name, then an `Argument` for each argument in the formula. Its
    signature defines the arity, and its parameter names are shown to users. `aliases` maps other accepted names, such
    as those of Excel or SQL, to one of `names`.
    """

    def add_to_registry(function: F) -> F:
        for name in (*names, *(aliases or ())):
            if name in FUNCTIONS or name in ALIASES:
                raise ValueError(f"The function name {name!r} is registered twice.")
        FUNCTIONS.update(dict.fromkeys(names, function))
        ALIASES.update(aliases or {})
        return function

    return add_to_registry

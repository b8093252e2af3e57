"""Scalar functions. Every module in this package is imported, and defines its functions with `@register_function`."""

from collections.abc import Iterator
from inspect import CO_VARARGS

from ladle.compiler.arguments import Argument
from ladle.compiler.functions.equivalents import suggest_equivalent
from ladle.compiler.functions.registry import ALIASES, FUNCTIONS
from ladle.compiler.registry import import_submodules
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count
from ladle.plan.expressions import Expr
from ladle.suggestions import suggest_replacement
from ladle_grammar.ast.expressions import UNPADDED_FUNCTION, FunctionCall
from ladle_grammar.ast.traversal import find_all

__all__ = ["FUNCTIONS", "compile_function_call", "find_unknown_functions"]


# The names and argument counts of the calls that `ExpressionCompiler` compiles itself.
_SPECIAL_FORMS = {("if", 2), ("if", 3), (UNPADDED_FUNCTION, 1)}
_MIN_TYPO_LENGTH = 4


def find_unknown_functions(node: object) -> Iterator[LadleError]:
    """Yield an error for each call of an unknown function under the AST node `node`."""
    for call in find_all(node, FunctionCall):
        is_special_form = (call.name, len(call.arguments)) in _SPECIAL_FORMS
        if not is_special_form and call.name not in FUNCTIONS and call.name not in ALIASES:
            yield _make_unknown_function_error(call)


def compile_function_call(name: str, arguments: list[Argument]) -> Expr:
    """Check the number of `arguments`, and compile the call. `name` must be a registered name or alias."""
    canonical_name = ALIASES.get(name, name)
    function = FUNCTIONS[canonical_name]
    code = function.__code__
    parameter_names = code.co_varnames[1 : code.co_argcount]
    required_count = len(parameter_names) - len(function.__defaults__ or ())
    is_variadic = bool(code.co_flags & CO_VARARGS)
    if len(arguments) < required_count or (len(arguments) > len(parameter_names) and not is_variadic):
        signature = ", ".join((*parameter_names, "…") if is_variadic else parameter_names)
        raise LadleError(
            f"{name} cannot take {format_count(len(arguments), 'value')}.",
            f"Its form is {name}({signature}).",
            at=name,
            code=ErrorCode.INVALID_ARGUMENT,
        )
    return function(canonical_name, *arguments)


def _make_unknown_function_error(call: FunctionCall) -> LadleError:
    """Suggest an equivalent or a typo's correction, but no merely similar name: `tanh` is not `tan`."""
    name = call.name
    hint = suggest_equivalent(call) or _suggest_typo_correction(name) or "To list the functions: Help functions"
    return LadleError(f"There is no function {name}.", hint, at=name, code=ErrorCode.UNKNOWN_FUNCTION)


def _suggest_typo_correction(name: str) -> str | None:
    """Name the function that `name` misspells by one omitted letter or two swapped ones."""
    for function in FUNCTIONS:
        for index in range(1, len(function)):
            head, letter, tail = function[:index], function[index], function[index + 1 :]
            if len(name) >= _MIN_TYPO_LENGTH and name in (head + tail, head + tail[:1] + letter + tail[1:]):
                return suggest_replacement("Did you mean {}?", name, function)
    return None


import_submodules(__name__)

"""`--input` and `--set`: runs the same steps with other files and other variable values."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ladle.compiler.literals import PLACEHOLDER, parse_unquoted_literal
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_list
from ladle.plan.names import make_unknown_name_error, normalize_name, quote_identifier
from ladle.plan.types import TypeKind
from ladle.redaction import redact_passwords
from ladle.runtime.step_info import AnyLoad, get_default_name
from ladle.runtime.step_request import SourceStatement, StepRequest
from ladle_grammar import ast
from ladle_grammar.ast.expressions import (
    Formula,
    FunctionCall,
    Identifier,
    MissingLiteral,
    TextLiteral,
    UnquotedLiteral,
)
from ladle_grammar.ast.traversal import find_all, rewrite_nodes
from ladle_grammar.formatter.expressions import SourceFormatter
from ladle_grammar.formatter.statements import format_step


def parse_variable_value(text: str) -> Formula:
    """Return a formula for `text`, whose type is inferred as that of a CSV cell would be."""
    from ladle.io.inference import parse_cell  # Slow to import, and most runs set no variable.

    constant = parse_cell(text)
    if constant.value is None:
        return MissingLiteral()
    if constant.type.kind is TypeKind.TEXT:
        return TextLiteral(text)
    literal = UnquotedLiteral(text)
    with suppress(LadleError):  # The grammar has no literal for a value such as `1.234,50 €`.
        step = SourceStatement(f"Set the variable x to {text}", "--set").parse()
        if step == ast.SetVariable("x", literal) and parse_unquoted_literal(text).value == constant.value:
            return literal
    return FunctionCall("cell", (TextLiteral(text),))


def format_arguments(inputs: Mapping[str, str], variables: Mapping[str, Formula]) -> list[str]:
    """Return each override as its command-line option, without passwords."""
    return [
        *(f"--set {name}={redact_passwords(_format_variable_value(value))}" for name, value in variables.items()),
        *(f"--input {name}={redact_passwords(path)}" for name, path in inputs.items()),
    ]


def _format_variable_value(value: Formula) -> str:
    """Return the text that `parse_variable_value` reads as `value`."""
    match value:
        case TextLiteral(text) | FunctionCall("cell", (TextLiteral(text),)):
            return text
        case MissingLiteral():
            return ""
    return SourceFormatter().format_formula(value)


def build_synthetic_request(step: ast.Step, source: str, origin: str | None) -> StepRequest:
    """Return a request for a generated `step`. `source` labels its errors, as `--input` does."""
    return StepRequest(step, SourceStatement(format_step(step), source), Path.cwd(), origin)


class Overrides:
    """Substitutes `inputs` (dataset name to path) and `variables` into the steps among `sentences`.

    Execute `first_steps`, which define the names that no step defines, and then pass each step through `apply` in
    order. `lenient` allows a variable that no step uses. `replayed` says that the sentences come from a log, in which
    every reference to another run is pinned.
    """

    def __init__(
        self,
        sentences: Sequence[object],
        inputs: Mapping[str, str],
        variables: Mapping[str, Formula],
        origin: str | None = None,
        lenient: bool = False,
        replayed: bool = False,
    ) -> None:
        self._inputs = {normalize_name(name): path for name, path in inputs.items()}
        self._variables = {normalize_name(name): value for name, value in variables.items()}
        self._replaced_pins: set[tuple[str, int]] = set()  # The name and run of each pin that an input replaces.
        self.first_steps: list[StepRequest] = []
        sentences = tuple(sentences)  # `find_all` descends into tuples only.
        for name, value in variables.items():
            if _needs_set_step(name, sentences, lenient):
                self.first_steps.append(build_synthetic_request(ast.SetVariable(name, value), "--set", origin))
        for name, path in inputs.items():
            if _needs_load_step(name, sentences):
                self.first_steps.append(build_synthetic_request(ast.Load((path,), name=name), "--input", origin))
                # The latest pinned run is the one that the unqualified name resolved to. Others were named explicitly.
                if run_numbers := _find_pinned_runs(name, sentences, replayed):
                    self._replaced_pins.add((normalize_name(name), max(run_numbers)))

    def apply(self, request: StepRequest) -> StepRequest:
        """Return `request` with the overrides substituted. An input replaces only the first load of its dataset."""
        step = request.step
        if isinstance(step, AnyLoad):
            name = _get_loaded_name(step)
            if path := self._inputs.pop(normalize_name(name), None):
                load = replace(step if isinstance(step, ast.Load) else ast.Load(()), paths=(path,), name=name)
                return replace(request, step=load, directory=Path.cwd(), previous_record=None, logged_read_options=None)
        if isinstance(step, ast.SetVariable) and normalize_name(step.variable) in self._variables:
            identifiers = [identifier.name for identifier in find_all(step.value, Identifier)]
            if _contains_name(identifiers, step.variable):  # As in `Set n to n + 1`, which updates the override.
                return request
            return replace(request, step=replace(step, value=self._variables[normalize_name(step.variable)]))
        if self._replaced_pins:
            return replace(request, step=rewrite_nodes(step, ast.DatasetRef, self._unpin_replaced_ref))
        return request

    def _unpin_replaced_ref(self, ref: ast.DatasetRef) -> ast.DatasetRef:
        is_replaced = (normalize_name(ref.name), ref.run) in self._replaced_pins
        return ast.DatasetRef(ref.name, version=1) if is_replaced else ref


def _needs_set_step(name: str, sentences: tuple[object, ...], lenient: bool) -> bool:
    """Return whether no step sets the variable `name`. Unless `lenient`, raise if none uses it either."""
    defined_names = [step.variable for step in find_all(sentences, ast.SetVariable)]
    if _contains_name(defined_names, name):
        return False
    used_names = (used for word in find_all(sentences, str) for used in (word, *PLACEHOLDER.findall(word)))
    if not (lenient or _contains_name(used_names, name)):
        hint = "No step sets or uses it, so --set would change nothing."
        raise make_unknown_name_error("variable", name, defined_names, hint)
    return True


def _needs_load_step(name: str, sentences: tuple[object, ...]) -> bool:
    """Return whether no step loads the dataset `name`. Then raise unless a step reads it before any creates it."""
    steps = list(find_all(sentences, ast.Step))
    loaded_names = list(dict.fromkeys(_get_loaded_name(step) for step in steps if isinstance(step, AnyLoad)))
    if _contains_name(loaded_names, name):
        return False
    first_step = next((step for step in steps if not isinstance(step, ast.SetVariable)), None)
    starts_on_current_dataset = first_step is not None and None in first_step.get_input_refs()
    prefix, is_created = _slice_until_created(name, sentences)
    if starts_on_current_dataset or any(ref.run != "previous" for ref in _find_references(name, prefix)):
        return True
    if is_created:
        quoted_names = format_list(map(quote_identifier, loaded_names), max_items=20) if loaded_names else None
        hints = [f"The loaded datasets are {quoted_names}."] if quoted_names else []
        cause = f"A step computes {quote_identifier(name)}, so --input cannot give it a file."
        raise LadleError(cause, *hints, code=ErrorCode.INVALID_ARGUMENT)
    hint = "No step loads or uses it, so --input would change nothing."
    raise make_unknown_name_error("dataset", name, loaded_names, hint)


def _find_pinned_runs(name: str, sentences: tuple[object, ...], replayed: bool) -> list[int]:
    """Return the runs to which references to `name` are pinned, if an input may replace those.

    In a recipe, it may only if no unpinned reference would read the input.
    """
    if not replayed:
        sentences, _ = _slice_until_created(name, sentences)
    refs = _find_references(name, sentences)
    run_numbers = [ref.run for ref in refs if isinstance(ref.run, int)]
    return run_numbers if replayed or all(ref.run for ref in refs) else []


def _slice_until_created(name: str, sentences: tuple[object, ...]) -> tuple[tuple[object, ...], bool]:
    """Return `sentences` through the first step that creates the dataset `name`, and whether there is such a step."""
    current_name = ""
    for index, step in enumerate(sentences):
        if isinstance(step, ast.Step) and step.effect not in (ast.Effect.SAVES, ast.Effect.SETS_VARIABLE):
            current_name = _get_current_name_after(step, current_name)
            creates_version = step.name or not (isinstance(step, ast.Use) or step.effect is ast.Effect.CHECKS)
            if creates_version and normalize_name(current_name) == normalize_name(name):
                return sentences[: index + 1], True
    return sentences, False


def _get_loaded_name(step: AnyLoad) -> str:
    return step.name or get_default_name(step)


def _get_current_name_after(step: ast.Step, current_name: str) -> str:
    """Return the name of the current dataset after `step`, given `current_name` before it."""
    if isinstance(step, AnyLoad):
        return _get_loaded_name(step)
    first_ref = next(iter(step.get_input_refs()), None)
    return step.get_result_name(first_ref.name if first_ref else current_name)


def _find_references(name: str, node: object) -> list[ast.DatasetRef]:
    return [ref for ref in find_all(node, ast.DatasetRef) if normalize_name(ref.name) == normalize_name(name)]


def _contains_name(names: Iterable[str], name: str) -> bool:
    return normalize_name(name) in map(normalize_name, names)

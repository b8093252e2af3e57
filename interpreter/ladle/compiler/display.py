"""`Display`. It changes no value: `presentation.py` records the format with the result."""

from ladle.compiler.context import CompileContext
from ladle.compiler.registry import compile_step
from ladle.errors import ErrorCode, LadleError
from ladle.plan.display_formats import GENERAL_FORMAT, compile_format
from ladle.plan.names import quote_identifier
from ladle.plan.operators import Plan
from ladle.plan.types import TypeKind
from ladle_grammar import ast


@compile_step.register
def compile_display(step: ast.Display, context: CompileContext) -> Plan:
    for typed_name, name in zip(step.columns, context.resolve_names(step.columns), strict=True):
        type_ = context.table.schema[name]
        if step.format_code.lower() == GENERAL_FORMAT or type_.kind is TypeKind.NONE:
            continue
        if type_.kind in (TypeKind.TEXT, TypeKind.BOOLEAN):
            raise LadleError(
                f"{quote_identifier(name)} is {type_}, and a display format is for numbers, dates and times.",
                f"First: Convert {quote_identifier(name)} to number (or to date)",
                code=ErrorCode.TYPE_MISMATCH,
                at=typed_name,
            )
        compile_format(step.format_code, type_)
    return context.table

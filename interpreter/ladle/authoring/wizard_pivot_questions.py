"""The questions of the `Pivot` wizard, whose input is the current dataset."""

from ladle.authoring.wizard_choices import (
    Question,
    build_choice_question,
    build_column_options,
    format_name,
    resolve_items,
)
from ladle.plan.types import Schema, TypeKind
from ladle_grammar.wizards import Answers


def build_pivot_question(
    key: str, text: str, schema: Schema, answer_by_key: Answers, previous: tuple[str, ...] | None
) -> Question | None:
    """The defaults are the last text column across the top, the first down the side, and a sum of the last number."""
    pivot_column = answer_by_key["pivot_column"]
    schema = {name: type_ for name, type_ in schema.items() if format_name(name) not in pivot_column}
    options = build_column_options(schema)
    labels = [format_name(name) for name, type_ in schema.items() if type_.kind is TypeKind.TEXT]
    match key:
        case "pivot_column":
            return build_choice_question(
                text, options, resolve_items(previous, schema) or labels[-1:] or [*options][:1]
            )
        case "pivot_value":
            sums = [f"the sum of {format_name(name)}" for name, type_ in schema.items() if type_.is_number]
            default = "".join(previous or sums[-1:] or ["the count of rows"])
            return Question(text, default_text=default, is_required=True)
    if not options:
        return None
    default_items = labels[:1] if previous is None else resolve_items(previous, schema)
    return build_choice_question(text, options, default_items, allows_multiple=True, min_count=0, is_ordered=True)

"""The menu of a column's header. Each item adds a sentence to the recipe."""

from collections.abc import Awaitable, Callable
from functools import partial

from nicegui import ui

from ladle.errors import LadleError
from ladle.studio import sentences
from ladle.studio.grid_data import GridColumn
from ladle.studio.ui.dialogs import add_button, add_menu, add_text_input, ask_name, open_dialog
from ladle_grammar import ast
from ladle_grammar.formatter.statements import format_step

type InsertSentence = Callable[[str], Awaitable[None]]


def add_column_menu(column: GridColumn, insert_sentence: InsertSentence) -> ui.menu:
    name = column.name

    def bind_step(step: ast.Step) -> Callable[[], Awaitable[None]]:
        return partial(insert_sentence, format_step(step))

    async def rename_column() -> None:
        if new_name := await ask_name(f"Rename the column {name}", name):
            await insert_sentence(format_step(ast.RenameColumns(((name, new_name),))))

    async def convert_column() -> None:
        with open_dialog(f"Convert {name} from {column.type} to") as dialog, ui.element().classes("button-grid"):
            for type_name in sentences.TYPE_NAMES:
                add_button(type_name, partial(dialog.submit, type_name))
        if chosen_type := await dialog:
            await insert_sentence(format_step(ast.Convert((name,), chosen_type)))

    return add_menu(
        [
            ("Sort ascending", bind_step(ast.Sort((ast.OrderKey(name),)))),
            ("Sort descending", bind_step(ast.Sort((ast.OrderKey(name, descending=True),)))),
            ("Filter…", partial(_ask_filter, column, insert_sentence)),
            None,
            ("Rename…", rename_column),
            ("Convert…", convert_column),
            ("Drop the column", bind_step(ast.DropColumns((name,)))),
        ]
    )


async def _ask_filter(column: GridColumn, insert_sentence: InsertSentence) -> None:
    comparisons = sentences.TEXT_COMPARISONS if column.type == "text" else sentences.ORDER_COMPARISONS

    def submit_filter() -> None:
        try:
            dialog.submit(sentences.format_filter(column, comparison.value, value.value or ""))
        except LadleError as error:
            value.props.update({"error": True, "error-message": error.cause})
            value.run_method("focus")

    with open_dialog(f"Keep the rows where {column.name}") as dialog:
        comparison = ui.radio([*comparisons, *sentences.MISSING_TESTS], value=comparisons[0]).props("dense size=sm")
        value = (
            add_text_input("Value, such as 2026-01-31" if column.type == "date" else "Value")
            .props("autofocus")
            .on("keydown.enter.prevent", submit_filter)
        )
        comparison.on_value_change(lambda event: value.set_enabled(event.value not in sentences.MISSING_TESTS))
        with ui.element().classes("dialog-actions"):
            add_button("Filter", submit_filter, is_primary=True)
    if sentence := await dialog:
        await insert_sentence(sentence)

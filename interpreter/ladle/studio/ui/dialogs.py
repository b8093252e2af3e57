"""Buttons, menus and small dialogs in the page's style."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from nicegui import context, ui

type Action = Callable[[], Any]

# A menu that closes after its item has opened a dialog takes the focus, which Quasar then moves to the Close button.
_FOCUS_INPUT_SCRIPT = "() => document.querySelector('.dialog input[data-autofocus]')?.focus()"


def add_button(
    text: str, action: Action | None = None, *, icon: str | None = None, is_primary: bool = False
) -> ui.button:
    button = ui.button(text, on_click=action, icon=icon, color="primary" if is_primary else None)
    return button.props("no-caps no-wrap " + ("unelevated" if is_primary else "flat"))


def add_icon_button(description: str, icon: str, action: Action | None = None) -> ui.button:
    button = ui.button(on_click=action, icon=icon, color=None).props("flat round dense")
    button.props["aria-label"] = button.props["title"] = description
    return button


def add_text_input(label: str, value: str = "") -> ui.input:
    return ui.input(label, value=value).props("outlined dense stack-label autocomplete=off spellcheck=false")


def add_menu(items: Sequence[tuple[str, Action] | None], captions: Mapping[str, str] | None = None) -> ui.menu:
    """Add a menu to the current element. None is a separator. `captions` has the text below an item, by its label."""
    with ui.menu().props("transition-duration=0 role=menu") as menu:
        for item in items:
            if item:
                menu_item = ui.menu_item(*item).props("dense role=menuitem")
                if captions:
                    menu_item.props["data-caption"] = captions[item[0]]
            else:
                ui.separator()
    menu.on("hide", js_handler=_FOCUS_INPUT_SCRIPT)
    # Quasar moves between items only with Tab.
    return menu.on(
        "keydown",
        js_handler="""(event) => {
            const items = [...event.currentTarget.querySelectorAll("[role=menuitem]")];
            const index = items.indexOf(document.activeElement);
            if (event.key === "ArrowDown") items[(index + 1) % items.length].focus();
            if (event.key === "ArrowUp") items.at(Math.max(index, 0) - 1).focus();
        }""",
    )


@contextmanager
def open_dialog(title: str, css_class: str = "") -> Iterator[ui.dialog]:
    """Open a dialog with the elements that the block adds. It is deleted when it closes."""
    with context.client.content, ui.dialog(value=True).props("transition-duration=0") as dialog:
        dialog.props["aria-label"] = title
        dialog.on("hide", lambda: dialog.submit(None)).on("show", js_handler=_FOCUS_INPUT_SCRIPT)
        with ui.card().classes(f"dialog {css_class}"):
            with ui.element().classes("dialog-title"):
                ui.label(title)
                add_icon_button("Close", "close", dialog.close)
            yield dialog
    dialog.on("hide", dialog.delete)


async def ask_name(title: str, default: str) -> str | None:
    """Return the name that the user types, or None if they cancel or leave it as it is."""
    with open_dialog(title) as dialog:
        field = add_text_input("New name", default).props("autofocus")
        field.on("focus", js_handler="(event) => event.target.select()")
        field.on("keydown.enter.prevent", lambda: dialog.submit(field.value))
        with ui.element().classes("dialog-actions"):
            add_button("Rename", lambda: dialog.submit(field.value), is_primary=True)
    name = (await dialog or "").strip()
    return name if name and name != default else None

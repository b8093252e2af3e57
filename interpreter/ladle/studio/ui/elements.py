"""The two elements that have JavaScript of their own, on NiceGUI's builds of CodeMirror and AG Grid."""

from nicegui.element import Element
from nicegui.elements import aggrid, codemirror  # noqa: F401  (importing them registers their JavaScript modules)


class RecipeEditor(Element, component="editor.js", default_classes="recipe-editor"):
    """See `editor.js` for its events and methods."""


class DataGrid(Element, component="grid.js", default_classes="data-grid"):
    """See `grid.js` for its events and methods."""

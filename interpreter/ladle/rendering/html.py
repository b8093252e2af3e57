"""Renders the Jinja templates. Values are HTML-escaped, and control characters are escaped as in terminal output."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from ladle.formatting import escape_control_characters, format_count
from ladle.rendering.display_table import MISSING_LABEL, DisplayTable, format_omitted_columns

MAX_HTML_COLUMNS = 60


def render_template(template_name: str, **variables: object) -> str:
    return _get_environment().get_template(template_name).render(variables)


def render_table_html(table: DisplayTable) -> str:
    """Render `table` as an HTML fragment with its own styles, for embedding in a notebook."""
    return render_template("styled_table.html", table=table)


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("ladle.rendering"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_finalize_value,
    )
    environment.globals.update(
        MISSING_LABEL=MISSING_LABEL, format_count=format_count, format_omitted_columns=format_omitted_columns
    )
    return environment


def _finalize_value(value: object) -> object:
    """Escape the control characters in a template value, unless it is marked as safe markup."""
    return escape_control_characters(value) if isinstance(value, str) and not hasattr(value, "__html__") else value

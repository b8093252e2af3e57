"""The nodes and option rules that several families of sentences share."""

from typing import Any, Literal

from ladle_grammar.ast.actions import (
    Options,
    Repeated,
    register_action,
    register_constant,
    register_flags,
    register_options,
)
from ladle_grammar.ast.base import Node
from ladle_grammar.ast.fields import ColumnName, DatasetName, KeyPair


class DatasetRef(Node, frozen=True):
    """A reference to a dataset, optionally to one version of it or to its state in another run."""

    name: DatasetName
    version: int | None = None
    run: int | Literal["previous"] | None = None


class ColumnSelector(Node, frozen=True):
    """A phrase that stands in place of column names: see `selectors`."""

    is_abstract = True

    def format_phrase(self, formatter: Any) -> str:
        """Return the canonical text. `formatter` is a `Formatter`, whose module imports this one."""
        raise NotImplementedError


class OrderKey(Node, frozen=True):
    column: ColumnName
    descending: bool = False


register_options("version", "run", "name", "dataset", "datasets", "for_each", "order", "count", "by")
register_flags("ignore_case")
register_constant("previous_run", run="previous")
register_constant("ascending", descending=False)
register_constant("descending", descending=True)
register_constant("keeping", keep=True)
register_constant("dropping", keep=False)


@register_action("key")
def _build_key(left: str, right: str | None = None) -> KeyPair:
    return left, right or left


@register_action("keys")
def _build_keys(*keys: KeyPair) -> Options:
    return Options(keys=Repeated(keys))


@register_action("selected_pairs")
def _build_selected_pairs(columns: tuple[str, ...]) -> tuple[KeyPair, ...]:
    return tuple(map(_build_key, columns))


@register_action("selected_keys")
def _build_selected_keys(columns: tuple[str, ...]) -> Options:
    return _build_keys(*_build_selected_pairs(columns))


@register_action("end")
@register_action("extreme")
def _strip_article(keyword: str) -> str:
    return keyword.removeprefix("the ")

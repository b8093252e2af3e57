"""The base class of all AST nodes."""

from typing import ClassVar

from msgspec import Struct


class Node(Struct, frozen=True, omit_defaults=True):
    """An immutable AST node. The grammar rule `rule_name` builds it; the default is the class name in snake case.

    The rule's positional children become the first fields, and its `Options` children set fields by name. To build a
    node differently, define a classmethod `from_children(cls, *children)`.
    """

    rule_name: ClassVar[str]
    is_abstract: ClassVar[bool] = True  # Not inherited: set it in each base class that no rule builds.
    data_fields: ClassVar[tuple[str, ...]] = ()  # Long fields that hold no node, which a search for nodes skips.
    # A correction since format 1 that `migrate_from_format_1` cannot undo. A replay of an old log that differs at a
    # step with this node shows it, so say what changed and what to type.
    format_1_correction: ClassVar[str | None] = None
    # A regular expression and its replacement, for format 1 text that now parses to this step but meant another.
    format_1_rewrite: ClassVar[tuple[str, str] | None] = None

    def is_well_formed(self) -> bool:
        """Return whether the parser can produce this combination of fields. Property tests generate no others."""
        return True

    def migrate_from_format_1(self) -> Node:
        """Return the node that means what this node's text meant in a workspace or log of format 1.

        `self` is that text as today's grammar parses it, with its children already migrated. Override this where a
        meaning has been corrected. The canonical text of the result replaces the recorded sentence.
        """
        return self

"""Simulates a later release of Ladle in this process."""

from ladle.compiler.functions import numeric
from ladle.plan.expressions import Op


def alter_rounding(monkeypatch):
    """Make `round` round down, which changes values but no type or row count."""
    monkeypatch.setitem(numeric._ROUNDING_OPS, "round", Op.FLOOR)

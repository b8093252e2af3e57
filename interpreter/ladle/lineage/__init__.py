"""Explains results: from a cell to its sources, from a row to its results, and from one run to another.

Lineage is computed on demand. `step_lineage` runs a step again to get its plan, and `row_links` adds row identifiers
to each operator of that plan. The commands return the structures of `answers`, which `text` renders.
"""

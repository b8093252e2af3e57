"""Compiles steps to logical plans.

`dispatch.evaluate_step` is the entry point. A compile function checks a step against the schemas of its inputs and
returns a plan. It may run queries on the engine first, to validate the data or to count rows for its notes.
"""

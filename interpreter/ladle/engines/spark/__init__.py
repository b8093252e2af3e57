"""The distributed engine.

A table is an ordered list of partitions, each small enough for one task. Spark schedules the tasks, and shuffles rows
where an operator requires it. Within a partition the executor runs the Polars engine, so an expression has the same
semantics on both engines.
"""

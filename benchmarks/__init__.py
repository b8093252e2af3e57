"""Benchmarks of Ladle against Polars, DuckDB, pandas and PySpark (the peers). `python -m benchmarks` runs them all."""

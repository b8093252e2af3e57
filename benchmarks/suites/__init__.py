"""Benchmark suites. Each module's `run_suite()` verifies that the tools agree, and yields `ResultTable` objects."""

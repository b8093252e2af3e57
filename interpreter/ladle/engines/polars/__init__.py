"""The default engine: Polars, in this process."""

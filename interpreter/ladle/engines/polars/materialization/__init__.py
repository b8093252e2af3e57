"""Late materialization: large tables are views of shared columns, which are copied only when they are read."""

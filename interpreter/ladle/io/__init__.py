"""Readers and writers for files, databases and pandas frames, and type inference for text columns."""

"""Weighs the ways to read a file or sheet as a table. A plain table has one, and does not import this package."""

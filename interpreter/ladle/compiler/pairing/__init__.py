"""Finds the pairs of row numbers that a join matches, where an equi-join cannot.

Only the compared columns are read. The input rows still flow through the plan, which joins them to the pairs. These
modules import NumPy and RapidFuzz, so compile functions import them on first use.
"""

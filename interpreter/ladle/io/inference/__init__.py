"""Infers the type of a text column, and parses its cells as that type.

`candidates` proposes parsers from sample cells. `inferrer` validates them on every row, and repeats the detection
with the cells that fail. Importing this package does not import Polars.
"""

from ladle.io.inference.cell_parsers import MISSING_MARKER_PATTERN
from ladle.io.inference.conversion import convert_text_column, mask_extended_formats, parse_cell, parse_with_pattern

__all__ = ["MISSING_MARKER_PATTERN", "convert_text_column", "mask_extended_formats", "parse_cell", "parse_with_pattern"]

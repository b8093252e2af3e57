"""Limits on input size, all stated in docs/limits.md. The limits on sentences are in the grammar."""

MAX_RECIPE_BYTES = 10_000_000
MAX_STEPS = 50_000
MAX_RECIPE_DEPTH = 32  # Of recipes that apply each other.
MAX_LOG_BYTES = 50_000_000
MAX_COLUMNS = 20_000
MAX_SPILLED_PIVOT_COLUMNS = 1_000  # A wider pivot must fit in the memory limit.
MAX_CELL_BYTES = 16_000_000
MAX_GENERATED_ROWS = 100_000_000  # For a step that makes more rows than its inputs have.
MAX_COMPRESSION_RATIO = 100  # Ordinary workbooks and archives have a ratio of 3 to 30.
ALWAYS_ALLOWED_UNPACKED_BYTES = 100_000_000
MAX_ARCHIVE_MEMBERS = 50_000
ALWAYS_ALLOWED_SPARSE_CELLS = 30_000_000  # In a sheet or a JSON table whose cells are mostly empty.
ALWAYS_ALLOWED_REPEATED_TEXT_BYTES = 250_000_000  # Text that a workbook stores once and shows in many cells.
MAX_JSON_RECORD_BYTES = 50_000_000
MAX_MOVING_ROWS = 100_000  # The size of the window of a moving sum or average.
MAX_COMPARED_PAIRS = 1_000_000_000  # The pairs of rows on which a join evaluates its condition.
MAX_COMPRESSED_LINE_BYTES = 50_000_000

# An error's suggestions are tried on all rows of a table up to this size, and on a sample of a longer one.
MAX_VERIFIED_ROWS = 100_000
VERIFIED_SAMPLE_ROWS = 10_000
MAX_VERIFIED_FILE_BYTES = 8_000_000  # For a suggested load of more than this, the files need only exist.
MAX_COMPLETION_ROWS = 2_000_000  # Completion offers the values that a column has in this many rows.

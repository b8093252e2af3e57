"""The reader and the writer for CSV, TSV and other delimited text."""

"""The CSV fast path: validates a large file with one regular expression per line, without parsing its cells."""

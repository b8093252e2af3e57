"""The exceptions with which the fast path declines a load. None of them reaches the user."""


class FastPathUnsupportedError(Exception):
    """A regex cannot validate the files, so their cells must be parsed. The message gives the reason."""


class QuotedNewlineError(FastPathUnsupportedError):
    """A line has an odd number of quotes, so rows may span lines."""

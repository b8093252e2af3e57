__version__ = "0.5.0"

# Increment this when a change lets the same step on the same inputs give another result, note or saved file. It is part
# of every result's key, so results from before the change are not reused.
SEMANTICS_VERSION = 5

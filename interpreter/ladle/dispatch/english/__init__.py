"""Resolves plain English against a session's data. `ladle_grammar.english` has the grammar."""

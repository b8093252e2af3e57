"""Verifies what an error suggests against the data in scope. It is imported only when an error is reported."""

"""Ladle's language: parses sentences to AST nodes and formats them as canonical text. It never touches data."""

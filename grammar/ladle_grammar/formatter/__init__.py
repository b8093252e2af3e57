"""Formats AST nodes as canonical text. `parse_sentence(format_step(step))` equals `step.to_canonical()`."""

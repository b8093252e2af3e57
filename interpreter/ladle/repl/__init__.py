"""The interactive prompt: the read-eval-print loop, completion and the wizards."""

"""Out-of-core execution of plans whose tables exceed the memory limit."""

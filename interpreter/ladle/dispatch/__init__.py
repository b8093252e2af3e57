"""Routes each parsed sentence: a step goes to the runtime, and a command to the handler registered for its type."""

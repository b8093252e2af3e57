"""What the prompt and the studio share: completion, highlighting and wizards. It knows no terminal or browser."""

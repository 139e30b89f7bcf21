"""Built-in choice rules, one a file."""

"""Built-in transforms, one a file."""

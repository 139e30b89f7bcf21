"""Finding plugins, and building them from their names."""

"""Finding each participant's best parameters."""

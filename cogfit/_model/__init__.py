"""A learner and a choice rule joined, with what the user says of their parameters."""

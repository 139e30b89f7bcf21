"""Running a model's equations over trials, for many parameter vectors at once."""

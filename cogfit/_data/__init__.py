"""Reading experiments into validated trial arrays."""

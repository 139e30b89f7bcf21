"""Results, and what can be concluded from them."""

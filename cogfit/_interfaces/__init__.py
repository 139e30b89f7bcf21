"""What plugins implement, and the values they exchange with the framework."""

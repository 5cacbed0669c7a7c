"""Files to a Dataset."""

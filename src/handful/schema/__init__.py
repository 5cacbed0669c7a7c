"""What turns a user's table into a model's columns, checks new data, and aligns to it."""

"""What could make a score flatter."""

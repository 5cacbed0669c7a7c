"""The two papers' algorithms, as published."""

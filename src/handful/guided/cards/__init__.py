"""Score cards: the terms that they are made of, and their rounding to whole points."""

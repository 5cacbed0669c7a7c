"""Two classes, told apart by whole points for conditions."""

"""What would let a model cheat. Cells are the evidence, and a name only lowers the bar."""

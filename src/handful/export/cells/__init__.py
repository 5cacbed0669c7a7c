"""How each target reads a cell: the fixed code that its formulas call."""

"""The paper's genome, an expression tree for each axis, and its search."""

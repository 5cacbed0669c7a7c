"""The formula language alone: nodes, operators, parsing, printing and simplifying."""

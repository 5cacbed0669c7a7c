"""The formula language: operators, formulas, their inputs, evaluation and text."""

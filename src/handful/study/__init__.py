"""Whether a model is real: nested validation, stability, comparators, and the fan-out of runs."""

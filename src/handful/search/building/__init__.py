"""Building terms from the few columns that help, as in `n*T/V` or `m/sqrt(1 - v^2/c^2)`.

Read `trees.py`, `fitting.py`, `beam.py` and then `builder.py`.
"""

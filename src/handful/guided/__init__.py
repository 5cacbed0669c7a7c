"""The guided search: an evolutionary search over sparse, penalised sums of small terms.

A loss tells it its job, and a table of terms its vocabulary. Read it from `search.py`.
"""

"""Figures as plain dictionaries in Plotly's schema, which are far quicker to build than objects."""

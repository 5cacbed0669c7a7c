"""A study as one HTML page, and each of its figures as a Plotly object."""

from handful.report.page import write
from handful.report.plots import (
    plot_classifiers,
    plot_columns,
    plot_confusion,
    plot_front,
    plot_held_out,
    plot_picture,
    plot_scores,
    plot_stability,
)

__all__ = [
    "plot_classifiers",
    "plot_columns",
    "plot_confusion",
    "plot_front",
    "plot_held_out",
    "plot_picture",
    "plot_scores",
    "plot_stability",
    "write",
]

"""A study as one HTML page, and each of its figures as a Plotly object."""

from handful.report.page import write
from handful.report.plots import (
    plot_calibration,
    plot_classifiers,
    plot_columns,
    plot_confusion,
    plot_decision,
    plot_front,
    plot_held_out,
    plot_picture,
    plot_predictions,
    plot_residuals,
    plot_roc,
    plot_scores,
    plot_stability,
    plot_survival,
    plot_trials,
)

__all__ = [
    "plot_calibration",
    "plot_classifiers",
    "plot_columns",
    "plot_confusion",
    "plot_decision",
    "plot_front",
    "plot_held_out",
    "plot_picture",
    "plot_predictions",
    "plot_residuals",
    "plot_roc",
    "plot_scores",
    "plot_stability",
    "plot_survival",
    "plot_trials",
    "write",
]

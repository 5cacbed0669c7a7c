"""Statistics of held-out rows, with intervals. `handful score` uses them, so no scikit-learn."""

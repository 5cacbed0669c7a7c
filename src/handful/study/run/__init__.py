"""Carrying a study out: its runs, workers and checkpoints."""

"""Predicting a number."""

"""Predicting the risk of an event over time."""

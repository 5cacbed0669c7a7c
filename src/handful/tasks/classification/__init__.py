"""Labelling rows with classes."""

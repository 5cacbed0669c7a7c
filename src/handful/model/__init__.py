"""Frozen models and their file format."""

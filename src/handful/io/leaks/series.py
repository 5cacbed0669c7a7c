"""Rows in order of time."""

from handful.io.leaks.repeats import only_drifts as only_drifts

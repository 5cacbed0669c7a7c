"""Moved."""

from handful.io.leaks.series import only_drifts as only_drifts

"""Handful's own search: bids that are sums of terms, tuned and varied with knowledge."""

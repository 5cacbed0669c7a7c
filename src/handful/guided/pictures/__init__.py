"""Handful's own search: axes that are sums of terms, tuned on a smooth score."""

"""The genome of both guided searches: weighted sums of small terms."""

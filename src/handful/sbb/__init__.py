"""Symbiotic bid-based genetic programming (Doucette, Lichodziejewski, Heywood 2009)."""

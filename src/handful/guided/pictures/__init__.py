"""The guided search for projections: its moves between axes, and its choice of a picture."""

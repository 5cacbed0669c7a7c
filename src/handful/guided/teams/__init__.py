"""The guided search for classifiers: its moves on whole bids, and its choice of a team."""

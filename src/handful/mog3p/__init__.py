"""MOG3P: the search for projections."""

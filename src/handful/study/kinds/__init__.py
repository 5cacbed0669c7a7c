"""What differs by kind of model: a file for each kind, listed in `registry`."""

"""A loss tells the search its job. Each file here is one."""

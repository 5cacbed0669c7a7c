"""A folder for each task. `handful.registry` lists them."""

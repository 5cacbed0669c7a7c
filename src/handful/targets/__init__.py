"""All that concerns `y`: classes, numbers and times."""

"""Drawing the classes apart in a picture."""

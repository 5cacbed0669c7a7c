"""MOG3P's seven classifiers, compiled."""

"""The seven classifiers that judge a MOG3P projection, as WEKA defines them."""

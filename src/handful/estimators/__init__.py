"""The scikit-learn faces: validate, encode, run, freeze."""

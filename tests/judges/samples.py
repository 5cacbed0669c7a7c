"""Seeded tables for the tests of the judges."""

import numpy as np


def blobs(seed, n_rows=120, n_columns=2, n_classes=3, spread=1.5, coarse=False):
    """Training points, their labels and test points, from two overlapping blobs a class."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(0, spread, (2 * n_classes, n_columns))
    blob = rng.permutation(np.arange(2 * n_rows) % len(centres))
    points = centres[blob] + rng.normal(size=(len(blob), n_columns))
    if coarse:  # many ties and repeated rows; a range of 8 scales exactly
        points = np.clip(np.rint(1.5 * points), -4, 4)
        points[:2] = [[-4], [4]]
    return points[:n_rows], blob[:n_rows] // 2, points[n_rows:]


def wild_axis(rng, labels):
    """A finite column of one of the kinds that evolved formulas give."""
    noise = rng.normal(size=len(labels))
    kinds = (
        np.zeros(len(labels)),
        np.full(len(labels), 1e150),
        labels * 1.0,
        labels + noise,
        np.sign(noise) * 1e150,
        (labels + noise) * 1e-310,
        np.sign(noise) * 10.0 ** rng.uniform(-150, 150, len(labels)),
        np.where(np.arange(len(labels)) == 0, -1e150, noise * 1e-150),
        1e16 + 2 * np.rint(noise),
        np.rint(noise),
    )
    return kinds[rng.integers(len(kinds))]

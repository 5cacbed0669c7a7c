"""A few rows that stand for many."""

import numpy as np

from handful.engine.arrays import Ints
from handful.io.sampling import stratified_sample as stratified_sample


def sample_rows(labels: Ints, size: int) -> Ints:
    """The rows of a `stratified_sample`, the same each time, for uses that need no weights."""
    return stratified_sample(labels, np.ones(len(labels)), size, seed=0)[0]

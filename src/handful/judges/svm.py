"""A linear support vector machine for each pair of classes, which then vote (WEKA's SMO)."""

import numpy as np

from handful.engine.arrays import Floats, Ints
from handful.engine.compile import kernel
from handful.engine.vectors import add_scaled
from handful.judges.shuffle import new_stream, shuffled
from handful.judges.smo import smo
from handful.judges.split import winners


@kernel
def svm(train: Floats, edges: Ints, test: Floats) -> Ints:
    """The class of each test row. Training rows edges[c] to edges[c + 1] have class c."""
    n_classes = len(edges) - 1
    votes = np.zeros((n_classes, test.shape[1]))
    stream = new_stream()
    for a in range(n_classes):
        for b in range(a + 1, n_classes):
            n_a, n_b = edges[a + 1] - edges[a], edges[b + 1] - edges[b]
            draws = shuffled(n_a + n_b, stream)
            if n_a == 0 or n_b == 0:
                continue
            points, signs = np.empty((len(draws), len(train))), np.empty(len(draws))
            for i in range(len(draws)):
                signs[i] = -1.0 if draws[i] < n_a else 1.0
                source = edges[a] + draws[i] if draws[i] < n_a else edges[b] + draws[i] - n_a
                for column in range(len(train)):
                    points[i, column] = train[column, source]
            weights, threshold = smo(points, signs)
            output = np.zeros(test.shape[1])
            for column in range(len(train)):
                add_scaled(output, weights[column], test[column])
            for i in range(len(output)):
                votes[b if output[i] > threshold else a, i] += 1
        # Unopposed wins change no ranking, but a lone class needs a vote.
        for i in range(test.shape[1]):
            votes[a, i] += edges[a + 1] > edges[a]
    return winners(votes)

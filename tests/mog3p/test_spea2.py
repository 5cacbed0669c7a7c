import math
from collections import Counter
from random import Random

import numpy as np
import pytest

from handful.papers.mog3p.jury import Verdict
from handful.papers.mog3p.search import Archive, Individual, non_dominated, select


def plain_spea2(points, size):
    everyone = range(len(points))
    scales = [(min(it), max(it) - min(it) or 1) for it in zip(*points, strict=True)]
    scaled = [
        [(x - low) / span for x, (low, span) in zip(it, scales, strict=True)] for it in points
    ]

    def dominates(i, j):
        pairs = list(zip(points[i], points[j], strict=True))
        return all(a <= b for a, b in pairs) and any(a < b for a, b in pairs)

    def distances(i, others):
        offsets = (np.subtract(scaled[i], scaled[j]) for j in others if j != i)
        return sorted(math.sqrt(sum(offset * offset)) for offset in offsets)

    strength = [sum(dominates(i, j) for j in everyone) for i in everyone]
    raw = [sum(strength[j] for j in everyone if dominates(j, i)) for i in everyone]
    k = int(math.sqrt(len(points)))
    fitness = [raw[i] + 1 / (distances(i, everyone)[k - 1] + 2) for i in everyone]
    archive = [i for i in everyone if fitness[i] < 1]
    while len(archive) > size:
        archive.remove(min(reversed(archive), key=lambda i: distances(i, archive)))
    rest = sorted(set(everyone) - set(archive), key=lambda i: (fitness[i], i))
    archive = sorted(archive + rest[: size - len(archive)])
    return archive, [fitness[i] for i in archive]


@pytest.mark.parametrize("seed", range(60))
def test_selection_agrees_with_a_plain_reference(seed):
    generator = np.random.default_rng(seed)
    points = generator.random((generator.integers(2, 36), generator.integers(1, 7)))
    if seed % 2 and points.shape[1] > 1:  # a wide front, which must be truncated
        points /= points.sum(axis=1, keepdims=True)
    if seed % 3 == 0:  # ties and duplicates, on a grid whose distances are exact
        points = np.vstack([(4 * points).round(), 4 * np.eye(points.shape[1])])
    size = int(generator.integers(1, 20))
    archive, fitness = select(points, size)
    expected, expected_fitness = plain_spea2(points.tolist(), size)
    assert archive.tolist() == expected
    assert fitness == pytest.approx(expected_fitness)


def test_an_infinite_objective_is_merely_the_worst():
    points = np.array([[0, np.inf], [1, 5], [2, 1], [2, np.inf]])
    archive, fitness = select(points, 4)
    assert non_dominated(points).tolist() == [0, 1, 2]
    assert (fitness[archive] < 1).tolist() == [True, True, True, False]


def test_a_lone_individual_is_kept():
    assert select(np.zeros((1, 3)), 5)[0].tolist() == [0]


def test_the_archive_keeps_old_members_and_favours_the_fitter():
    def individual(name, score, separation, size):
        return Individual(name, Verdict(score, separation, {}), (-score, separation, size))

    archive = Archive(2)
    archive.select([individual("good", 0.9, 0.2, 5), individual("bad", 0.5, 0.8, 9)])
    archive.select([individual("fair", 0.8, 0.3, 6)])
    assert archive.front() == ["good"]
    generator = Random(0)
    parents = Counter(archive.tournament(2, generator) for _ in range(2000))
    assert parents.keys() == {"good", "fair"}
    assert parents["good"] / 2000 == pytest.approx(0.75, abs=0.03)

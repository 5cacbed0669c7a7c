"""Plain, slow versions of the judges. Each takes (train, labels, test) and predicts."""

from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise

import numpy as np
from scipy.special import softmax
from scipy.stats import entropy, norm

from handful.papers.judges.split import new_stream, shuffled


def naive_bayes(train, labels, test):
    scores = np.tile(np.bincount(labels) + 1.0, (len(test), 1))
    for known, unknown in zip(train.T, test.T, strict=True):
        step = np.diff(np.unique(known)).mean()
        known, unknown = np.rint(known / step) * step, np.rint(unknown / step) * step
        for label in np.unique(labels):
            mean, deviation = known[labels == label].mean(), known[labels == label].std()
            upper, lower = (
                norm.cdf(unknown + side, mean, max(deviation, step / 6))
                for side in (step / 2, -step / 2)
            )
            scores[:, label] *= np.maximum(upper - lower, 1e-75)
    return scores.argmax(axis=1)


def nearest_neighbour(train, labels, test):
    predicted = []
    for row in test:
        distances = (((train - row) / np.ptp([*train, row], axis=0)) ** 2).sum(axis=1)
        predicted.append(np.bincount(labels[distances == distances.min()]).argmax())
    return np.array(predicted)


def rbf_memberships(train, labels):
    train = (train - train.mean(axis=0)) / train.std(axis=0, ddof=1)
    joint = []
    for label in np.unique(labels):
        points = train[labels == label]
        centres = points[shuffled(len(points), new_stream())[-2:]]
        for _ in range(100):
            gaps = (points[:, None] - centres) / np.ptp(points, axis=0)
            nearest = (gaps**2).sum(axis=2).argmin(axis=1)
            clusters = [points[nearest == k] for k in range(2)]
            centres = np.array([cluster.mean(axis=0) for cluster in clusters])
        for cluster in sorted(clusters, key=len, reverse=True):
            fallback = np.maximum(points.std(axis=0, ddof=1), 0.1)
            deviation = np.where(cluster.std(axis=0) > 0.1, cluster.std(axis=0), fallback)
            prior = len(points) * (len(cluster) + 1) / (len(points) + 2)
            densities = norm.logpdf(train, cluster.mean(axis=0), deviation)
            joint.append(densities.sum(axis=1) + np.log(prior))
    return softmax(joint, axis=0)


@dataclass(frozen=True)
class Node:
    labels: np.ndarray
    column: int = -1
    threshold: float = 0.0
    children: tuple = ()

    @property
    def errors(self):
        return len(self.labels) - np.bincount(self.labels).max()

    def leaves(self):
        return [leaf for child in self.children for leaf in child.leaves()] or [self]

    def predict(self, test):
        if not self.children:
            return np.full(len(test), np.bincount(self.labels).argmax())
        left, right = (child.predict(test) for child in self.children)
        return np.where(test[:, self.column] <= self.threshold, left, right)


def _branch(grow, train, labels, column, threshold):
    left = train[:, column] <= threshold
    return Node(labels, column, threshold, tuple(grow(train[s], labels[s]) for s in (left, ~left)))


def _midpoints(values):
    return [(below + above) / 2 for below, above in pairwise(np.unique(values))]


def cart(train, labels, test):
    tree = _grow_cart(train, labels)
    alphas = [0]
    while (pruned := _prune_cart(tree, alphas[-1])).children:
        alphas.append(_weakest_link(pruned))
    rates = [alpha / len(labels) for alpha in alphas]
    rates = [np.sqrt(float(low * high)) for low, high in pairwise([*rates, 1])]
    rows, placed = list(shuffled(len(labels), new_stream())[:-1]), 0
    while placed < len(rows):
        label = labels[rows[placed]]
        for i in [i for i in range(placed, len(rows)) if labels[rows[i]] == label]:
            rows[placed], rows[i], placed = rows[i], rows[placed], placed + 1
    errors = np.zeros(len(rates))
    for held_out in (rows[fold::5] for fold in range(5)):
        kept = np.setdiff1d(rows, held_out)
        trial = _grow_cart(train[kept], labels[kept])
        for i, rate in enumerate(rates):
            predicted = _prune_cart(trial, rate * len(kept)).predict(train[held_out])
            errors[i] += np.mean(predicted != labels[held_out])
    best = np.flatnonzero(np.isclose(errors, errors.min()))[-1]
    return _prune_cart(tree, alphas[best]).predict(test)


def _grow_cart(train, labels):
    def cost(side):
        return len(side) - Fraction(int((np.bincount(side) ** 2).sum()), len(side))

    cuts = [
        (cost(labels[values < cut]) + cost(labels[values > cut]), column, cut)
        for column, values in enumerate(train.T)
        for cut in _midpoints(values)
    ]
    if not cuts or min(cuts)[0] == cost(labels):
        return Node(labels)
    _, column, cut = min(cuts)
    if not 2 <= (train[:, column] < cut).sum() <= len(labels) - 2:
        return Node(labels)
    return _branch(_grow_cart, train, labels, column, np.nextafter(cut, -np.inf))


def _worth(node):
    saved = node.errors - sum(leaf.errors for leaf in node.leaves())
    return Fraction(int(saved), len(node.leaves()) - 1)


def _weakest_link(node):
    return min([_worth(node), *map(_weakest_link, node.children)]) if node.children else np.inf


def _prune_cart(node, alpha):
    node = replace(node, children=tuple(_prune_cart(child, alpha) for child in node.children))
    return node if node.children and _worth(node) > alpha else Node(node.labels)


def c45(train, labels, test, confidence=0.25):
    def grow(rows, classes):
        cuts = [_c45_cut(values, classes, labels.max() + 1) for values in rows.T]
        usable = [(*cut, column) for column, cut in enumerate(cuts) if cut[0] > 1e-6]
        if not usable:
            return Node(classes)
        least_gain = np.mean([cut[0] for cut in usable]) - 1e-3
        good = [cut for cut in usable if cut[0] >= least_gain]
        _, _, cut, column = max(good, key=lambda cut: round(cut[1], 9))
        node = _branch(grow, rows, classes, column, train[train[:, column] <= cut, column].max())
        return node if sum(leaf.errors for leaf in node.leaves()) < node.errors else Node(classes)

    return _prune_c45(grow(train, labels), train, labels, confidence).predict(test)


def _c45_cut(values, labels, n_classes):
    def bits(side):
        shares = np.unique(side, return_counts=True)[1] / len(side)
        return -len(side) * (shares @ np.log2(shares))

    n, least = len(labels), np.clip(0.1 * len(labels) / n_classes, 2, 25)
    cuts = [cut for cut in _midpoints(values) if least <= (values < cut).sum() <= n - least]
    if not cuts:
        return 0, 0, 0
    gains = [bits(labels) - bits(labels[values < c]) - bits(labels[values > c]) for c in cuts]
    cut, gain = cuts[np.argmax(np.round(gains, 9))], (max(gains) - np.log2(len(cuts))) / n
    return gain, gain / entropy(np.bincount(values < cut), base=2), cut


def _refill(node, train, labels):
    if not node.children:
        return Node(labels)
    left = train[:, node.column] <= node.threshold
    sides = zip(node.children, (left, ~left), strict=True)
    children = tuple(_refill(child, train[s], labels[s]) for child, s in sides)
    return replace(node, labels=labels, children=children)


def _prune_c45(node, train, labels, confidence):
    def estimate(tree):
        return sum(
            _upper_limit(len(leaf.labels), leaf.errors, confidence) for leaf in tree.leaves()
        )

    if not node.children:
        return node
    left = train[:, node.column] <= node.threshold
    sides = zip(node.children, (left, ~left), strict=True)
    node = replace(
        node, children=tuple(_prune_c45(c, train[s], labels[s], confidence) for c, s in sides)
    )
    raised = _refill(node.children[0 if left.mean() > 0.5 else 1], train, labels)
    if estimate(Node(labels)) <= min(estimate(node), estimate(raised)) + 0.1:
        return Node(labels)
    if estimate(raised) <= estimate(node) + 0.1:
        return _prune_c45(raised, train, labels, confidence)
    return node


def _upper_limit(n, errors, confidence):
    if errors == 0:
        return n * (1 - confidence ** (1 / n))
    z2, rate = norm.isf(confidence) ** 2, (errors + 0.5) / n
    return n * np.roots([1 + z2 / n, -2 * rate - z2 / n, rate**2]).max()

"""CPU time of the 10-fold panel for one individual, beside scikit-learn's, on one core."""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from projections import load, offspring, random_projection, stratified_folds
from scipy.special import softmax
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from handful.arrays import Floats, Ints
from handful.papers.judges.panel import JUDGES, Panel


class ClassClusters(TransformerMixin, BaseEstimator):
    """Memberships of two k-means clusters a class: the first layer of an RBF network."""

    def fit(self, points: Floats, labels: Ints) -> "ClassClusters":
        clusters = 2 * labels
        for label in np.unique(labels):
            rows = labels == label
            clusters[rows] += KMeans(2, n_init=1, random_state=0).fit_predict(points[rows])
        self.gaussians_ = GaussianNB(var_smoothing=0.01).fit(points, clusters)
        return self

    def transform(self, points: Floats) -> Floats:
        return np.nan_to_num(softmax(self.gaussians_.predict_joint_log_proba(points), axis=1))


def scikit_learn_panel(points: Floats, labels: Ints, folds: Ints) -> None:
    """The nearest equivalents. The trees are not pruned, which spares CART five fits in six."""
    points = MinMaxScaler().fit_transform(points)  # the trees work in float32
    for classifier in (
        GaussianNB(),
        make_pipeline(StandardScaler(), LogisticRegression(C=5e7)),
        SVC(kernel="linear"),
        make_pipeline(StandardScaler(), ClassClusters(), LogisticRegression(C=5e7)),
        KNeighborsClassifier(1),
        DecisionTreeClassifier(min_samples_leaf=2),
        DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2),
    ):
        cross_val_predict(classifier, points, labels, cv=PredefinedSplit(folds))


def evolve(
    parents: list[Floats], table: Floats, panel: Panel, rng: np.random.Generator
) -> list[Floats]:
    """The offspring, good and bad, of the tenth round of keeping the best fifth."""
    population = children = parents
    for _ in range(10):
        best = sorted(population, key=panel.classifiability)[-max(len(parents) // 5, 1) :]
        children = [offspring(best[i % len(best)], table, rng) for i in range(len(parents))]
        population = best + children
    return children


def milliseconds(score: Callable[[Floats], object], individuals: list[Floats]) -> float:
    score(individuals[0])
    start = time.process_time()
    for points in individuals:
        score(points)
    return 1000 * (time.process_time() - start) / len(individuals)


def report(individuals: list[Floats], labels: Ints, folds: Ints) -> None:
    panel, sample = Panel(labels, folds), individuals[:20]
    theirs = milliseconds(partial(scikit_learn_panel, labels=labels, folds=folds), sample)
    ratio = theirs / milliseconds(panel.scores, 5 * sample)
    print(f"  {'scikit-learn':20}{theirs:8.2f} ms, {ratio:.0f} times the whole panel")
    for fitness in ("mean", "minimum", "maximum"):
        score = partial(panel.classifiability, fitness=fitness)
        print(f"  {'panel, ' + fitness:20}{milliseconds(score, individuals):8.2f} ms")
    for name in JUDGES:
        alone = Panel(labels, folds, judges=[name])
        print(f"  {name:20}{milliseconds(alone.scores, individuals):8.2f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="holds NAME.npz")
    parser.add_argument("--set", default="wbc", metavar="NAME")
    parser.add_argument("--individuals", type=int, default=100)
    options = parser.parse_args()
    table, labels = load(options.data, options.set)
    folds, rng = stratified_folds(labels), np.random.default_rng(0)
    panel = Panel(labels, folds)
    first = [random_projection(table, rng) for _ in range(options.individuals)]
    for kind, individuals in (("random", first), ("evolved", evolve(first, table, panel, rng))):
        median = np.median([panel.classifiability(points) for points in individuals])
        print(f"{kind} projections of {options.set}, median classifiability {median:.3f}")
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            report(individuals, labels, folds)


if __name__ == "__main__":
    main()

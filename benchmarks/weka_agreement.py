"""Compare the judges with WEKA 3.6 on two-dimensional projections, fold for fold. Needs a JDK."""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from projections import N_FOLDS, load, random_projection, stratified_folds
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import scale

from handful.arrays import Floats, Ints
from handful.papers.judges.panel import JUDGES, Panel, fit_judge

SETS = ("wbc", "crabs", "wine", "vehicle", "sonar")
WEKA_CLASSES = {
    "naive_bayes": "bayes.NaiveBayes",
    "logistic": "functions.Logistic",
    "svm": "functions.SMO",
    "rbf": "functions.RBFNetwork",
    "nearest_neighbour": "lazy.IBk",
    "cart": "trees.SimpleCart",
    "c45": "trees.J48",
}
RANDOMISED = ("rbf", "cart")  # held to WEKA's accuracy; the others to its predictions
LEAST_AGREEMENT = 98.0
MOST_GAP = 1.5


def projections(table: Floats, labels: Ints, n_random: int, seed: int) -> Iterator[Floats]:
    components = PCA(2).fit_transform(scale(table))
    yield components
    # Two classes have one discriminant, so the first component makes up the pair.
    discriminants = LinearDiscriminantAnalysis().fit_transform(table, labels)
    yield np.hstack([discriminants, components])[:, :2]
    rng = np.random.default_rng(seed)
    for _ in range(n_random):
        yield random_projection(table, rng)


def weka_predictions(
    jar: Path, points: Floats, labels: Ints, folds: Ints, judges: Sequence[str] = JUDGES
) -> Ints:
    """(judges, rows) predictions."""
    rows = np.column_stack([folds, labels, points]).tolist()
    driver = Path(__file__).with_name("WekaPredictions.java")
    classes = [f"weka.classifiers.{WEKA_CLASSES[name]}" for name in judges]
    output = subprocess.check_output(
        ["java", "-cp", str(jar), str(driver), *classes],
        input=";".join(",".join(map(repr, row)) for row in rows),
        text=True,
    )
    return np.array([json.loads(line) for line in output.splitlines()])


def our_predictions(points: Floats, labels: Ints, folds: Ints) -> Ints:
    predicted = np.empty((len(JUDGES), len(labels)), np.int64)
    for row, name in zip(predicted, JUDGES, strict=True):
        for fold in range(N_FOLDS):
            test = folds == fold
            row[test] = fit_judge(name, points[~test], labels[~test]).predict(points[test])
    return predicted


def report(agreement: Floats, gaps: Floats) -> bool:
    """Print a line a judge from (projections, judges) percentages. True if all meet the target."""
    print(f"{len(gaps)} projections{'same prediction, %':>27}{'accuracy gap, points':>24}")
    print(f"{'mean':>32}{'worst':>9}{'mean':>15}{'worst':>9}")
    all_met = True
    for name, same, gap in zip(JUDGES, agreement.T, np.abs(gaps).T, strict=True):
        met = gap.mean() <= MOST_GAP if name in RANDOMISED else same.mean() >= LEAST_AGREEMENT
        figures = f"{same.mean():12.2f}{same.min():9.2f}{gap.mean():15.2f}{gap.max():9.2f}"
        print(f"{name:20}{figures}  {'ok' if met else 'MISSED'}")
        all_met &= bool(met)
    return all_met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="holds NAME.npz")
    parser.add_argument("--weka", type=Path, required=True, metavar="JAR")
    parser.add_argument("--sets", nargs="+", default=SETS, metavar="NAME")
    parser.add_argument("--random", type=int, default=4, help="random projections of each set")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    agreement, gaps = [], []
    for name in options.sets:
        table, labels = load(options.data, name)
        folds = stratified_folds(labels)
        for points in projections(table, labels, options.random, options.seed):
            theirs = weka_predictions(options.weka, points, labels, folds)
            agreement.append((our_predictions(points, labels, folds) == theirs).mean(axis=1))
            # The accuracy is the panel's, so that its warm starts are checked too.
            gaps.append(Panel(labels, folds).scores(points) - (theirs == labels).mean(axis=1))
    sys.exit(0 if report(100 * np.array(agreement), 100 * np.array(gaps)) else 1)


if __name__ == "__main__":
    main()

"""Guided projections beside LDA and UMAP: how well seven classifiers do on the two axes."""

import time
import warnings
from pathlib import Path

import datasets
import numpy as np
import peers
from joblib import Parallel, delayed
from scipy import sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from handful import FormulaProjector

SETS = ["wbc", "crabs", "wine", "vehicle", "sonar", "srbct", "pbmc", "mfeat"]


def held_out_score(points, y, train, test):
    trees = [
        DecisionTreeClassifier(criterion=it, min_samples_leaf=5, random_state=0)
        for it in ("gini", "entropy")
    ]
    panel = [
        GaussianNB(),
        LogisticRegression(max_iter=1000),
        SVC(kernel="linear"),
        SVC(),
        KNeighborsClassifier(1),
        *trees,
    ]
    fitted = (make_pipeline(StandardScaler(), it).fit(points[train], y[train]) for it in panel)
    return np.mean([balanced_accuracy_score(y[test], it.predict(points[test])) for it in fitted])


def lda(X, y, train):
    """On at most 700 columns by ANOVA, with shrinkage above 50."""
    X = X.toarray() if sparse.issparse(X) else X
    X = X[:, peers.by_anova(X[train], y[train])[:700]]
    axes = min(2, len(set(y)) - 1)
    kind = {"solver": "eigen", "shrinkage": "auto"} if X.shape[1] > 50 else {}
    model = make_pipeline(StandardScaler(), LinearDiscriminantAnalysis(n_components=axes, **kind))
    return model.fit(X[train], y[train]).transform(X)


def supervised_umap(X, y, train):
    """Of standardised columns; if there are over 700, of the best by ANOVA."""
    from umap import UMAP

    X = X[:, peers.by_anova(X[train], y[train])[:700]]
    X = X.log1p().toarray() if sparse.issparse(X) else X
    X = StandardScaler().fit(X[train]).transform(X)
    model = UMAP(random_state=0).fit(X[train], np.unique(y, return_inverse=True)[1][train])
    points, others = np.empty((len(y), 2)), np.setdiff1d(np.arange(len(y)), train)
    points[train], points[others] = model.embedding_, model.transform(X[others])
    return points


def run(folder, name, train, test, seed):
    X, y, names, _ = datasets.load(folder, name)
    FormulaProjector(max_generations=2).fit(np.eye(8), np.arange(8) % 2)  # loads the kernels
    start = time.perf_counter()
    model = FormulaProjector(random_state=seed).fit(X[train], y[train], feature_names=names).model_
    seconds, points = time.perf_counter() - start, model.transform(X, as_is=True)
    scores = [held_out_score(it, y, train, test) for it in (points, lda(X, y, train))]
    return [*scores, len(model.columns), model.size, seconds], model, points, test


def draw(path, folder, firsts):
    """Each set's first projection, with its held-out rows ringed."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(18, 4.5 * -(-len(firsts) // 4)), layout="constrained")
    for panel, (name, (_, model, points, test)) in zip(
        figure.subplots(-(-len(firsts) // 4), 4).flat, firsts.items(), strict=False
    ):
        colours = np.unique(datasets.load(folder, name)[1], return_inverse=True)[1]
        panel.scatter(*points.T, c=colours, cmap="tab10", vmin=0, vmax=9, s=10)
        panel.scatter(*points[test].T, facecolors="none", edgecolors="black", linewidths=0.4, s=14)
        panel.set_title(f"{name}: {len(model.columns)} columns, size {model.size}")
    figure.savefig(path, dpi=90)


def main(args):
    print(f"{'':10} {'Handful':>8} {'LDA':>8} {'columns':>8} {'size':>8} {'seconds':>8}")
    firsts, rows = {}, []
    for name in args.sets:
        splits = datasets.splits(args.data, name, args.shuffle)
        calls = [
            delayed(run)(args.data, name, *it, seed) for seed in range(args.seeds) for it in splits
        ]
        results = Parallel(args.jobs)(calls)
        figures, firsts[name] = np.array([it[0] for it in results]), results[0]
        rows.append([*figures[:, :2].mean(axis=0), *np.median(figures[:, 2:], axis=0)])
        print(f"{name:10}", *(f"{it:8.3f}" for it in rows[-1]), flush=True)
    summary = [*np.mean(rows, axis=0)[:2], *np.median(rows, axis=0)[2:]]
    print(f"{'all':10}", *(f"{it:8.3f}" for it in summary), " (means of scores, then medians)")
    for name in args.umap:
        X, y, _, _ = datasets.load(args.data, name)
        splits = datasets.splits(args.data, name, args.shuffle)
        scores = [held_out_score(supervised_umap(X, y, it[0]), y, *it) for it in splits]
        print(f"{name:10} {np.mean(scores):8.3f} for supervised UMAP", flush=True)
    if args.plot:
        draw(args.plot, args.data, firsts)
        print(*(f"\n{name}: {first[1]}" for name, first in firsts.items()), sep="\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    parser = datasets.parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--umap", nargs="*", default=[], help="sets to draw with UMAP too")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--shuffle", type=int, default=0, help="draw fresh splits with this seed")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--plot", type=Path, help="draw the pictures here, and print their axes")
    main(parser.parse_args())

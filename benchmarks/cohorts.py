"""From one study to another: balanced accuracy, averaged over each set's test cohorts.

Every model is fitted on the training studies alone, on at most 20 columns. A cohort that aligning
refuses counts as chance. Whole cohorts are aligned with mix="same". Thinned ones, and each class
alone, are aligned with their mix stated.
"""

import warnings

import datasets
import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale

from handful import HandfulError, TeamClassifier
from handful.schema.align import FEWEST_COHORT_ROWS

COLUMNS = 20
THINNINGS = 5  # draws with each class as the common one
TSP_CANDIDATES = 400


def filled(X):
    return np.where(np.isnan(X), np.nan_to_num(np.nanmedian(X, axis=0)), X)


def top_pairs(X, is_class, count):
    """Tan et al.'s k-TSP: disjoint pairs by their score, and then by their gap in rank."""
    ranks = rankdata(X, axis=1)
    gaps = ranks[is_class].mean(axis=0) - ranks[~is_class].mean(axis=0)
    genes = np.argsort(-np.abs(gaps))[:TSP_CANDIDATES]
    above = (X[:, genes, None] > X[:, None, genes]).astype(np.float32)
    scores = above[is_class].mean(axis=0) - above[~is_class].mean(axis=0)
    ties = gaps[genes, None] - gaps[genes]
    pairs, used = [], set()
    for at in np.lexsort((-ties.ravel(), -scores.round(6).ravel())):
        pair = tuple(genes[list(np.unravel_index(at, scores.shape))])
        if pair[0] != pair[1] and used.isdisjoint(pair):
            pairs.append(pair)
            used.update(pair)
            if len(pairs) == count:
                break
    return np.transpose(pairs)


def k_tsp(X, y):
    """Nine pairs vote on two classes. More classes share ten, each against the rest."""
    X, classes = filled(X), np.unique(y)
    sides = classes[1:] if len(classes) == 2 else classes
    count = COLUMNS // 2 - 1 if len(classes) == 2 else COLUMNS // 2 // len(classes)
    pairs = [top_pairs(X, y == it, count) for it in sides]

    def predict(new):
        new = filled(new)
        votes = [(new[:, left] > new[:, right]).mean(axis=1) for left, right in pairs]
        return classes[np.argmax([1 - votes[0], *votes] if len(classes) == 2 else votes, axis=0)]

    return predict


def aligned_peer(X, y, studies):
    """The best columns by ANOVA and a logistic regression, standardised within each cohort."""
    scores = np.empty_like(X)
    for study in np.unique(studies):
        scores[studies == study] = scale(filled(X[studies == study]))
    steps = SelectKBest(k=COLUMNS), LogisticRegression(class_weight="balanced", max_iter=1000)
    fitted = make_pipeline(*steps).fit(scores, y)
    return lambda new: fitted.predict(scale(filled(new)))


def fit(X, y, studies, seed, terms="any"):
    groups = studies if len(set(studies)) > 1 else None
    return TeamClassifier(COLUMNS, terms=terms, random_state=seed).fit(X, y, groups=groups).model_


def as_is(model):
    return lambda new: model.predict(new, as_is=True)


def aligned(model, mix="same"):
    return lambda new: model.aligned_to(new, mix).predict(new)


def mix_of(y):
    return pd.Series(y).value_counts(normalize=True).to_dict()


def score(predict, X, y, refusals):
    try:
        found = balanced_accuracy_score(y, predict(X))
    except HandfulError:
        refusals.append(True)
        return 1 / max(len(set(y)), 2)
    refusals.append(False)
    return found


def thinned(y, generator):
    """The most rows in which one class has four for each one of every other, class by class."""
    rows = {label: np.flatnonzero(y == label) for label in np.unique(y)}
    for common in [*rows] * THINNINGS:
        rarest = min(len(it) for label, it in rows.items() if label != common)
        few = max(1, min(rarest, round(len(rows[common]) / 4)))
        counts = dict.fromkeys(rows, few) | {common: 4 * few}
        yield np.concatenate([generator.permutation(rows[it])[: counts[it]] for it in rows])


def at_home(X, y, studies, seed):
    """The plain and the aligned model on held-out thirds of the training rows."""
    scores = []
    for inside, outside in StratifiedKFold(3, shuffle=True, random_state=0).split(X, y):
        model = fit(X[inside], y[inside], studies[inside], seed)
        scores.append([score(it(model), X[outside], y[outside], []) for it in (as_is, aligned)])
    return dict(zip(["At home", "At home, aligned"], np.mean(scores, axis=0), strict=True))


def measure(folder, name, seed, refusals):
    X, y, _, is_test = datasets.load(folder, name)
    studies = np.load(folder / f"{name}.npz")["cohort"]
    training = X[~is_test], y[~is_test], studies[~is_test]
    model, generator = fit(*training, seed), np.random.default_rng(0)
    widest = model.front.at_most(COLUMNS)
    methods = {
        "As is": as_is(model),
        "Pairs": fit(*training, seed, "pairs").predict,
        "k-TSP": k_tsp(*training[:2]),
        "Aligned": aligned(model),
        "Aligned, widest": aligned(widest),
        "Aligned peer": aligned_peer(*training),
    }
    results = []
    for study in np.unique(studies[is_test]):
        new, truth = X[studies == study], y[studies == study]
        row = {it: score(methods[it], new, truth, refusals.setdefault(it, [])) for it in methods}
        draws = list(thinned(truth, generator))
        for name, chosen in ("Aligned", model), ("Aligned, widest", widest), ("Aligned peer", None):
            refused, scores = refusals.setdefault(f"{name}, 4:1", []), []
            for rows in draws:
                predict = aligned(chosen, mix_of(truth[rows])) if chosen else methods[name]
                scores.append(score(predict, new[rows], truth[rows], refused))
            row[f"{name}, 4:1"] = np.mean(scores)
        refused, scores = refusals.setdefault("Aligned, one class", []), []
        for label in np.unique(truth):
            if (alone := truth == label).sum() >= FEWEST_COHORT_ROWS:
                scores.append(score(aligned(model, {label: 1}), new[alone], truth[alone], refused))
        row["Aligned, one class"] = np.mean(scores)
        results.append(row)
    return dict(pd.DataFrame(results).mean()) | at_home(*training, seed)


def main():
    parser = datasets.parser(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    refusals, rows = {}, {}
    for name in sorted(it.stem for it in args.data.glob("xc_*.npz")):
        runs = [measure(args.data, name, seed, refusals) for seed in range(args.seeds)]
        rows[name] = pd.DataFrame(runs).mean()
    table = pd.DataFrame(rows).T
    table.loc["Mean"] = table.mean()
    print(table.round(3).to_string())
    print("Refused:", {it: f"{sum(no)} of {len(no)}" for it, no in refusals.items()})


if __name__ == "__main__":
    main()

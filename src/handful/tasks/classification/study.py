"""Validating a classifier, and the methods that it is compared with."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, ridge_regression
from sklearn.preprocessing import StandardScaler, label_binarize
from sklearn.utils.class_weight import compute_sample_weight

from handful.arrays import Floats, Ints
from handful.measures.classes import Classified
from handful.measures.intervals import Estimate, with_interval
from handful.papers.judges.sparse_c45 import sweep
from handful.sampling import sample_rows
from handful.study.baselines import (
    BOOSTED,
    BOOSTED_EXPLAINED,
    DENSE_CELLS,
    POOL,
    WIDTHS,
    Entry,
    Matrices,
    binned,
    boosting,
    by_width,
    first_penalty,
    lasso_path,
    widths,
)
from handful.study.classes import ClassStudy
from handful.study.comparison import CurveComparison
from handful.study.rows import Rows, Split
from handful.study.task import FoldResult, Prediction
from handful.study.validation import Validation
from handful.tasks.classification.risks import Risks
from handful.wording import percent, printable

_EXPLAINED = {
    "Lasso": "Logistic regression with an L1 penalty, which picks columns as it shrinks them.",
    "Ridge elimination": "Ridge regression drops its weakest tenth of the columns, again and "
    "again. Logistic regression is fitted to those that are left.",
    "ANOVA + logistic": "Logistic regression on the columns that are best one at a time.",
    "C4.5": "A decision tree, pruned until it is small.",
    "MaxEnt": "Logistic regression on every column, with the small weights then dropped.",
    BOOSTED: BOOSTED_EXPLAINED,
}

CONFIDENCES = (0.5, 0.25, 0.1, 0.03, 1e-2, 1e-3, 1e-4, 1e-6, 1e-8, 1e-10, 1e-12)
_WIDER = (200, 500, 1_000, 2_000, 5_000, 10_000, 20_000, 50_000, 100_000)
_TREE_ROWS = 50_000  # its memory is rows times nodes, and on noisy rows the nodes keep pace
_RIDGE_PENALTY, _RIDGE_KEEPS = 0.3, 0.9  # for each row; and the share of columns kept at each step


def anova(data: Matrices) -> Iterator[Entry]:
    """The best columns by ANOVA's F, then logistic regression that weighs the classes alike."""
    data = data.logged()
    ranking = data.ranking()
    for width in widths(data):
        yield _logistic("ANOVA + logistic", width, data, data.best(ranking, width))


def lasso(data: Matrices) -> Iterator[Entry]:
    """Many classes go one against the rest."""
    sample, pool = _pooled(data.logged(), POOL)
    train, held_out = sample.scaled(pool)
    classes = np.unique(sample.y)
    sides = classes[1:] if len(classes) == 2 else classes
    losses = [partial(_balanced_logistic, sample.y == side) for side in sides]
    first = max(first_penalty(train, loss) for loss in losses)

    def path() -> Iterator[Entry]:
        for fitted in zip(*(lasso_path(train, loss, first) for loss in losses), strict=True):
            weights, intercepts = map(np.array, zip(*fitted, strict=True))
            count, scores = data.count(pool[weights.any(axis=0)]), held_out @ weights.T + intercepts
            if len(classes) == 2:
                yield Entry("Lasso", 0, count, classes[1 * (scores[:, 0] > 0)], scores[:, 0])
            else:
                yield Entry("Lasso", 0, count, classes[scores.argmax(axis=1)])

    return by_width(path(), data)


def ridge_elimination(data: Matrices) -> Iterator[Entry]:
    data = data.logged()
    most = max(POOL, DENSE_CELLS // len(data.y)) if data.is_dense else POOL
    sample, kept = _pooled(data, most)
    pool, cells = kept.copy(), StandardScaler().fit_transform(sample.train[:, kept].toarray())
    # RidgeClassifier with balanced classes, but centred and weighted once for all its fits.
    truth = label_binarize(sample.y, classes=np.unique(sample.y), neg_label=-1)
    shares = compute_sample_weight("balanced", sample.y)
    cells, truth = (
        np.asfortranarray((part - np.average(part, 0, shares)) * np.sqrt(shares)[:, None])
        for part in (cells, truth)
    )
    ridge = partial(ridge_regression, y=truth, alpha=_RIDGE_PENALTY * len(cells), check_input=False)
    for width in reversed(widths(data)):
        while (count := data.count(kept)) > width:
            weights = ridge(cells[:, pool.searchsorted(kept)])
            ranking = kept[np.argsort(-np.linalg.norm(np.atleast_2d(weights), axis=0))]
            kept = np.intersect1d(kept, data.best(ranking, max(width, int(count * _RIDGE_KEEPS))))
        yield _logistic("Ridge elimination", width, data, kept)


def c45(data: Matrices) -> Iterator[Entry]:
    if len(data.y) > _TREE_ROWS:
        data = data.rows(np.random.default_rng(0).choice(len(data.y), _TREE_ROWS, False))
    trees = sweep(data.train, data.y, data.held_out, CONFIDENCES)
    for confidence, tree in zip(CONFIDENCES, trees, strict=True):
        yield Entry("C4.5", confidence, data.count(tree.columns), tree.predicted)


def maxent(data: Matrices) -> Iterator[Entry]:
    """As in the paper: unscaled columns, and small weights ignored without fitting again."""
    train = data.train.toarray() if data.is_dense else data.train.tocsr()
    model = LogisticRegression(max_iter=1_000).fit(train, data.y)
    weights = model.coef_
    largest = np.zeros(data.features.max() + 1)
    np.maximum.at(largest, data.features, np.abs(weights).max(axis=0))
    thresholds = np.sort(largest)[::-1]
    n_columns = data.n_columns
    for width in (*(width for width in WIDTHS + _WIDER if width < n_columns), np.inf):
        threshold = thresholds[int(width) - 1] if width <= len(thresholds) else 0.0
        model.coef_ = np.where(np.abs(weights) >= threshold, weights, 0)
        columns = data.count(model.coef_.any(axis=0))
        yield _entry("MaxEnt", width, columns, model, data.held_out)


def boosted(data: Matrices) -> Iterator[Entry]:
    """A ceiling: what can be had from up to a thousand columns, with no care for reading it."""
    from sklearn.ensemble import HistGradientBoostingClassifier  # only a comparison needs it

    sample, columns = _pooled(data.logged(), POOL)
    train, held_out = binned(*sample.dense(columns))
    model = HistGradientBoostingClassifier(class_weight="balanced", **boosting(len(train)))
    yield _entry(BOOSTED, POOL, data.count(columns), model.fit(train, sample.y), held_out)


class TeamStudy(ClassStudy):
    baselines = anova, lasso, ridge_elimination, c45, maxent, boosted
    explained = _EXPLAINED
    ceilings = (BOOSTED,)

    def predict(self, model: Any, split: Split) -> Prediction:
        model = split.aligned(model)
        table = model._read(split.held_out.table)
        predicted = self.codes(model.predict(table, as_is=True)).astype(np.int16)
        probabilities = np.zeros((table.n_rows, len(self.classes)))
        probabilities[:, self.codes(model.classes)] = model.predict_proba(table, as_is=True)
        return Prediction(predicted, probabilities)

    def held_out(self, rows: Rows, said: Mapping[int, Any]) -> Classified:
        own, risks = self.estimator.model_.risks, rows.pooled(said, "details")
        prevalence = np.array(own.mix) if self.has_prevalence else None
        if prevalence is not None and rows.n_folds:  # a fold's risks are at the training mix
            risks *= prevalence / _training_mix(rows)
            risks /= risks.sum(axis=1, keepdims=True)
        return replace(
            self.plain(rows, said),
            risks=risks,
            folds=rows.folds(),
            positive=own.positive,
            prevalence=prevalence,
            weights=rows.scored.table.rules.weights(rows.scored.y),
        )

    def tables(self, rows: Rows, results: dict[int, FoldResult], held_out: Any) -> dict[str, Any]:
        tables = super().tables(rows, results, held_out) | held_out.curves()
        probabilities = rows.pooled(results, "details")
        labels, names = tables["predictions"], [f"p_{label}" for label in self.classes]
        tables["predictions"] = labels.join(pd.DataFrame(probabilities, labels.index, names))
        if len(self.classes) > 2:
            tables["class_measures"] = held_out.class_measures()
        return tables

    def other_evidence(self, validation: Validation) -> str | None:
        """A threshold can bring balanced accuracy down to chance, but does not move the AUC."""
        if validation.roc is None:
            return None
        auc = Estimate(*validation.measures.loc["AUC", list(Estimate._fields)])
        if not auc.low > 0.5:
            return None
        return (
            f"It ranks the rows better than chance, with an AUC of {with_interval(auc)}, but at "
            "this threshold balanced accuracy does not show it."
        )

    def in_brief(self, validation: Validation) -> str:
        scores, positive = validation.measures["score"].dropna(), self.estimator.model_.positive
        if not {"sensitivity", "specificity"} <= set(scores.index):
            return super().in_brief(validation)
        found, cleared = map(percent, scores[["sensitivity", "specificity"]])
        return (
            f"It finds {found} of the '{printable(str(positive))}' rows (sensitivity), and clears "
            f"{cleared} of the others (specificity)."
        )

    def baseline_held_out(self, rows: Rows, entries: Mapping[int, Entry]) -> Classified:
        plain = self.plain(rows, entries)
        if len(self.classes) > 2 or any(entry.scores is None for entry in entries.values()):
            return plain
        risks = expit(np.outer(rows.pooled(entries, "scores"), [-1.0, 1.0]))
        return replace(plain, risks=risks, folds=rows.folds(), positive=1)

    def compare(self, rows: Rows, own: Validation, results: dict[int, Any]) -> CurveComparison:
        """The others have balanced thresholds. Beside one that is not, only rankings compare."""
        found = super().compare(rows, own, results)
        return replace(found, measure="AUC") if self.estimator.model_.aim else found

    def search(self) -> str:
        if self.estimator.search == "classic":
            return "SBB, the genetic programming of Doucette, Lichodzijewski and Heywood (2009)"
        return super().search()

    def decisions(self) -> list[str]:
        model, sentences = self.estimator.model_, []
        if model.positive is not None:
            sentences.append(f"The positive class was {printable(str(model.positive))}.")
        for measure in ("sensitivity", "specificity"):
            if (target := getattr(self.estimator, measure)) is not None:
                sentences.append(
                    f"The threshold was set for a {measure} of {100 * target:g}% on inner "
                    "held-out rows."
                )
        if self.has_prevalence:
            mix = (f"{100 * share:.3g}% {label}" for label, share in model.prevalence.items())
            sentences.append(printable(f"Risks were adjusted to a mix of {', '.join(mix)}."))
        return sentences

    def for_folds(self, rows: Rows) -> Any:
        """The rarer class of one fold need not be that of all the rows."""
        place = _training_risks(rows).positive
        if place is None or self.estimator.positive is not None:
            return self.estimator
        return clone(self.estimator).set_params(positive=self.classes.tolist()[place])

    def required_alone(self, model: Any, split: Split) -> Any:
        """A card coarsens a required column, and a mere copy of it would then seem to add."""
        if self.estimator.terms != "points":
            return super().required_alone(model, split)
        alone = {"terms": "any", "only": self.estimator.require, "positive": model.positive}
        estimator, train = clone(self.estimator).set_params(**alone, verbose=False), split.train
        # A warning of this fit would be taken for one about the user's model.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return estimator.fit(train.table, train.y, groups=train.groups).model_

    def check_prevalence(self, prevalence: Any, rows: Rows) -> None:
        _training_risks(rows).at(prevalence, self.classes)


def _training_mix(rows: Rows) -> NDArray[Any]:
    counts = np.bincount(rows.strata.codes, rows.data.table.rules.weights(rows.data.y))
    return counts / counts.sum()


def _training_risks(rows: Rows) -> Risks:
    names = [str(label) for label in rows.strata.names]
    return Risks.of(_training_mix(rows).tolist(), [0.0] * len(names), names)


def _balanced_logistic(truth: Any, scores: Floats) -> tuple[Floats, Floats]:
    weights, risks = 1 / (2 * np.where(truth, truth.mean(), 1 - truth.mean())), expit(scores)
    return weights * (risks - truth), weights * risks * (1 - risks)


def _entry(method: str, setting: float, columns: int, model: Any, rows: Any) -> Entry:
    is_binary = len(model.classes_) == 2
    scores = model.decision_function(rows).astype(np.float32) if is_binary else None
    return Entry(method, setting, columns, model.predict(rows), scores)


def _pooled(data: Matrices, most: int) -> tuple[Matrices, Ints]:
    """The best columns by F, in their own order, and as many rows as there is room for."""
    columns = np.sort(data.ranking()[:most])
    return data.rows(sample_rows(data.y, DENSE_CELLS // len(columns))), columns


def _logistic(method: str, width: int, data: Matrices, columns: Ints) -> Entry:
    train, held_out = data.scaled(columns)
    model = LogisticRegression(class_weight="balanced", max_iter=300)
    if data.y.max() > 1:  # many classes take seconds, and a third as long this way
        train, model = train.astype(np.float32), model.set_params(solver="newton-cg")
    return _entry(method, width, data.count(columns), model.fit(train, data.y), held_out)

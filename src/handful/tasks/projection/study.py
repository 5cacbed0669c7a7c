"""Validating a picture: the judges learn the training points and label the rest.

The functions take splits whose training rows hold the codes of their classes.
"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, stats
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import euclidean_distances

from handful.arrays import Floats, Ints
from handful.measures.classes import detection
from handful.papers.mog3p.classifiers import TrainedJudge, majority, named
from handful.sampling import sample_rows
from handful.study.baselines import Matrices, encode, unasked
from handful.study.classes import ClassStudy
from handful.study.comparison import HANDFUL, Comparison, lead_table, stacked
from handful.study.rows import TEST, Rows, Split
from handful.study.task import FoldResult, Prediction
from handful.study.validation import Validation
from handful.wording import table_lines

JUDGED_ROWS = 2_000  # the most that a judge learns from
ALL_COLUMNS = "All columns"
_EXPLAINED = {
    "PCA": "The directions in which the rows vary most, whatever their class.",
    "MDS": "A picture that keeps the distances between rows, whatever their class.",
    "MDA": "Fisher's discriminants: the weighted sums of many columns that best part the classes.",
    ALL_COLUMNS: "No picture at all. It is a ceiling, and takes no part in the verdict.",
}

Coordinates = tuple[Floats, Floats]  # of the training rows and the held-out ones

_MDS_ROWS = 2_500
_MDA_COLUMNS, _FEW_COLUMNS = 700, 50
_ALL_CELLS = 5_000_000
LIMITS = {
    "MDS": f"it takes at most {_MDS_ROWS:,} rows",
    "MDA": "it needs columns that vary within the classes",
    ALL_COLUMNS: f"the judges take at most {_ALL_CELLS:,} cells",
}


class Picture(NamedTuple):
    """One split's points, and what the judges made of them."""

    train_rows: Ints
    train_points: Floats
    held_out_points: Floats
    votes: dict[str, Ints]  # each judge's class for each held-out row

    @property
    def majority(self) -> Ints:
        return majority(self.votes.values())

    def scores(self, labels: Ints) -> pd.DataFrame:
        """Of each judge, given the held-out labels."""
        scores = [
            (judge, detection(labels, vote), float(np.mean(labels == vote)))
            for judge, vote in self.votes.items()
        ]
        return pd.DataFrame(scores, columns=["judge", "detection", "accuracy"])

    def points(
        self, held_out_rows: Ints, labels: NDArray[Any], known: NDArray[Any]
    ) -> pd.DataFrame:
        """`labels` are those of the held-out rows, and `known` those of all the study's rows."""
        axes = np.vstack([self.train_points, self.held_out_points]).T
        return pd.DataFrame(
            {
                "row": np.concatenate([self.train_rows, held_out_rows]),
                "held_out": np.arange(axes.shape[1]) >= len(self.train_rows),
                "label": np.concatenate([known[self.train_rows], labels]),
            }
            | {f"axis{number}": axis for number, axis in enumerate(axes, start=1)}
        )


def judge(train: Floats, labels: Ints, held_out: Floats, judges: Sequence[Any]) -> dict[str, Ints]:
    """Each judge's class for each held-out point."""
    votes = {}
    for name, classifier in named(judges).items():
        try:
            trained = TrainedJudge.of(classifier, train, labels)
            votes[name] = trained.predict(held_out).astype(np.int16)
        except ValueError:  # as in the search, a classifier that fails is wrong on every row
            votes[name] = np.full(len(held_out), -1, np.int16)
    return votes


def draw(model: Any, split: Split, judges: Any) -> Picture:
    some = sample_rows(split.train.y, JUDGED_ROWS)
    train = model.transform(split.train.table.rows(some), as_is=True)
    held_out = split.aligned(model).transform(split.held_out.table, as_is=True)
    votes = judge(train, split.train.y[some], held_out, judges)
    return Picture(split.train_rows[some], train, held_out, votes)


def picture_points(rows: Rows, pictures: dict[int, Picture]) -> pd.DataFrame:
    frames = {}
    for number, picture in pictures.items():
        inside = rows.folds() == number
        frames[number] = picture.points(
            rows.scored_rows[inside], rows.scored.y[inside], rows.data.y
        )
    return stacked(frames, "fold")


class Beside(NamedTuple):
    """A projection's `Study.baselines`: its own points and scores, with those of other methods."""

    points: pd.DataFrame  # as in ProjectionComparison
    table: pd.DataFrame | None  # of held-out scores, by judge (down) and method
    leads: pd.DataFrame | None = None  # as in Comparison


@dataclass(frozen=True, eq=False, repr=False)
class ProjectionComparison(Comparison):
    scores: pd.DataFrame  # method, fold, judge, detection, accuracy
    table: pd.DataFrame  # mean balanced accuracy, by judge and "mean" (down) and method
    tests: pd.DataFrame  # method, judge, difference (Handful's lead), p, corrected_p
    points: pd.DataFrame  # method, and then as in Validation.points
    left_out: dict[str, str]  # why, by method

    title: ClassVar = "By the vote of the classifiers:"

    def __str__(self) -> str:
        rows = [
            [name, *(f"{score:.3f}" for score in row)] for name, *row in self.table.itertuples()
        ]
        tests = self.tests[self.tests["judge"] == "mean"].set_index("method")
        for name, column in {"p, paired t-test": "p", "p, corrected": "corrected_p"}.items():
            found = tests[column].reindex(self.table.columns)
            if found.notna().any():
                rows.append([name, *("" if np.isnan(p) else f"{p:.2g}" for p in found)])
        header = ["classifier", *self.table.columns]
        return "\n".join(
            [
                "Held-out balanced accuracy under each classifier:",
                "",
                *table_lines(header, rows, "<" + ">" * (len(header) - 1)),
                *(f"{method} was left out: {why}." for method, why in self.left_out.items()),
                "",
                super().__str__(),
            ]
        )


def mean_table(scores: pd.DataFrame, measure: str) -> pd.DataFrame:
    table = scores.pivot_table(measure, "judge", "method", sort=False)
    return pd.concat([table, table.mean().to_frame("mean").T]).rename_axis("judge")


def paired_tests(scores: pd.DataFrame, measure: str, own: str, n_folds: int) -> pd.DataFrame:
    """One method against each of the others, under each judge and on the judges' mean."""
    by_fold = scores.pivot_table(measure, ["method", "fold"], "judge", sort=False)
    by_fold["mean"] = by_fold.mean(axis=1)
    records = [
        (method, judge, leads.mean(), *paired_p(leads.dropna().to_numpy(), n_folds))
        for method in scores["method"].unique()
        if method != own
        for judge, leads in (by_fold.loc[own] - by_fold.loc[method]).items()
    ]
    return pd.DataFrame(records, columns=["method", "judge", "difference", "p", "corrected_p"])


def paired_p(differences: Floats, n_folds: int) -> tuple[float, float]:
    """The two-sided p of a paired t-test over folds: plain, and corrected for their overlap.

    There may be several repeats of the `n_folds` folds.
    """
    count, mean = len(differences), abs(differences.mean())
    if count < 2:
        return np.nan, np.nan
    if (variance := differences.var(ddof=1)) < 1e-24:
        return (1.0, 1.0) if mean < 1e-12 else (np.nan, np.nan)
    shares = np.array([1 / count, 1 / count + 1 / (n_folds - 1)])
    plain, corrected = 2 * stats.t.sf(mean / np.sqrt(variance * shares), count - 1)
    return float(plain), float(corrected)


def pca(data: Matrices, n_axes: int) -> Coordinates:
    train, held_out = _standardised(data)
    most = min(train.shape) - sparse.issparse(train)  # that scikit-learn can find
    model = PCA(min(n_axes, most), random_state=0).fit(train)
    return model.transform(train), model.transform(held_out)


def mds(data: Matrices, n_axes: int) -> Coordinates | None:
    """It has no formula for new rows, so it places all the rows at once. It sees no label."""
    from sklearn.manifold import smacof  # only a comparison needs it

    if data.train.shape[0] + data.held_out.shape[0] > _MDS_ROWS:
        return None
    parts = _standardised(data)
    distances = euclidean_distances((sparse if sparse.issparse(parts[0]) else np).vstack(parts))
    start = np.vstack(pca(data, n_axes))
    points = smacof((distances + distances.T) / 2, init=start, n_init=1, max_iter=100, eps=1e-6)[0]
    return points[: len(data.y)], points[len(data.y) :]


def mda(data: Matrices, n_axes: int) -> Coordinates | None:
    """Fisher's discriminants, of which there is one fewer than there are classes."""
    data = data.logged()
    train, held_out = data.scaled(data.ranking()[:_MDA_COLUMNS])
    shrunk = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.5)
    model = shrunk if train.shape[1] > _FEW_COLUMNS else LinearDiscriminantAnalysis()
    try:
        model.fit(train, data.y)
    except (ValueError, IndexError, np.linalg.LinAlgError):
        return None
    points = model.transform(train)[:, :n_axes], model.transform(held_out)[:, :n_axes]
    return points if points[0].size else None


def all_columns(data: Matrices, _: int) -> Coordinates | None:
    n_rows = data.train.shape[0] + data.held_out.shape[0]
    return data.dense(slice(None)) if n_rows * len(data.features) <= _ALL_CELLS else None


def _standardised(data: Matrices) -> tuple[Any, Any]:
    """Sparse columns are only logged: scaling would make the rarest words the largest."""
    if not data.is_dense:
        data = data.logged()
        if data.train.shape[1] > _FEW_COLUMNS:
            return data.train, data.held_out
    return data.scaled(slice(None))


BESIDE = {"PCA": pca, "MDA": mda}  # the methods that are shown unasked
_COMPARED = {"PCA": pca, "MDS": mds, "MDA": mda, ALL_COLUMNS: all_columns}


def baseline_pictures(
    split: Split,
    n_axes: int,
    judges: Sequence[Any],
    methods: Mapping[str, Any] = _COMPARED,
    guard: Callable[[str], Any] = nullcontext,
) -> dict[str, Picture]:
    """By method, less any that cannot take these rows. Each is run within `guard(name)`."""
    some, pictures = sample_rows(split.train.y, JUDGED_ROWS), {}
    encoded = cache(partial(encode, split._replace(train=split.train[some])))
    for name, method in methods.items():
        with guard(name):
            data = encoded()
            with warnings.catch_warnings(action="ignore"):  # of collinear columns
                points = method(data, n_axes)
            if points is not None:
                votes = judge(points[0], data.y, points[1], judges)
                inside, outside = (
                    part[:, :0].copy() if name == ALL_COLUMNS else part for part in points
                )
                pictures[name] = Picture(split.train_rows[some], inside, outside, votes)
    return pictures


class ProjectionStudy(ClassStudy):
    @property
    def judges(self) -> Any:
        return self.estimator._settings().judges

    def predict(self, model: Any, split: Split) -> Prediction:
        picture = draw(model, self.coded(split), self.judges)
        return Prediction(picture.majority, picture)

    def tables(self, rows: Rows, results: dict[int, FoldResult], held_out: Any) -> dict[str, Any]:
        pictures = {number: fold.details for number, fold in results.items()}
        own = {"judges": self._scores(rows, pictures), "points": picture_points(rows, pictures)}
        return super().tables(rows, results, held_out) | own

    def search(self) -> str:
        if self.estimator.search == "classic":
            return "MOG3P, the genetic programming of Icke and Rosenberg (2010)"
        return "an evolutionary search for formulas that draw the classes apart"

    def decisions(self) -> list[str]:
        return ["A held-out row was labelled by a vote of classifiers that saw only the picture."]

    def run_baselines(self, rows: Rows, checkpoints: Any, number: int) -> Any:
        split = self.coded(rows.split(number))
        return baseline_pictures(split, self.estimator.n_components, self.judges)

    def compare(self, rows: Rows, own: Validation, results: dict[int, Any]) -> ProjectionComparison:
        judged, drawn, votes = {HANDFUL: own.judges}, {HANDFUL: own.points}, {HANDFUL: own.held_out}
        for method in _COMPARED:
            if all(method in found for found in results.values()):
                pictures = {number: found[method] for number, found in results.items()}
                judged[method] = self._scores(rows, pictures)
                votes[method] = self.plain(rows, pictures, "majority")
                if method != ALL_COLUMNS:
                    drawn[method] = picture_points(rows, pictures)
        scores = stacked(judged, "method")
        return ProjectionComparison(
            leads=lead_table(votes, {HANDFUL: own.folds["columns"].mean()}),
            measure=self.score.name,
            explained=_EXPLAINED,
            ceilings=(ALL_COLUMNS,),
            scores=scores,
            table=mean_table(scores, "detection"),
            tests=paired_tests(scores, "detection", HANDFUL, rows.n_folds),
            points=stacked(drawn, "method"),
            left_out={method: why for method, why in LIMITS.items() if method not in judged},
        )

    def beside(self, rows: Rows, own: Validation | None, comparison: Any, hurry: bool) -> Beside:
        if own is None:
            return Beside(self._unvalidated(rows, hurry), None)
        if comparison is None:
            drawn = {n: self._cheap(rows.split(n), self.judges, hurry) for n in rows.splits}
            comparison = self.compare(rows, own, drawn)
        return Beside(comparison.points, comparison.table, comparison.leads)

    def _cheap(self, split: Split, judges: Any, hurry: bool) -> dict[str, Picture]:
        if hurry:
            return {}
        n_axes = len(self.estimator.model_.axes)
        return baseline_pictures(self.coded(split), n_axes, judges, BESIDE, unasked)

    def _unvalidated(self, rows: Rows, hurry: bool) -> pd.DataFrame:
        data, first = rows.data, np.arange(1)
        # The methods need some held-out row, so one stands in, and is then dropped.
        split = Split(data, data[first], np.arange(len(data.y)), first, rows.choice)
        own = draw(self.estimator.model_, self.coded(split), judges=())
        frames = [
            picture.points(first, data.y[first], data.y)[:-1].assign(method=method, fold=TEST)
            for method, picture in ({HANDFUL: own} | self._cheap(split, (), hurry)).items()
        ]
        return pd.concat(frames, ignore_index=True)

    def _scores(self, rows: Rows, pictures: dict[int, Picture]) -> pd.DataFrame:
        codes, folds = self.codes(rows.scored.y), rows.folds()
        frames = {n: picture.scores(codes[folds == n]) for n, picture in pictures.items()}
        return stacked(frames, "fold")

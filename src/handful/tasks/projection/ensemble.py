"""What a whole front of pictures can do: vote on new rows, and show its common parts."""

from collections import Counter
from typing import Any, NamedTuple, Self

import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from handful.errors import HandfulError, require_count
from handful.estimators.checking import warn_if_unlike_training
from handful.formula.printing import to_text
from handful.io.annotated import by_row, table_for, training_table
from handful.model.front import Front
from handful.papers.judges.panel import JUDGES
from handful.papers.mog3p.classifiers import TrainedJudge, majority, named
from handful.sampling import sample_rows
from handful.schema.table import Table
from handful.targets.classes import check_labels, encode_labels
from handful.tasks.projection.estimator import FormulaProjector
from handful.tasks.projection.model import Projection

_TRAINING_ROWS = 10_000


class Voter(NamedTuple):
    projection: Projection
    judge: str
    classifier: TrainedJudge


class ProjectionEnsemble(ClassifierMixin, BaseEstimator):
    """A majority vote over the best-scoring projections of a front, each with a classifier.

    Parameters
    ----------
    projections : FormulaProjector, Front or None
        A projector is cloned and fitted, so that cross-validation repeats its search. A front is
        used as it is. None is the default FormulaProjector.
    n_projections : int
        The most projections that vote.
    judge : str, scikit-learn classifier or None
        The classifier of every projection. None gives each the judge that scored best on it.

    Attributes
    ----------
    voters_ : list of Voter
        Each `projection` with the name of its `judge`, the best first.
    classes_
        As in scikit-learn.

    Examples
    --------
    >>> ensemble = ProjectionEnsemble(projector.front_, n_projections=3).fit(X, y)
    >>> ensemble.predict(new_rows)
    """

    def __init__(self, projections: Any = None, n_projections: int = 5, judge: Any = None) -> None:
        self.projections = projections
        self.n_projections = n_projections
        self.judge = judge

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit the classifiers, after the projector if there is one.

        Parameters
        ----------
        X : array, sparse matrix, data frame or AnnData
            The training rows. The classifiers learn from at most 10,000.
        y : array
            Each row's class.
        groups : array or None
            For the projector: rows that share a value stay together in its splits.
        """
        require_count("n_projections", self.n_projections)
        judges, table = self._judges(), training_table(X)
        y, groups = by_row(X, y), by_row(X, groups)
        classes, labels = encode_labels(check_labels(y, table.n_rows))
        best = sorted(self._front(table, y, groups), key=lambda model: model.merit, reverse=True)
        rows = sample_rows(labels, _TRAINING_ROWS)
        voters = []
        for projection in best[: self.n_projections]:
            name = max(judges, key=lambda name: projection.judges.get(name, -1))
            points = projection.transform(table, as_is=True)[rows]
            classifier = TrainedJudge.of(judges[name], points, labels[rows])
            voters.append(Voter(projection, name, classifier))
        self.classes_, self.voters_ = classes, voters
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with most votes. Of tied ones, that with the best projection among them.

        Parameters
        ----------
        X : array, sparse matrix, data frame or AnnData
            Rows with the columns that the projections read.
        """
        check_is_fitted(self, "voters_")
        table = table_for(X, self.voters_[0].projection.front)
        warn_if_unlike_training((voter.projection for voter in self.voters_), table)
        votes = (
            classifier.predict(projection.transform(table, as_is=True))
            for projection, _, classifier in self.voters_
        )
        return self.classes_[majority(votes)]

    def _judges(self) -> dict[str, Any]:
        if self.judge is not None:
            return named([self.judge])
        return named(getattr(getattr(self.projections, "settings", None), "judges", JUDGES))

    def _front(self, table: Table, y: Any, groups: Any) -> Front[Projection]:
        given = FormulaProjector() if self.projections is None else self.projections
        if isinstance(given, FormulaProjector):
            return clone(given).fit(table, y, groups=groups).front_
        if not isinstance(given, Front) or not isinstance(given[0], Projection):
            raise HandfulError(f"projections is {given!r}. Give a FormulaProjector, or its front_.")
        if not given[0].judges.keys() & set(JUDGES) and self.judge is None:
            raise HandfulError(
                f"This front was judged by {', '.join(given[0].judges)}, and holds only their "
                "names. Give the classifier as judge."
            )
        return given


class Mining(NamedTuple):
    models: pd.DataFrame  # by place on the front: objectives, each judge's score, formulas
    columns: pd.DataFrame  # by column, commonest first: the number and share of models reading it
    judges: pd.DataFrame  # by judge, best first: mean and best score, and models on which it leads


def mine(front: Front[Projection]) -> Mining:
    """Tables about the pictures that one search found.

    Parameters
    ----------
    front : Front
        The `front_` of a `FormulaProjector`, or the `front` of a loaded projection.

    Returns
    -------
    Mining
        Three data frames. `models` has each picture's figures and formulas, `columns` how many
        pictures read each column, and `judges` each classifier's scores.

    Examples
    --------
    >>> mine(projector.front_).columns
    """
    if not isinstance(front, Front) or not isinstance(front[0], Projection):
        raise HandfulError(f"Cannot mine {front!r}. Give the front_ of a FormulaProjector.")
    return Mining(_models(front), _columns(front), _judges(front))


def _models(front: Front[Projection]) -> pd.DataFrame:
    rows = [
        {"columns": len(model.columns), "size": model.size, "score": model.score}
        | {"separation": model.separation, **model.judges}
        | dict(zip(model.axis_names, map(to_text, model.axes), strict=True))
        for model in front
    ]
    return pd.DataFrame(rows).rename_axis("model")


def _columns(front: Front[Projection]) -> pd.DataFrame:
    counts = Counter(name for model in front for name in model.columns)
    rows = [(name, count, count / len(front)) for name, count in counts.most_common()]
    return pd.DataFrame(rows, columns=["column", "models", "share"]).set_index("column")


def _judges(front: Front[Projection]) -> pd.DataFrame:
    scores = pd.DataFrame([dict(model.judges) for model in front])
    wins = scores.eq(scores.max(axis=1), axis=0).sum()
    table = pd.DataFrame({"mean": scores.mean(), "best": scores.max(), "wins": wins})
    return table.sort_values("mean", ascending=False, kind="stable").rename_axis("judge")

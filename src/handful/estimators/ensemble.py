"""ProjectionEnsemble."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from handful.engine.arrays import Ints
from handful.engine.sampling import sample_rows
from handful.engine.settings import require_count
from handful.errors import HandfulError
from handful.estimators import targets
from handful.estimators.projector import FormulaProjector
from handful.formula.table import Table
from handful.judges.classify import JUDGES
from handful.model.front import Front
from handful.model.projection import Projection
from handful.mog3p.axes import Scale
from handful.mog3p.classifiers import fit_classifier, named

_TRAINING_ROWS = 10_000
_FAR = 1e30  # a new row is held within this many spreads, for classifiers that work in float32


class Voter(NamedTuple):
    projection: Projection
    judge: str
    scale: Scale
    classifier: Any

    def vote(self, table: Table) -> Ints:
        points = self.scale(self.projection.transform(table))
        return self.classifier.predict(points.clip(-_FAR, _FAR))


class ProjectionEnsemble(ClassifierMixin, BaseEstimator):
    """A majority vote over the most classifiable projections of a front, each with a classifier.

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
    """

    def __init__(self, projections: Any = None, n_projections: int = 5, judge: Any = None) -> None:
        self.projections = projections
        self.n_projections = n_projections
        self.judge = judge

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit the classifiers, after the projector if there is one, which gets `groups`."""
        require_count("n_projections", self.n_projections)
        judges, table = self._judges(), Table.of(X)
        classes, labels = targets.encode_labels(targets.check_labels(y, table.n_rows))
        best = sorted(self._front(table, y, groups), key=lambda it: it.merit, reverse=True)
        rows = sample_rows(labels, _TRAINING_ROWS)
        voters = []
        for projection in best[: self.n_projections]:
            name = max(judges, key=lambda name: projection.judges.get(name, -1))
            points = projection.transform(table)[rows]
            scale = Scale.of(points)
            classifier = fit_classifier(judges[name], scale(points), labels[rows])
            voters.append(Voter(projection, name, scale, classifier))
        self.classes_, self.voters_ = classes, voters
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with most votes. Of tied ones, that with the best projection among them."""
        check_is_fitted(self, "voters_")
        table = Table.of(X)
        votes = np.array([voter.vote(table) for voter in self.voters_])
        support = np.array([(votes == vote).sum(axis=0) for vote in votes])
        return self.classes_[votes[support.argmax(axis=0), np.arange(table.n_rows)]]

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

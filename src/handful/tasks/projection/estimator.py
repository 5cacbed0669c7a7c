"""The estimator of pictures, and the vote of several pictures or teams on new rows."""

import warnings
from dataclasses import KW_ONLY, dataclass
from operator import attrgetter, itemgetter
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from handful.engine.problem import ClassProblem
from handful.engine.run import Job
from handful.errors import HandfulError, require_count
from handful.estimators.checking import warn_if_unlike_training
from handful.estimators.classes import ClassEstimator
from handful.io.annotated import by_row, table_for, training_table
from handful.papers.judges.panel import JUDGES
from handful.papers.mog3p.classifiers import TrainedJudge, majority, named
from handful.papers.mog3p.settings import ClassicProjectionSettings
from handful.sampling import sample_rows
from handful.schema.table import Table
from handful.targets.classes import check_labels, encode_labels
from handful.tasks.projection.mining import by_run
from handful.tasks.projection.model import Projection
from handful.tasks.projection.search import GuidedProjectionSettings, fit_classic, fit_guided

_TRAINING_ROWS = 10_000  # of a voter's classifier
_NOTHING_FOUND = (
    "Every projection scored 0, as one with a constant axis or collinear axes does. "
    "Give more columns that vary, or search for longer."
)


@dataclass(eq=False, repr=False)
class FormulaProjector(TransformerMixin, ClassEstimator):
    """A picture of the classes, whose axes are short formulas over a handful of columns.

    Parameters
    ----------
    n_components : int
        The number of axes: 1, 2 or 3.
    max_columns : int or None
        The most columns that a model may read, over all its axes. With None, the guided search
        stops at 100.
    max_length : int or None
        The most times that one axis may name a column. The classic search refuses it.
    search : "guided" or "classic"
        Handful's own search, or the MOG3P paper's.
    max_generations : int or None
        How many generations to run. None lets the search decide: guided stops when progress
        does, and classic runs 100.
    class_weight : "auto", "balanced", dict or None
        How much each class counts in the scores. None counts every row alike, as the paper does.
        "auto" is "balanced" for the guided search and None for the classic one.
    settings : GuidedProjectionSettings, ClassicProjectionSettings or None
        The finer settings of the chosen search, among them its classifiers and separation index.
    n_jobs : int or None
        Threads that judge individuals, counted as in joblib. It never changes the result.
    only, max_time, random_state, verbose, warm_start, callback
        As in `TeamClassifier`.

    Attributes
    ----------
    model_ : Projection
        The recommended projection, chosen on the training rows alone.
    front_ : Front
        The projections that none beats on score, separation and size at once.
    classes_, n_features_in_, feature_names_in_, n_generations_, history_, interrupted_
        As in `TeamClassifier`.

    Examples
    --------
    >>> projector = FormulaProjector(max_columns=3).fit(X, y)
    >>> print(projector.model_)
    >>> points = projector.transform(new_rows)
    """

    task = "projection"
    _settings_classes: ClassVar = {
        "guided": GuidedProjectionSettings,
        "classic": ClassicProjectionSettings,
    }

    n_components: int = 2
    max_columns: int | None = 12
    _: KW_ONLY
    search: str = "guided"
    class_weight: Any = "auto"

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Where each row lies in the picture, in an array of shape (rows, n_components).

        Parameters
        ----------
        X : array, sparse matrix, data frame or AnnData
            Rows with the columns that `model_` reads.
        """
        table = self._table(X)
        return self.model_.transform(table, as_is=True)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """The names of the axes: "axis1", "axis2" and so on.

        Parameters
        ----------
        input_features : list of str or None
            Only checked against the training columns, as scikit-learn asks.
        """
        check_is_fitted(self, "model_")
        if input_features is not None:
            names = getattr(self, "feature_names_in_", input_features)
            if not np.array_equal(names, input_features):
                raise HandfulError("input_features is not equal to feature_names_in_. Omit it.")
            if len(input_features) != self.n_features_in_:
                raise HandfulError(
                    f"input_features should have length equal to the {self.n_features_in_:,} "
                    "training columns. Omit it."
                )
        return np.array(self.model_.axis_names, dtype=object)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        require_count("n_components", self.n_components, 1, 3)

    def _search(self, job: Job[ClassProblem]) -> tuple[Projection, int]:
        arguments, self._population = (job, self._settings(), self.n_components), []
        if self.search == "guided":
            model, generations = fit_guided(*arguments)
        else:
            model, generations, self._population = fit_classic(*arguments)
        if not model.score:
            warnings.warn(_NOTHING_FOUND, stacklevel=3)
        return model, generations

    def _class_weight(self) -> Any:
        if isinstance(self.class_weight, str) and self.class_weight == "auto":
            return self._settings().auto_class_weight
        return self.class_weight


@dataclass(eq=False, repr=False)
class ProjectionEnsemble(ClassifierMixin, BaseEstimator):
    """A majority vote of the best pictures, each with a classifier, or of the best teams.

    Parameters
    ----------
    projections : FormulaProjector, TeamClassifier, what `mine` takes, or None
        An estimator is cloned and fitted, so that cross-validation repeats its search. Models are
        used as they are: the best of each run, then the second best, and so on. None is the
        default FormulaProjector.
    n_projections : int
        The most models that vote.
    judge : str, scikit-learn classifier or None
        The classifier of every picture. None gives each the judge that scored best on it.

    Attributes
    ----------
    voters_ : list of Voter
        Each `projection` with the name of its `judge`, the best first. A team has no judge.
    classes_
        As in scikit-learn.

    Examples
    --------
    >>> ensemble = ProjectionEnsemble(projector.front_, n_projections=3).fit(X, y)
    >>> ensemble.predict(new_rows)
    """

    projections: Any = None
    n_projections: int = 5
    judge: Any = None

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
        rows, voters = sample_rows(labels, _TRAINING_ROWS), []
        for model in self._ranked(table, y, groups)[: self.n_projections]:
            if not isinstance(model, Projection):
                self._check_team(model, classes)
                voters.append(Voter(model))
                continue
            if not model.judges.keys() & judges.keys() and self.judge is None:
                raise HandfulError(
                    f"This front was judged by {', '.join(model.judges)}, and holds only their "
                    "names. Give the classifier as judge."
                )
            name = max(judges, key=lambda name: model.judges.get(name, -1))
            points = model.transform(table, as_is=True)[rows]
            voters.append(Voter(model, name, TrainedJudge.of(judges[name], points, labels[rows])))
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
        votes = []
        for model, _, classifier in self.voters_:
            table = model._read(table_for(X, model.front))
            warn_if_unlike_training([model], table)
            if classifier is None:
                votes.append(pd.Index(self.classes_).get_indexer(model.predict(table, as_is=True)))
            else:
                votes.append(classifier.predict(model.transform(table, as_is=True)))
        return self.classes_[majority(votes)]

    def _judges(self) -> dict[str, Any]:
        if self.judge is not None:
            return named([self.judge])
        return named(getattr(getattr(self.projections, "settings", None), "judges", JUDGES))

    def _ranked(self, table: Table, y: Any, groups: Any) -> list[Any]:
        """Each run's best comes before any run's second, since merit compares only within one."""
        given = FormulaProjector() if self.projections is None else self.projections
        if isinstance(given, ClassEstimator):
            given = clone(given).fit(table, y, groups=groups).front_
        ranked = [
            (place, -model.score, model)
            for members in by_run(given).values()
            for place, model in enumerate(sorted(members, key=attrgetter("merit"), reverse=True))
        ]
        return [model for *_, model in sorted(ranked, key=itemgetter(0, 1))]

    def _check_team(self, model: Any, classes: NDArray[Any]) -> None:
        if model.outcome != "classes" or not set(model.classes) <= set(classes):
            raise HandfulError(f"{model!r} cannot vote. Give models of the classes in y.")
        if self.judge is not None:
            raise HandfulError("A team labels rows by itself. Leave out judge.")


class Voter(NamedTuple):
    projection: Any  # or a team
    judge: str | None = None
    classifier: TrainedJudge | None = None

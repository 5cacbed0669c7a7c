"""The estimator of teams and score cards, and the checks on the aim of its threshold."""

import math
import warnings
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from handful import registry
from handful.engine.problem import ClassProblem, Problem
from handful.engine.run import Job, Terms
from handful.errors import HandfulError
from handful.estimators.checking import importances
from handful.estimators.classes import ClassEstimator
from handful.io.annotated import by_row
from handful.papers.sbb.settings import ClassicTeamSettings
from handful.targets.classes import needs_two_classes
from handful.tasks.classification.classic import fit_classic
from handful.tasks.classification.model import Team
from handful.tasks.classification.risks import Aim, class_bids, softmax
from handful.tasks.classification.search import GuidedTeamSettings


@dataclass(eq=False, repr=False)
class TeamClassifier(ClassifierMixin, ClassEstimator):
    """A classifier of a few short formulas, over a handful of columns.

    Parameters
    ----------
    max_columns : int, "auto" or None
        The most columns that a model may read. "auto" is 50, or more where many classes each need
        a short formula. With None, the guided search stops at 100.
    max_length : int or None
        The most times that one class's formulas may name a column. Two classes count as one.
    terms : "any", "linear", "markers", "pairs" or "points"
        What formulas are made of: any term, a weight for each column, positive weights for columns
        that are raised in the class, comparisons such as `GENE_A > GENE_B`, or whole points for
        yes/no conditions.
    monotonic_cst : dict, array or None
        Of two classes: 1 for a column with which the risk of `positive` may only rise, -1 for one
        with which it may only fall, and 0 for any other. By name or position, or one a column.
    require : list of names or positions, or None
        Columns that every model reads. `max_columns` and `front_.at_most` do not count them.
        One that is constant is left out, with a warning.
    only : list of names or positions, a mask, or None
        Choose among these columns alone. Names that the data lacks are counted in a warning. The
        row total of "cpm" then adds up only these, so new data needs no others.
    positive : label or None
        Of two classes, the one that the score and the risk are of. None takes the one that the
        labels plainly mark (1, true, yes, case against control), or else the rarer.
    sensitivity, specificity : float or None
        Give one, such as 0.9, to set the threshold so that this share of new positive rows is
        found, or of new negative rows is cleared. It is set on inner held-out rows.
    search : "guided" or "classic"
        Handful's own search, or the SBB paper's, which refuses `max_length`, `terms`,
        `monotonic_cst`, `require`, `sensitivity` and `specificity`.
    max_generations : int or None
        How many generations to run. None lets the search decide: guided stops when progress
        does, and classic runs 30,000.
    max_time : float or None
        Seconds after which to stop and keep the best so far. The result then varies by machine.
        Set-up counts, but compiling does not. A table too tall for the time is fitted, and its
        models scored, on a sample of its rows.
    class_weight : "balanced", dict or None
        How much each class counts in choosing a label. None counts every row alike. Risks are for
        the training mix of classes in any case.
    settings : GuidedTeamSettings, ClassicTeamSettings or None
        The finer settings of the chosen search.
    n_jobs : int or None
        Threads for the inner folds, counted as in joblib. It never changes the result.
    random_state : int, RandomState, Generator or None
        The same integer gives the same model.
    verbose : bool
        Whether to show a progress bar.
    warm_start : bool
        Whether another `fit` on the same data goes on from the last. `max_generations` is the
        total, so 50 and then 100 gives the model of 100 straight.
    callback : function or None
        It is given `history_` whenever that gains a row. If it returns True, the search ends as
        if `max_generations` had been reached. The inner folds then wait for it, on one thread.

    Attributes
    ----------
    model_ : Team
        The recommended model, chosen on the training rows alone.
    front_ : Front
        The best models by number of columns and by length.
    feature_importances_ : array
        For each training column, how far shuffling it moves the probabilities of `model_`. They
        sum to 1, and are 0 for just the columns that it does not read.
    programs_ : dict
        After a classic search, for each team of `front_` and `population_`, the register program
        of each of its `bids`, as text: `whole`, and `effective` without the introns.
    classes_, n_features_in_, feature_names_in_
        As in scikit-learn.
    n_generations_ : int
        How many generations ran.
    history_ : data frame
        A row for each `generation`, or for some of SBB's: the best member's score or cost and its
        sizes, their means over the population, its `diversity`, and the `seconds` so far.
    interrupted_ : bool
        Whether Ctrl-C cut the search short.

    Examples
    --------
    >>> classifier = TeamClassifier(10, require=["age"], positive="yes").fit(X, y)
    >>> print(classifier.model_)
    >>> classifier.predict(new_rows), classifier.predict_proba(new_rows)
    """

    _settings_classes: ClassVar = {"guided": GuidedTeamSettings, "classic": ClassicTeamSettings}

    max_columns: int | Literal["auto"] | None = "auto"
    _: KW_ONLY
    terms: Terms = "any"
    monotonic_cst: Any = None
    require: Any = None
    positive: Any = None
    sensitivity: float | None = None
    specificity: float | None = None
    search: str = "guided"
    class_weight: Any = "balanced"

    @property
    def task(self) -> str:  # type: ignore[override]
        """The tag of its task: "card" with `terms="points"`, and otherwise "team"."""
        return "card" if self.terms == "points" else "team"

    def predict(self, X: Any, *, abstain: bool = False) -> NDArray[Any]:
        """Each row's label, of the type that `y` had.

        Parameters
        ----------
        X : array, sparse matrix, data frame or AnnData
            Rows with the columns that `model_` reads.
        abstain : bool
            Whether to answer "unknown" for a row that is doubtful, or unlike every class.
        """
        table = self._table(X)
        return self.model_.predict(table, as_is=True, abstain=abstain)

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """Each class's risk, where the classes are as common as in training.

        The shape is (rows, classes), in the order of `classes_`. The largest need not be the
        label, which weighs the classes by `class_weight`.

        Parameters
        ----------
        X
            As in `predict`.
        """
        table = self._table(X)
        return self.model_.predict_proba(table, as_is=True)

    def decision_function(self, X: Any) -> NDArray[Any]:
        """Each row's score, with scikit-learn's sign: above 0 means `classes_[1]`.

        `model_.scores(X)` has the printed sign. With more than two classes, it is each one's
        highest formula, in an array of shape (rows, classes).

        Parameters
        ----------
        X
            As in `predict`.
        """
        table = self._table(X)
        return self.model_.decision_function(table, as_is=True)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Plain accuracy, as in scikit-learn. `model_.evaluate(X, y)` gives balanced accuracy.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.
        """
        return float(super().score(X, by_row(X, y), by_row(X, sample_weight)))

    @property
    def _is_auto(self) -> bool:
        return isinstance(self.max_columns, str) and self.max_columns == "auto"

    def _guided_only(self) -> dict[str, Any]:
        return super()._guided_only() | {
            "terms": self.terms != "any",
            "require": self.require is not None and np.size(self.require),
            "monotonic_cst": self.monotonic_cst is not None,
            "sensitivity": self.sensitivity is not None,
            "specificity": self.specificity is not None,
        }

    def _signs(self, problem: Problem) -> dict[int, int]:
        signs = super()._signs(problem)
        if signs and len(problem.stratum_names) > 2:
            raise needs_two_classes("monotonic_cst", problem.stratum_names)
        return signs

    def _search(self, job: Job[ClassProblem]) -> tuple[Team, int]:
        if self.search == "classic":
            model, generations, self._population, self.programs_ = fit_classic(
                job, self._settings()
            )
            return model, generations
        self._population, self.programs_ = [], {}
        if aim := _chosen_aim(self.sensitivity, self.specificity):
            _check_rows(aim, job.problem)
        model, generations = registry.find(self.task, "fit")(job, self._settings(), aim)
        if aim:
            _check_model(aim, model, job.control.interrupted)
        return model, generations

    def _remember(self, problem: Problem) -> None:
        super()._remember(problem)
        model, actions = self.model_, [bid.action for bid in self.model_.bids]

        def chances(bids: NDArray[Any]) -> NDArray[Any]:
            return softmax(class_bids(bids, actions, len(self.classes_)), model.temperature)

        self.feature_importances_ = importances(problem, model, chances)


def _chosen_aim(sensitivity: Any, specificity: Any) -> Aim | None:
    if sensitivity is not None and specificity is not None:
        raise HandfulError("One threshold cannot set both sensitivity and specificity. Give one.")
    measure: Any = "specificity" if sensitivity is None else "sensitivity"
    if (share := specificity if sensitivity is None else sensitivity) is None:
        return None
    if not isinstance(share, Real) or not 0 < float(share) < 1:
        raise HandfulError(f"{measure} is {share!r}. Give a share between 0 and 1, such as 0.9.")
    return Aim(measure, float(share))


def _check_rows(aim: Aim, problem: ClassProblem) -> None:
    if problem.positive is None:
        raise needs_two_classes(aim.measure, problem.classes)
    place = problem.positive if aim.measure == "sensitivity" else 1 - problem.positive
    needed = math.ceil(round(aim.share / (1 - aim.share), 6))
    if (found := np.count_nonzero(problem.labels == place)) < needed:
        warnings.warn(
            f"Showing that {aim.measure} takes {needed:,} rows of {str(problem.classes[place])!r}, "
            f"and there are {found:,}. The threshold errs on the safe side.",
            stacklevel=4,
        )


def _check_model(aim: Aim, model: Team, interrupted: bool) -> None:
    if model.aim is None:
        problem = f"No threshold was set for the {aim.measure}, as the inner folds did not all run."
        if not interrupted:
            raise HandfulError(f"{problem} Allow more time, and leave inner_folds at its default.")
        warnings.warn(problem, stacklevel=4)
    elif len({bid.action for bid in model.bids if bid.share}) == 1:
        warnings.warn(
            f"The model reaches that {aim.measure} only by giving every training row one label. "
            "Ask for less, or allow more columns.",
            stacklevel=4,
        )

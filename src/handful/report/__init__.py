"""A study as one HTML page, and each of its figures as a Plotly object."""

from typing import Any

import plotly.graph_objects as go

from handful.errors import HandfulError
from handful.io.dataset import Dataset
from handful.model.front import LIMITS
from handful.report.evidence import Evidence
from handful.report.figures.runs import OF_TRIALS
from handful.report.page import write
from handful.report.task import report_on
from handful.study.study import Study
from handful.study.trials import Trials

__all__ = [
    "plot_calibration",
    "plot_classifiers",
    "plot_columns",
    "plot_confusion",
    "plot_decision",
    "plot_front",
    "plot_held_out",
    "plot_picture",
    "plot_predictions",
    "plot_residuals",
    "plot_roc",
    "plot_scores",
    "plot_stability",
    "plot_survival",
    "plot_trials",
    "write",
]

_HELD_OUT = "needs held-out rows. Validate to the end, with cv of 2 or more, or a test set"
_OF_TWO_CLASSES = f"is of a TeamClassifier of two classes, and {_HELD_OUT}"
_OF_RISKS = f"is of two classes, or of survival with enough events, and {_HELD_OUT}"
_OF_A_PROJECTION = "is of a projection. Give a study of a FormulaProjector"
_OF_A_NUMBER = f"is of a FormulaRegressor, and {_HELD_OUT}"


def plot_scores(study: Study, by: str = "columns") -> go.Figure:
    """The held-out score against the number of columns, beside any other methods; or by length.

    Parameters
    ----------
    study : Study
        From `handful.validate` or `handful.compare`.
    by : "columns" or "length"
        Which limit the search was held to.

    Examples
    --------
    >>> report.plot_scores(study).update_layout(title="How many columns?")
    """
    if by not in LIMITS:
        raise HandfulError(f"by is {by!r}. Give 'columns' or 'length'.")
    return _plot(Evidence(study), "scores", limit=by)


def plot_confusion(study: Study) -> go.Figure:
    """What the held-out rows of each class were labelled as, and the share that was found.

    Parameters
    ----------
    study : Study
        Of classes, with held-out rows.
    """
    return _plot(Evidence(study), "confusion", f"is of classes, and {_HELD_OUT}")


def plot_roc(study: Study) -> go.Figure:
    """The ROC curve: the cases that each threshold finds, against its false alarms.

    Parameters
    ----------
    study : Study
        Of a `TeamClassifier` of two classes, with held-out rows.
    """
    return _plot(Evidence(study), "roc", _OF_TWO_CLASSES)


def plot_calibration(study: Study) -> go.Figure:
    """Whether the risks are true: the share of cases among rows of like risk.

    Parameters
    ----------
    study : Study
        Of a `TeamClassifier` of two classes or a `FormulaSurvival`, with held-out rows.
    """
    return _plot(Evidence(study), "calibration", _OF_RISKS)


def plot_decision(study: Study) -> go.Figure:
    """The decision curve: the net benefit of acting at each risk.

    Parameters
    ----------
    study : Study
        Of a `TeamClassifier` of two classes or a `FormulaSurvival`, with held-out rows.
    """
    return _plot(Evidence(study), "decision", _OF_RISKS)


def plot_predictions(study: Study) -> go.Figure:
    """A number's true values against its predictions, with their 90% intervals.

    Parameters
    ----------
    study : Study
        Of a `FormulaRegressor`, with held-out rows.
    """
    return _plot(Evidence(study), "predictions", _OF_A_NUMBER)


def plot_residuals(study: Study) -> go.Figure:
    """The errors of a number's predictions, against those predictions.

    Parameters
    ----------
    study : Study
        Of a `FormulaRegressor`, with held-out rows.
    """
    return _plot(Evidence(study), "residuals", _OF_A_NUMBER)


def plot_survival(study: Study) -> go.Figure:
    """Kaplan-Meier curves of the held-out risk groups, with the numbers at risk.

    Parameters
    ----------
    study : Study
        Of a `FormulaSurvival`, with held-out rows.
    """
    return _plot(Evidence(study), "survival", f"is of a FormulaSurvival, and {_HELD_OUT}")


def plot_columns(study: Study) -> go.Figure:
    """The model's columns by class, level or risk group: a dot plot of counts, or a heat map.

    Parameters
    ----------
    study : Study
        From `handful.validate` or `handful.compare`.
    """
    return _plot(Evidence(study), "columns", "needs a model that reads a column. Search for longer")


def plot_stability(study: Study) -> go.Figure:
    """How often the other searches chose each column, or a substitute for it.

    Parameters
    ----------
    study : Study
        With folds or restarts.
    """
    return _plot(
        Evidence(study), "stability", "needs other searches. Validate with folds or restarts"
    )


def plot_picture(
    study: Study, model: Any = None, *, data: Dataset | None = None, test: Dataset | None = None
) -> go.Figure:
    """The rows as a projection draws them.

    Parameters
    ----------
    study : Study
        Of a `FormulaProjector`.
    model : Projection, optional
        Another model of its front, such as `study.model.front.at_most(4)`.
    data, test : Dataset, optional
        What the training and test rows were read from, which gives each point its ID.

    Examples
    --------
    >>> figure = report.plot_picture(validate(projector, X, y, cv=0))
    """
    return _plot(Evidence(study, data, test), "picture", _OF_A_PROJECTION, model=model)


def plot_held_out(
    study: Study, fold: int = 1, *, data: Dataset | None = None, test: Dataset | None = None
) -> go.Figure:
    """Rows that a projection never saw, beside the same rows by PCA and MDA.

    Parameters
    ----------
    study : Study
        Of a `FormulaProjector`.
    fold : int
        Which fold's rows to show, counting from 1.
    data, test : Dataset, optional
        As in `plot_picture`.

    Examples
    --------
    >>> figure = report.plot_held_out(validate(projector, X, y, cv=2), fold=2)
    """
    return _plot(Evidence(study, data, test), "held_out", _OF_A_PROJECTION, fold=fold)


def plot_front(study: Study) -> go.Figure:
    """The training score of each model of the front, against its `size`.

    Parameters
    ----------
    study : Study
        From `handful.validate` or `handful.compare`.
    """
    return _plot(Evidence(study), "front")


def plot_classifiers(study: Study) -> go.Figure:
    """Each classifier's score on a projection, and on the pictures of other methods.

    Parameters
    ----------
    study : Study
        Of a `FormulaProjector`.
    """
    return _plot(Evidence(study), "classifiers", _OF_A_PROJECTION)


def plot_trials(runs: Trials, kind: str = "scores") -> go.Figure:
    """One of the two papers' figures.

    Parameters
    ----------
    runs : Trials
        From `handful.trials`.
    kind : "scores", "complexity" or "errors"
        Each model's score against its columns; the sizes of the models and of their formulas; or
        training error against size, over every front.
    """
    if not isinstance(runs, Trials) or kind not in OF_TRIALS:
        raise HandfulError(
            f"Cannot draw {kind!r} of {runs!r}. Give what handful.trials returned, and one of "
            f"{', '.join(map(repr, OF_TRIALS))}."
        )
    return go.Figure(OF_TRIALS[kind](runs)).update_layout(template="none")


def _plot(
    evidence: Evidence, name: str, needs: str = "is not of this task", **options: Any
) -> go.Figure:
    if (figure := report_on(evidence).figure(name, **options)) is None:
        raise HandfulError(f"This figure {needs}.")
    return go.Figure(figure).update_layout(template="none")

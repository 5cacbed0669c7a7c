"""The figures of the page, for notebooks."""

from typing import Any

import plotly.graph_objects as go

from handful.errors import HandfulError
from handful.io.dataset import Dataset
from handful.report.evidence import Evidence
from handful.report.figures import columns, scores
from handful.report.figures.style import Figure
from handful.report.task import kind_of
from handful.study.study import Study
from handful.tasks.projection.model import Projection
from handful.tasks.projection.report import of_models, side_by_side

_HELD_OUT = "needs held-out rows. Validate to the end, with cv of 2 or more, or a test set"
_OF_TWO_CLASSES = f"is of a TeamClassifier of two classes, and {_HELD_OUT}"
_OF_A_NUMBER = f"is of a FormulaRegressor, and {_HELD_OUT}"


def plot_scores(study: Study) -> go.Figure:
    """The held-out score against the number of columns, beside any other methods.

    Parameters
    ----------
    study : Study
        From `handful.validate` or `handful.compare`.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> report.plot_scores(study).update_layout(title="How many columns?")
    """
    return _plotly(kind_of(Evidence(study)).score_figure())


def plot_confusion(study: Study) -> go.Figure:
    """What the held-out rows of each class were labelled as, and the share that was found.

    Parameters
    ----------
    study : Study
        Of classes, with held-out rows.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> figure = report.plot_confusion(study)
    """
    return _named(study, "confusion", f"is of classes, and {_HELD_OUT}")


def plot_roc(study: Study) -> go.Figure:
    """The ROC curve: the cases that each threshold finds, against its false alarms.

    Parameters
    ----------
    study : Study
        Of a `TeamClassifier` of two classes, with held-out rows.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> figure = report.plot_roc(study)
    """
    return _named(study, "roc", _OF_TWO_CLASSES)


def plot_calibration(study: Study) -> go.Figure:
    """Whether the risks are true: the share of cases among rows of like risk.

    Parameters
    ----------
    study : Study
        Of a `TeamClassifier` of two classes, with held-out rows.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> figure = report.plot_calibration(study)
    """
    return _named(study, "calibration", _OF_TWO_CLASSES)


def plot_decision(study: Study) -> go.Figure:
    """The decision curve: the net benefit of acting at each risk.

    Parameters
    ----------
    study : Study
        Of a `TeamClassifier` of two classes, with held-out rows.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> figure = report.plot_decision(study)
    """
    return _named(study, "decision", _OF_TWO_CLASSES)


def plot_predictions(study: Study) -> go.Figure:
    """A number's true values against its predictions, with their 90% intervals.

    Parameters
    ----------
    study : Study
        Of a `FormulaRegressor`, with held-out rows.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> figure = report.plot_predictions(validate(regressor, X, amounts, cv=2))
    """
    return _named(study, "predictions", _OF_A_NUMBER)


def plot_residuals(study: Study) -> go.Figure:
    """The errors of a number's predictions, against those predictions.

    Parameters
    ----------
    study : Study
        Of a `FormulaRegressor`, with held-out rows.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> figure = report.plot_residuals(validate(regressor, X, amounts, cv=2))
    """
    return _named(study, "residuals", _OF_A_NUMBER)


def plot_survival(study: Study) -> go.Figure:
    """Kaplan-Meier curves of the held-out risk groups, with the numbers at risk.

    Parameters
    ----------
    study : Study
        Of a `FormulaSurvival`, with held-out rows.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> figure = report.plot_survival(validate(FormulaSurvival(), X, outcomes, cv=2))
    """
    return _named(study, "survival", f"is of a FormulaSurvival, and {_HELD_OUT}")


def plot_columns(study: Study) -> go.Figure:
    """Each column that the model reads: by class, level of the outcome, or risk group.

    Parameters
    ----------
    study : Study
        From `handful.validate` or `handful.compare`.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> figure = report.plot_columns(study)
    """
    evidence = kind_of(Evidence(study)).evidence
    found = columns.distributions(evidence, columns.spreads(evidence))
    return _plotly(found, "needs a model that reads a column. Search for longer")


def plot_stability(study: Study) -> go.Figure:
    """How often the other searches chose each column, or a substitute for it.

    Parameters
    ----------
    study : Study
        With folds or restarts.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> figure = report.plot_stability(study)
    """
    return _named(study, "stability", "needs other searches. Validate with folds or restarts")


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

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> figure = report.plot_picture(validate(projector, X, y, cv=0))
    """
    evidence = _of_projection(study, data, test)
    return _plotly(of_models(evidence, [model or study.model])[0])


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

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> figure = report.plot_held_out(validate(projector, X, y, cv=2), fold=2)
    """
    evidence = _of_projection(study, data, test)
    folds = evidence.folds
    if fold not in range(1, len(folds) + 1):
        raise HandfulError(f"There is no fold {fold!r}. Give one from 1 to {len(folds)}.")
    return _plotly(side_by_side(evidence, folds[fold - 1]))


def plot_front(study: Study) -> go.Figure:
    """The training score of each model of the front, against the length of its formulas.

    Parameters
    ----------
    study : Study
        From `handful.validate` or `handful.compare`.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> figure = report.plot_front(study)
    """
    evidence = Evidence(study)
    return _plotly(scores.front(evidence, kind_of(evidence).measure))


def plot_classifiers(study: Study) -> go.Figure:
    """Each classifier's score on a projection, and on the pictures of other methods.

    Parameters
    ----------
    study : Study
        Of a `FormulaProjector`.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> figure = report.plot_classifiers(validate(projector, X, y, cv=0))
    """
    evidence = _of_projection(study)
    return _plotly(scores.classifiers(evidence, kind_of(evidence).measure))


def _named(study: Study, name: str, lack: str) -> go.Figure:
    return _plotly(kind_of(Evidence(study)).figures().get(name), lack)


def _of_projection(
    study: Study, data: Dataset | None = None, test: Dataset | None = None
) -> Evidence:
    if not isinstance((evidence := Evidence(study, data, test)).model, Projection):
        raise HandfulError("This figure is of a projection. Give a study of a FormulaProjector.")
    return evidence


def _plotly(figure: Figure | None, lack: str = "") -> go.Figure:
    if figure is None:
        raise HandfulError(f"This figure {lack}.")
    return go.Figure(figure).update_layout(template="none")

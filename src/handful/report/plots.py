"""The figures of the page, for notebooks."""

from typing import Any

import plotly.graph_objects as go

from handful.errors import HandfulError
from handful.io.dataset import Dataset
from handful.model.projection import Projection
from handful.report.evidence import Evidence
from handful.report.figures import columns, confusion, pictures, risks, scores
from handful.report.figures.style import Figure
from handful.report.kinds import kind_of
from handful.study.study import Study

_NEEDS_HELD_OUT = "needs held-out rows. Validate to the end, with cv of 2 or more, or a test set"


def plot_scores(study: Study) -> go.Figure:
    """The held-out score against the number of columns, with baselines."""
    return _plotly(kind_of(Evidence(study)).score_figure())


def plot_confusion(study: Study) -> go.Figure:
    """What the held-out rows of each class were called, and each class's recall."""
    return _plotly(confusion.confusion(Evidence(study)), _NEEDS_HELD_OUT)


def plot_roc(study: Study) -> go.Figure:
    """Sensitivity against specificity, on the held-out rows of two classes."""
    return _of_risks(study, "roc")


def plot_calibration(study: Study) -> go.Figure:
    """The share of the positive class against its risk, on the same rows."""
    return _of_risks(study, "calibration")


def plot_decision(study: Study) -> go.Figure:
    """The net benefit of acting at each risk, on the same rows."""
    return _of_risks(study, "decision")


def plot_columns(study: Study) -> go.Figure:
    """The distribution, by class, of each column that the model reads."""
    evidence = Evidence(study)
    found = columns.distributions(evidence, columns.spreads(evidence))
    return _plotly(found, "needs a model that reads a column. Search for longer")


def plot_stability(study: Study) -> go.Figure:
    """How often the other searches chose each column, or a substitute for it."""
    remedy = "needs other searches. Validate with folds or restarts"
    return _plotly(kind_of(Evidence(study)).figures()["stability"], remedy)


def plot_picture(
    study: Study, model: Any = None, *, data: Dataset | None = None, test: Dataset | None = None
) -> go.Figure:
    """The rows as the projection draws them, or as another `model` of its front does."""
    evidence = _of_projection(study, data, test)
    return _plotly(pictures.of_models(evidence, [model or study.model])[0])


def plot_held_out(
    study: Study, fold: int = 1, *, data: Dataset | None = None, test: Dataset | None = None
) -> go.Figure:
    """Rows that a projection never saw, beside the same rows by PCA and MDA."""
    evidence = _of_projection(study, data, test)
    folds = evidence.folds
    if fold not in range(1, len(folds) + 1):
        raise HandfulError(f"There is no fold {fold!r}. Give one from 1 to {len(folds)}.")
    return _plotly(pictures.side_by_side(evidence, folds[fold - 1]))


def plot_front(study: Study) -> go.Figure:
    """The training score of each model of the front against its size."""
    evidence = Evidence(study)
    return _plotly(scores.front(evidence, kind_of(evidence).measure))


def plot_classifiers(study: Study) -> go.Figure:
    """Each classifier's score on a projection, and on the pictures of other methods."""
    evidence = _of_projection(study)
    return _plotly(scores.classifiers(evidence, kind_of(evidence).measure))


def _of_risks(study: Study, name: str) -> go.Figure:
    found = risks.figures(Evidence(study).study.validation)[name]
    return _plotly(found, f"is of a team for two classes, and {_NEEDS_HELD_OUT}")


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

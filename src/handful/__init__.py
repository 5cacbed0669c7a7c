"""Turn wide labelled data into a few short formulas."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from handful.errors import HandfulError as HandfulError
    from handful.io.dataset import Dataset as Dataset
    from handful.io.reading import read as read
    from handful.model.front import Front as Front
    from handful.model.loading import load as load
    from handful.papers.mog3p.settings import ClassicProjectionSettings as ClassicProjectionSettings
    from handful.papers.sbb.settings import ClassicTeamSettings as ClassicTeamSettings
    from handful.search.settings import GuidedFormulaSettings as GuidedFormulaSettings
    from handful.study.study import Study as Study
    from handful.study.study import compare as compare
    from handful.study.study import validate as validate
    from handful.study.trials import Trials as Trials
    from handful.study.trials import trials as trials
    from handful.tasks.classification.estimator import TeamClassifier as TeamClassifier
    from handful.tasks.classification.model import Team as Team
    from handful.tasks.classification.search import GuidedTeamSettings as GuidedTeamSettings
    from handful.tasks.projection.estimator import FormulaProjector as FormulaProjector
    from handful.tasks.projection.estimator import ProjectionEnsemble as ProjectionEnsemble
    from handful.tasks.projection.mining import mine as mine
    from handful.tasks.projection.model import Projection as Projection
    from handful.tasks.projection.search import GuidedProjectionSettings as GuidedProjectionSettings
    from handful.tasks.regression.estimator import FormulaRegressor as FormulaRegressor
    from handful.tasks.regression.model import Regression as Regression
    from handful.tasks.scorecard.model import Card as Card
    from handful.tasks.survival.estimator import FormulaSurvival as FormulaSurvival
    from handful.tasks.survival.model import Survival as Survival

# Imported on first use, so that loading a model never loads Numba or scikit-learn.
_HOMES = {
    "Card": "tasks.scorecard.model",
    "ClassicProjectionSettings": "papers.mog3p.settings",
    "ClassicTeamSettings": "papers.sbb.settings",
    "Dataset": "io.dataset",
    "FormulaProjector": "tasks.projection.estimator",
    "FormulaRegressor": "tasks.regression.estimator",
    "FormulaSurvival": "tasks.survival.estimator",
    "Front": "model.front",
    "GuidedFormulaSettings": "search.settings",
    "GuidedProjectionSettings": "tasks.projection.search",
    "GuidedTeamSettings": "tasks.classification.search",
    "HandfulError": "errors",
    "Projection": "tasks.projection.model",
    "ProjectionEnsemble": "tasks.projection.estimator",
    "Regression": "tasks.regression.model",
    "Study": "study.study",
    "Survival": "tasks.survival.model",
    "Team": "tasks.classification.model",
    "TeamClassifier": "tasks.classification.estimator",
    "Trials": "study.trials",
    "compare": "study.study",
    "load": "model.loading",
    "mine": "tasks.projection.mining",
    "read": "io.reading",
    "trials": "study.trials",
    "validate": "study.study",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("handful")
    if name == "report":
        return import_module("handful.report")
    if name == "unpickle_front":  # for pickles alone
        return import_module("handful.model.front").unpickle_front
    if name not in _HOMES:
        raise AttributeError(f"module 'handful' has no attribute {name!r}")
    return getattr(import_module(f"handful.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__", "report"]

"""The one table of tasks. Each part is imported on first use, so a model loads no search."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, Literal

from handful.errors import HandfulError

Part = Literal["model", "fit", "study", "report"]

# By the tag that model files hold. A part is an object, or "module:name" in `handful.tasks`.
TASKS: dict[str, Mapping[Part, Any]] = {
    "team": {
        "model": "classification.model:Team",
        "fit": "classification.search:fit_guided",
        "study": "classification.study:TeamStudy",
        "report": "classification.report:TeamReport",
    },
    "card": {
        "model": "scorecard.model:Card",
        "fit": "scorecard.search:fit_card",
        "study": "classification.study:TeamStudy",
        "report": "scorecard.report:CardReport",
    },
    "regression": {
        "model": "regression.model:Regression",
        "fit": "regression.search:fit_regression",
        "study": "regression.study:RegressionStudy",
        "report": "regression.report:RegressionReport",
    },
    "survival": {
        "model": "survival.model:Survival",
        "fit": "survival.search:fit_survival",
        "study": "survival.study:SurvivalStudy",
        "report": "survival.report:SurvivalReport",
    },
    "projection": {
        "model": "projection.model:Projection",
        "study": "projection.study:ProjectionStudy",
        "report": "projection.report:ProjectionReport",
    },
}


def find(task: str, part: Part) -> Any:
    """One part of a task, such as the class of its models."""
    if task not in TASKS:
        raise HandfulError(
            f"There is no task {task!r}, only {', '.join(TASKS)}. Import the module that adds it, "
            "or upgrade Handful."
        )
    if part not in TASKS[task]:
        raise HandfulError(f"The task {task!r} has no {part}. Add one to its entry in TASKS.")
    found = TASKS[task][part]
    return resolve_name(f"handful.tasks.{found}") if isinstance(found, str) else found

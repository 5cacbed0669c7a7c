"""Checks of a wanted sensitivity or specificity, before the search and after it."""

import math
import warnings
from numbers import Real
from typing import Any

import numpy as np

from handful.engine.problem import Problem
from handful.errors import HandfulError
from handful.estimators.targets import needs_two_classes
from handful.model.risks import Aim
from handful.model.team import Team


def chosen(sensitivity: Any, specificity: Any) -> Aim | None:
    if sensitivity is not None and specificity is not None:
        raise HandfulError("One threshold cannot set both sensitivity and specificity. Give one.")
    measure: Any = "specificity" if sensitivity is None else "sensitivity"
    if (share := specificity if sensitivity is None else sensitivity) is None:
        return None
    if not isinstance(share, Real) or not 0 < float(share) < 1:
        raise HandfulError(f"{measure} is {share!r}. Give a share between 0 and 1, such as 0.9.")
    return Aim(measure, float(share))


def check_rows(aim: Aim, problem: Problem) -> None:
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


def check_model(aim: Aim, model: Team, interrupted: bool) -> None:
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

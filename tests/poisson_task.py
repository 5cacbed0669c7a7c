"""A whole task, defined outside the package: Poisson regression, for counts."""

import numpy as np
from scipy.special import xlogy
from sklearn.base import RegressorMixin

from handful import registry
from handful.estimators.single import SingleFormulaEstimator
from handful.formula.nodes import Builder
from handful.formula.operators import Op
from handful.measures.numbers import Regressed, r_squared
from handful.measures.scores import R_SQUARED
from handful.model.base import SingleFormula
from handful.search.loss import PointwiseLoss
from handful.search.single import fit_formula
from handful.study.task import TaskStudy
from handful.targets.numbers import NUMBERS


class Poisson(SingleFormula):
    """A formula for the expected count. Its base class prints, saves, loads and exports it."""

    task = "poisson"
    outcome = "number"
    result = "expected_count"
    score_name = R_SQUARED.name


class PoissonLoss(PointwiseLoss):
    """Half the Poisson deviance, where a score is the logarithm of the expected count."""

    def pointwise(self, outcomes, scores):
        rates = np.exp(np.minimum(scores, 20.0))  # a trial step may be far too long
        losses = xlogy(outcomes, outcomes) - outcomes * scores + rates - outcomes
        return losses, rates - outcomes, rates


def freeze(found):
    """The model of one of the search's formulas, which gives a score."""
    builder = Builder()
    formula = builder.formula(builder.call(Op.EXP, builder.include(found.formula)))
    rates = np.exp(found.fitter.scores(found.sums)[0])
    score = r_squared(found.problem.outcomes[found.sample.rows], rates)
    return Poisson(schema=found.schema, formula=formula, score=score)


def fit(job, settings):
    return fit_formula(job, settings, PoissonLoss(job.problem), freeze)


class PoissonRegressor(RegressorMixin, SingleFormulaEstimator):
    task = "poisson"
    target = NUMBERS


class PoissonStudy(TaskStudy):
    score = R_SQUARED

    def measured(self, y, predicted, design, folds):
        return Regressed(y, predicted, design, folds=folds)


registry.TASKS["poisson"] = {"model": Poisson, "fit": fit, "study": PoissonStudy}

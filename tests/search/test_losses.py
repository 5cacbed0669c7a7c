import numpy as np
import pytest
from scipy.special import softmax
from search.parts import TERMS, fitter_for, noisy_classes, random_sums

from handful.search.loss import SoftmaxLoss
from handful.search.solver import Objective
from handful.tasks.projection.loss import PictureLoss

LOSSES = [
    (SoftmaxLoss(3), [0, 1, 1, 2]),
    (PictureLoss(2, 3), [0, 1]),
    (PictureLoss(3, 3), [0, 1, 2]),
]


def test_the_softmax_loss_is_the_log_loss_of_each_class_s_summed_shares():
    X, y = noisy_classes(3)
    fitter = fitter_for(X, y)
    sums = random_sums(fitter, TERMS, [0, 1, 1, 2])
    shares = softmax(sums.weights @ fitter.basis.values[sums.slots], axis=0)
    right = (shares * (sums.outputs[:, None] == y)).sum(axis=0)
    assert fitter.plain_loss(sums) == pytest.approx(-np.log((right + 1e-3) / 1.001).sum(), rel=1e-5)


@pytest.mark.parametrize(("loss", "outputs"), LOSSES)
def test_gradients_agree_with_finite_differences(loss, outputs):
    fitter = fitter_for(*noisy_classes(3))
    objective = Objective(fitter.basis, loss, random_sums(fitter, TERMS, outputs), 2.0)
    weights = objective.packed.weights
    start, gradient = weights.copy(), objective.evaluate()[1]

    def value(step):
        weights[:] = start + step
        return objective.evaluate()[0]

    differences = [(value(step) - value(-step)) / 0.01 for step in 0.005 * np.eye(len(start))]
    np.testing.assert_allclose(gradient, differences, rtol=0.01, atol=0.1)


def test_the_hessians_are_those_of_a_softmax():
    fitter = fitter_for(*noisy_classes(3))
    objective = Objective(fitter.basis, fitter.loss, random_sums(fitter, TERMS, [0, 1, 2]), 0.0)
    objective.evaluate()
    shares = softmax(objective.scores, axis=0)
    np.testing.assert_allclose(objective.derivatives.hessians, shares * (1 - shares), atol=1e-5)


@pytest.mark.parametrize(("loss", "outputs"), LOSSES)
def test_the_idle_shift_costs_nothing(loss, outputs):
    fitter = fitter_for(*noisy_classes(3))
    sums = random_sums(fitter, TERMS, outputs)
    before = Objective(fitter.basis, loss, sums, 0.0).evaluate()[0]
    sums.weights[:, 0] -= loss.idle_shift(sums, sums.weights[:, 0].copy())
    assert 0 in sums.weights[:, 0]
    assert Objective(fitter.basis, loss, sums, 0.0).evaluate()[0] == pytest.approx(before, 1e-4)

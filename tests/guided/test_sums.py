import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from handful import GuidedTeamSettings, TeamClassifier
from handful.formula.table import Table
from handful.guided.curvature import gains
from handful.guided.rounding import to_formulas
from handful.guided.screens import screen_columns
from handful.guided.start import new_workshop
from handful.guided.sums import AXIS, Sums
from handful.guided.terms import Shape, Term, rounded
from handful.guided.tuning import loss_and_slope

TERMS = [
    Term(Shape.PLAIN, 0),
    Term(Shape.HAS, 4),
    Term(Shape.LOG, 1, a=3.0),
    Term(Shape.STEP, 2, a=0.1),
    Term(Shape.FLOOR, 2, a=-0.5),
    Term(Shape.CAP, 3, a=0.5),
    Term(Shape.PRODUCT, 0, 1, 0.5, -0.5),
    Term(Shape.PRODUCT, 2, 2, 1.0, 1.0),
    Term(Shape.RATIO, 0, 5),
]


def workshop_for(n_classes, offset=0.0):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(400, 6))
    X[:, 4] *= generator.random(400) < 0.3
    X[:, 5] = np.exp(X[:, 5] / 3)
    y = (
        X[:, :n_classes] * [0.8, 0.3, 0.5][:n_classes] + generator.gumbel(size=(400, n_classes))
    ).argmax(1)
    problem = TeamClassifier(class_weight=None)._problem(Table(X + offset), y, None, None)
    return new_workshop(problem, np.arange(400), GuidedTeamSettings(), 0), X, y


def sums_over(workshop, terms, actions, seed=0):
    slots = np.array([0, *map(workshop.basis.slot, terms)])
    weights = np.random.default_rng(seed).normal(0, 0.5, (len(actions), len(slots)))
    return Sums(slots, weights, np.ones(weights.shape, bool), np.array(actions))


def logistic(workshop, columns):
    sums = Sums.constants(np.arange(2))
    for column in columns:
        sums = sums.with_term(
            workshop.basis.slot(Term(Shape.PLAIN, column)), np.array([False, True])
        )
    return sums


def test_the_auction_loss_is_the_log_loss_of_each_class_s_summed_shares():
    workshop, _, y = workshop_for(3)
    sums = sums_over(workshop, TERMS, [0, 1, 1, 2])
    shares = softmax(sums.weights @ workshop.basis.values[sums.slots], axis=0)
    right = (shares * (sums.actions[:, None] == y)).sum(axis=0)
    assert workshop.loss(sums) == pytest.approx(-np.log((right + 1e-3) / 1.001).sum(), rel=1e-5)


@pytest.mark.parametrize("actions", [[0, 1, 1, 2], [AXIS] * 2, [AXIS] * 3])
def test_slopes_agree_with_finite_differences(actions):
    workshop = workshop_for(3)[0]
    sums = sums_over(workshop, TERMS, actions)
    packed, slope = sums.packed(2.0), np.empty(sums.weights.size)

    def loss(step):
        moved = packed._replace(weights=packed.weights + step)
        state = workshop.state(len(actions))
        return loss_and_slope(workshop.basis.values, moved, workshop.target(sums), state, slope)

    differences = [(loss(it) - loss(-it)) / 0.01 for it in 0.005 * np.eye(len(slope))]
    loss(0)
    np.testing.assert_allclose(slope, differences, rtol=0.01, atol=0.1)


def test_tuning_two_bids_is_ridge_logistic_regression():
    workshop, X, y = workshop_for(2)
    tuned = workshop.tune(logistic(workshop, range(4)), effort=50)
    scaled = (X[:, :4] - X[:, :4].mean(axis=0)) / X[:, :4].std(axis=0)
    oracle = LogisticRegression(C=1 / workshop.ridge(tuned), tol=1e-8).fit(scaled, y)
    np.testing.assert_allclose(tuned.sums.weights[1, 1:], oracle.coef_[0], atol=0.01)


def test_gains_and_saliencies_foretell_what_retuning_finds():
    workshop = workshop_for(2)[0]
    workshop.prices.ridge = lambda _: 1.0
    without = workshop.tune(logistic(workshop, [0, 2]), effort=50)
    grown = workshop.tune(workshop.tune(logistic(workshop, [0, 2, 1]), effort=50).sums)
    _, state, factors = workshop.measure(without.sums, 1.0)
    packed, values = without.sums.packed(1.0), workshop.basis.values
    foretold = gains(values, packed, state, factors, grown.sums.slots[-1:], 1.0)[1, 0]
    assert foretold == pytest.approx(without.loss - grown.loss, rel=0.1)
    assert grown.saliency[1, -1] == pytest.approx(without.loss - grown.loss, rel=0.1)


def test_the_screen_is_a_score_test_of_each_column():
    workshop, X, y = workshop_for(2)
    state = workshop.measure(workshop.tune(logistic(workshop, []), effort=50).sums, 0.0)[1]
    X[:, 4] = X[:, 4] != 0  # a sparse column is screened by its presence
    expected = [len(y) * np.corrcoef(column, y)[0, 1] ** 2 / 2 for column in X.T]
    np.testing.assert_allclose(screen_columns(workshop.basis, state, 0.0)[1], expected, 0.02, 0.01)


@pytest.mark.parametrize(("terms", "offset"), [(TERMS, 0.0), (TERMS[:1], 1e9)])
def test_formulas_bid_as_their_sums_did(terms, offset):
    workshop = workshop_for(3, offset)[0]
    tuned = workshop.tune(sums_over(workshop, terms, [0, 1, 2]), effort=5)
    frozen = workshop.basis.problem.evaluate(to_formulas(workshop, tuned))
    gaps = softmax(frozen, axis=0) - softmax(workshop.outputs(tuned.sums), axis=0)
    assert np.abs(gaps).mean() < 0.02


@pytest.mark.parametrize(
    ("value", "tolerance", "short"),
    [(0.1234, 0.03, 0.1), (0.1234, 0.005, 0.12), (987.6, 20, 1000), (1e9 + 3.14, 0.5, 1e9 + 3)],
)
def test_rounding_keeps_the_fewest_digits(value, tolerance, short):
    assert rounded(value, tolerance) == short

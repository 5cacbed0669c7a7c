"""Directions and markers hold of every frozen model, whatever the truth is."""

from dataclasses import dataclass
from itertools import product
from random import Random

import numpy as np
import pytest
from scipy.optimize import nnls
from search.parts import TERMS, normal
from search.test_outcomes import followed

from handful import FormulaRegressor, FormulaSurvival, GuidedFormulaSettings, TeamClassifier
from handful.engine.store import new_store
from handful.formula.additive import terms_of
from handful.formula.operators import OPERATORS, Op
from handful.search.constraints import slope_of
from handful.search.terms import Algebra, Term

DIRECTIONS = [1, -1, 1, -1, 0]
SIGNED = [-1e6, -7, -2, -1, -0.4, -1e-3]
UNSIGNED = [0, 1e-3, 0.4, 1, 2, 7, 1e6]


@dataclass(frozen=True)
class Tree(Term):
    """A random expression over three columns, from all the operators that there are."""

    seed: int

    def express(self, algebra):
        generator = Random(self.seed)

        def node(depth):
            if not depth or generator.random() < 0.2:
                if generator.random() < 0.7:
                    return algebra.column(generator.randrange(3))
                return algebra.number(generator.choice([-2.0, 0.0, 0.5, 3.0]))
            op = generator.choice(list(Op))
            return algebra.call(op, *(node(depth - 1) for _ in range(OPERATORS[op].arity)))

        return node(3)


@pytest.mark.parametrize("first", [UNSIGNED, SIGNED + UNSIGNED], ids=["amount", "signed"])
def test_a_slope_that_is_claimed_holds_on_a_grid(first):
    grid = np.meshgrid(first, UNSIGNED, SIGNED + UNSIGNED, indexing="ij")
    store = new_store([np.column_stack([cells.ravel() for cells in grid])])
    arrays = Algebra(grid.__getitem__, float, lambda op, *operands: OPERATORS[op](*operands))
    claims = []
    for term in (Tree(0, seed) for seed in range(1500)):
        claims.append(slope := slope_of(term, 0, store))
        steps = np.diff(term.express(arrays) + np.zeros_like(grid[0]), axis=0)
        if not np.isnan(slope):
            assert (steps * slope >= 0).all() if slope else not steps.any(), term
    assert claims.count(1) > 50
    assert claims.count(-1) > 10


def test_the_usual_terms_of_amounts_have_a_slope():
    store = new_store([np.exp(normal(9, 6))])
    slopes = [slope_of(term, term.column, store) for term in TERMS]
    np.testing.assert_array_equal(slopes, [1] * 7 + [np.nan, 1])  # all but the square
    assert np.isnan(slope_of(TERMS[-1], TERMS[-1].other, store))  # x/0 is 0


def crooked(n_rows=500):
    """Columns, and a truth that follows each direction only in part. Columns 1 to 3 are amounts."""
    X = normal(n_rows, 5)
    X[:, 1], X[:, 2] = np.exp(X[:, 1] / 2), np.exp(X[:, 2]) * (X[:, 2] > 0)
    X[:, 3] = np.exp(X[:, 3] / 3)
    truth = X[:, 0] + X[:, 0] ** 2 / 2 + X[:, 0] * X[:, 4] + 2 * np.abs(X[:, 1] - 2) + X[:, 4]
    truth += 3 * (X[:, 2] > 0) - np.log1p(X[:, 2]) + X[:, 1] * np.log(X[:, 3]) + 2 * X[:, 3]
    return X, (truth - truth.mean()) / truth.std()


def assert_monotone(front, X, output):
    sweeps = [SIGNED + UNSIGNED, UNSIGNED, UNSIGNED, UNSIGNED]
    assert max(model.width for model in front) >= 3
    for model, (column, sweep) in product(front, enumerate(sweeps)):
        values = np.union1d(sweep, np.quantile(X[:, column], np.linspace(0, 1, 30)))
        rows = np.repeat(X[:25], len(values), axis=0)
        rows[:, column] = np.tile(values, 25)
        steps = np.diff(output(model, rows).reshape(25, -1), axis=1)
        assert (steps * DIRECTIONS[column] >= 0).all(), (column, str(model))


def quick(estimator, **options):
    return estimator(monotonic_cst=DIRECTIONS, max_generations=6, random_state=0, **options)


@pytest.mark.parametrize("require", [None, [3]], ids=["free", "required"])
class TestMonotone:
    """Column 3 runs against its direction, so if it is required its weight is held."""

    @pytest.mark.parametrize("terms", ["any", "points"])
    @pytest.mark.parametrize("positive", [False, True])
    def test_two_classes(self, require, terms, positive):
        X, truth = crooked()
        y = (4 * truth + normal(500, seed=1) > 0) == positive
        front = (
            quick(TeamClassifier, terms=terms, positive=positive, require=require).fit(X, y).front_
        )
        assert_monotone(front, X, lambda model, rows: model.scores(rows, as_is=True))
        assert not require or all("x3" in model.columns for model in front)

    @pytest.mark.parametrize("link", [np.positive, np.exp])
    def test_a_number(self, require, link):
        X, truth = crooked()
        y = link(truth + 0.1 * normal(500, seed=1))
        front = quick(FormulaRegressor, require=require).fit(X, y).front_
        assert ("exp(" in str(front[-1])) == (link is np.exp)
        assert_monotone(front, X, lambda model, rows: model.predict(rows, as_is=True))

    def test_survival(self, require):
        X, truth = crooked()
        front = quick(FormulaSurvival, require=require).fit(X, followed(2 * truth)).front_
        assert_monotone(front, X, lambda model, rows: model.predict(rows, as_is=True))


def test_a_class_of_several_formulas_is_monotone():
    X, _ = crooked(600)
    y = (X[:, 0] - X[:, 1] > 0) | (X[:, 2] - 4 * X[:, 3] + 2 * X[:, 4] > -1.5) | (X[:, 0] < -2)
    front = TeamClassifier(positive=True, monotonic_cst=DIRECTIONS, random_state=0).fit(X, y).front_
    assert max(len(model.formulas) for model in front) > 2
    assert_monotone(front, X, lambda model, rows: model.scores(rows, as_is=True))


def test_rising_weights_are_those_of_non_negative_least_squares():
    X = normal(300, 6) + normal(300, 1, seed=2)
    y = X @ [2, -1, 1, -3, 3, 1.5] + normal(300, seed=1)
    regressor = FormulaRegressor(
        terms="linear",
        monotonic_cst=[1] * 6,
        require=range(6),
        settings=GuidedFormulaSettings(shrinkage=0),
    )
    model = regressor.fit(X, y).model_
    weights = model.predict(np.eye(6), as_is=True) - model.predict(np.zeros((1, 6)), as_is=True)
    np.testing.assert_allclose(weights, nnls(X - X.mean(axis=0), y - y.mean())[0], atol=0.02)


def cells(n_types=4, n_rows=400):
    """Counts in which type t has genes 2t and 2t + 1 on. Type 0 is read four times as deep.

    Genes 10 to 19 are on everywhere, and so tell type 0 best. Gene 20 is off only in type 1.
    """
    generator, y = np.random.default_rng(0), np.arange(n_rows) % n_types
    rates = np.full((n_types, 120), 0.05)
    rates[:, 10:21] = 10
    rates[1, 20] = 0
    for kind in range(n_types):
        rates[kind, 2 * kind : 2 * kind + 2] = 1.5
    rates[0, 2:] *= 4
    return generator.poisson(rates[y]).astype(float), y


def weights_by_column(formula):
    terms = terms_of(formula)[0]
    return [(int(term.leaves[0].name[1:]), weight) for weight, term in terms]


@pytest.mark.parametrize("dense", [False, True], ids=["counts", "levels"])
def test_every_model_gives_a_class_only_its_own_markers(dense):
    X, y = cells()
    if dense:  # as on a microarray, where a level says nothing until it is set beside others
        X = 8 + normal(400, 30) + 2 * (np.arange(30) // 2 == y[:, None])
        X[:, 20] -= 4 * (y == 1)
    classifier = TeamClassifier(terms="markers", max_generations=3, random_state=0).fit(X, y)
    for model in classifier.front_:
        for kind, formula in enumerate(model.formulas):
            found = weights_by_column(formula)
            assert all(column // 2 == kind and weight > 0 for column, weight in found), str(model)
    assert set(classifier.front_.at_most(length=2).columns) == {f"x{at}" for at in range(8)}


@pytest.mark.parametrize("positive", [0, 1])
def test_of_two_classes_the_markers_are_the_positive_ones(positive):
    X, y = cells(2)
    X[:, 20] = 0  # or it would mark type 0
    options = {"positive": positive, "max_generations": 3, "random_state": 0}
    front = TeamClassifier(terms="markers", **options).fit(X, y).front_
    found = [pair for model in front for pair in weights_by_column(model.formulas[-1])]
    assert min(weight for _, weight in found) > 0
    assert {column for column, _ in found} == {2 * positive, 2 * positive + 1}


def test_beside_markers_a_required_column_takes_any_sign():
    X, y = cells()
    options = {"require": [20], "max_generations": 3, "random_state": 0}
    model = TeamClassifier(terms="markers", **options).fit(X, y).model_
    assert dict(weights_by_column(model.formulas[1]))[20] < 0


def test_a_class_without_markers_is_named():
    X = normal(200, 3)
    with pytest.warns(UserWarning, match="No column is clearly raised in 'low'. Make the other"):
        TeamClassifier(terms="markers", positive="low").fit(
            X, np.where(X.sum(1) < 0, "low", "high")
        )

"""Built terms: trees against the formula language and finite differences, and laws as written."""

import numpy as np
import pandas as pd
import pytest
from search.parts import fitter_for, noisy_classes, normal, two_bids

from handful import FormulaRegressor, FormulaSurvival, GuidedFormulaSettings, TeamClassifier
from handful.formula.operators import Op
from handful.formula.printing import to_text
from handful.search.building import trees
from handful.search.building.builder import Built
from handful.search.building.fitting import LeastSquares
from handful.search.building.trees import Factor, Product
from handful.search.terms import on_arrays
from handful.targets.times import SURVIVAL

QUICK = {"max_generations": 2, "random_state": 0, "settings": GuidedFormulaSettings(inner_folds=2)}
BRIEF = QUICK | {"settings": GuidedFormulaSettings(inner_folds=0, effort=0.15)}
CELLS = dict(enumerate(np.random.default_rng(0).uniform(1, 2, (3, 20))))


def table(n_rows, seed=0, junk=0, **ranges):
    generator = np.random.default_rng(seed)
    ranges |= {f"junk{number}": (1, 5) for number in range(junk)}
    return pd.DataFrame({name: generator.uniform(*ends, n_rows) for name, ends in ranges.items()})


def noisy(y, share=0.01):
    return y + share * y.std() * normal(len(y))


def random_tree(generator, depth=2):
    """All that is inside a bracket or a log is positive."""

    def factor():
        power = float(generator.choice([1, -1, 2, 0.5, -0.5, 1.3]))
        if not depth or generator.random() < 0.5:
            return Factor(int(generator.integers(3)), power)
        if generator.random() < 0.5:
            return Factor(random_tree(generator, 0), power)
        function = [Op.EXP, Op.LOG, Op.SIN, Op.COS, Op.TANH][generator.integers(5)]
        return Factor(random_tree(generator, 0), 1.0, function)

    return tuple(
        Product(generator.uniform(0.2, 2), tuple(factor() for _ in range(size)))
        for size in [generator.integers(1, 3), *generator.integers(0, 3, generator.integers(3))]
    )


@pytest.mark.parametrize("rewrite", [tuple, trees.tidied, trees.presented, trees.bracketed])
def test_a_tree_and_its_rewrites_have_the_value_that_the_language_gives(rewrite):
    for seed in range(100):
        tree = random_tree(np.random.default_rng(seed))
        printed = trees.express(rewrite(tree), on_arrays(CELLS.__getitem__))
        np.testing.assert_allclose(printed, trees.trace(tree, CELLS)[0], rtol=1e-8, atol=1e-10)


def test_the_jacobian_is_the_slope_by_each_free_number():
    squares = LeastSquares(CELLS, normal(20), np.ones(20), fits_noise=True)
    for seed in range(30):
        fit = squares.at(squares.loosened(random_tree(np.random.default_rng(seed))))
        tangent, numbers = squares.tangent(fit), np.array(trees.numbers(fit.sites))
        for place, row, length in zip(*tangent[:3], strict=True):
            step = 1e-6 * np.eye(len(numbers))[place]
            up, down = (trees.renumbered(fit.tree, iter(numbers + s)) for s in (step, -step))
            slope = (trees.trace(up, CELLS)[0] - trees.trace(down, CELLS)[0]) / 2e-6
            np.testing.assert_allclose(row * length, slope, atol=1e-5 * (1 + length))


def test_a_term_counts_every_column_and_every_mention():
    bracket = Product(1.0, (Factor(0), Factor(2))), Product(-1.0, (Factor(3, 2.0),))
    fitter = fitter_for(*noisy_classes(2))
    fitted = fitter.fit(two_bids(fitter, Built(0, (Factor(0), Factor(5, -1.0), Factor(bracket)))))
    assert (fitted.features, fitted.length) == ({0, 2, 3, 5}, 5)


@pytest.mark.parametrize("law", ["V/R", "n*T", "8.314*n*T/V", "365.3*R^1.5"])
def test_an_exact_law_comes_out_as_written(law):
    X = table(60, n=(1, 5), T=(1, 5), V=(1, 5), R=(1, 9))
    model = FormulaRegressor(**QUICK).fit(X, X.eval(law.replace("^", "**"))).model_
    assert to_text(model.formula) == law
    assert model.length == model.width == sum(name in law for name in X)


@pytest.mark.parametrize("law", ["m/sqrt(1 - v^2/c^2)", "m*c*sin(v)", "m*exp(-v/c)"])
def test_a_function_of_a_short_sum_is_found_among_junk(law):
    X = table(300, junk=20, m=(1, 5), v=(1, 2.5), c=(3, 10))
    y = noisy(X.eval(law.replace("^", "**")), 0.002)
    assert to_text(FormulaRegressor(**QUICK).fit(X, y).model_.formula) == law


def test_noise_that_grows_with_a_law_gives_an_interval_that_grows():
    X = np.exp(table(200, mass=(0, 6)))
    y = 70 * X["mass"] ** 0.75 * np.exp(0.05 * normal(200))
    model = FormulaRegressor(**QUICK).fit(X, y).model_
    assert to_text(model.formula).endswith("*mass^0.75")
    assert model.interval.relative


def test_a_few_wild_rows_do_not_hide_a_law():
    X = table(200, V=(1, 5), R=(1, 5))
    y = noisy(X["V"] / X["R"]).where(X.index % 50 > 0, -999)
    model = FormulaRegressor(**QUICK).fit(X, y).model_
    np.testing.assert_allclose(model.predict(X), X["V"] / X["R"], rtol=0.01)


def test_a_pole_between_the_rows_is_not_built():
    X = table(200, a=(1, 5), b=(1, 5)).query("a > b + 0.3")
    model = FormulaRegressor(**BRIEF).fit(X, 1 / (X["a"] - X["b"])).model_
    between = pd.DataFrame({"a": 3.0, "b": 3 + np.linspace(-0.01, 0.01, 2001)})
    assert np.ptp(model.predict(between, as_is=True)) < 10


@pytest.mark.parametrize(
    "limit", [{"max_length": 2}, {"max_columns": 2}, {"require": ["junk0"]}, {"terms": "linear"}]
)
def test_limits_hold_on_a_law(limit):
    X = table(100, junk=1, n=(1, 5), T=(1, 5), V=(1, 5))
    for model in FormulaRegressor(**limit, **BRIEF).fit(X, noisy(X.eval("n*T/V"))).front_:
        assert model.length <= limit.get("max_length", np.inf)
        assert model.width <= limit.get("max_columns", np.inf)
        assert set(limit.get("require", [])) <= set(model.columns)
        assert "terms" not in limit or model.formula.operators <= {Op.ADD, Op.SUB, Op.MUL, Op.NEG}


def test_noise_and_a_plain_sum_get_no_built_term():
    X = table(80, junk=6)
    for y in (normal(80), X["junk0"] - 2 * X["junk1"] + 0.3 * normal(80)):
        for model in FormulaRegressor(**QUICK).fit(X, y).front_:
            assert not model.formula.operators & {Op.POW, Op.SQRT, Op.EXP, Op.LOG, Op.SIN, Op.COS}


def test_classes_and_survival_get_built_terms_too():
    X = table(1000, a=(1, 9), b=(1, 9), c=(1, 9))
    score, generator = 3 * np.log(X.eval("a*b/c") / 5), np.random.default_rng(1)
    short = {"max_length": 3, "max_generations": 2, "random_state": 0}
    team = TeamClassifier(**short).fit(X, generator.logistic(2 * score) > 0)
    times = generator.exponential(np.exp(-score / 3))
    followed = np.array([(True, time) for time in times], SURVIVAL)
    risk = FormulaSurvival(**short).fit(X, followed)
    assert all(Op.DIV in model.model_.formulas[-1].operators for model in (team, risk))
    for found in (team.decision_function(X), risk.predict(X)):
        assert np.corrcoef(found, score)[0, 1] > 0.99

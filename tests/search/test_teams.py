import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from search.parts import normal
from sklearn.metrics import balanced_accuracy_score

from handful import GuidedTeamSettings, TeamClassifier
from handful.formula.operators import Op
from handful.model.file import to_bytes
from handful.tasks.classification import search as guided_fit


def fit(X, y, max_columns=6, **settings):
    return TeamClassifier(max_columns, settings=GuidedTeamSettings(**settings), random_state=0).fit(
        X, y
    )


def held_out(X, y, **options):
    model = fit(X[::2], y[::2], **options).model_
    return model, balanced_accuracy_score(y[1::2], model.predict(X[1::2]))


def test_it_finds_three_columns_among_thousands():
    X = normal(400, 3000)
    model, score = held_out(X, X[:, 7] - X[:, 1500] + X[:, 2999] > 0)
    assert {"x7", "x1500", "x2999"} <= set(model.columns)
    assert score > 0.93


def test_it_finds_an_interaction_that_no_single_column_shows():
    X = normal(1000, 100)
    model, score = held_out(X, X[:, 3] * X[:, 80] > 0)
    assert (model.columns, score > 0.95) == (["x3", "x80"], True)


@pytest.mark.parametrize("wild", [[1e150], [-9999] * 12, [1e3, 1e6, 1e12]])
def test_a_few_wild_cells_do_not_hide_a_column(wild):
    X = normal(600, 2000)
    y = X[:, 5] + X[:, 900] > 0
    X[: 2 * len(wild) : 2, 5] = wild
    model, score = held_out(X, y)
    assert (model.columns, score > 0.95) == (["x5", "x900"], True)


def test_it_splits_a_class_among_bids():
    X = normal(2000, 5)
    model, score = held_out(X, (X[:, 0] + X[:, 1] > 1) | (X[:, 2] - X[:, 3] > 1))
    assert (len(model.bids), score > 0.97) == (3, True)


def test_words_enter_by_their_presence():
    generator = np.random.default_rng(0)
    X = sparse.csr_array(
        generator.integers(1, 9, (1200, 400)) * (generator.random((1200, 400)) < 0.1)
    )
    # Presence and log1p both label every row rightly, so inner folds would choose by luck.
    model, score = held_out(X, X[:, [5, 300]].sum(axis=1) > 0, inner_folds=0)
    assert (model.columns, score) == (["x5", "x300"], 1)
    assert model.bids[1].formula.operators <= {Op.HAS, Op.MUL, Op.ADD, Op.SUB}


@pytest.mark.parametrize(
    ("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e9), (1e-100, 0), (1e100, 0)]
)
def test_units_do_not_matter(scale, shift):
    X = normal(800, 10)
    y = X[:, 0] + np.maximum(X[:, 1], 0) - X[:, 2] + 0.3 * normal(800, seed=1) > 0
    assert held_out(X * scale + shift, y)[1] == pytest.approx(held_out(X, y)[1], abs=0.025)


def test_probabilities_are_near_the_true_ones():
    X = normal(4000, 20)
    truth = expit(1.5 * X[:, 0] - X[:, 1])
    model = fit(X[:2000], (np.random.default_rng(1).random(4000) < truth)[:2000]).model_
    assert np.abs(model.predict_proba(X[2000:])[:, 1] - truth[2000:]).mean() < 0.04


def test_on_noise_the_model_is_small_and_unsure():
    X, y = normal(260, 5000), np.arange(260) % 2
    model = fit(X[:60], y[:60], max_columns=50).model_
    assert len(model.columns) <= 12
    assert np.abs(model.predict_proba(X[60:]) - 0.5).mean() < 0.15


@pytest.mark.parametrize(("n_groups", "n_folds"), [(2399, 1), (1200, 2), (12, 3)])
def test_the_inner_folds_that_run_hold_out_enough_groups(monkeypatch, n_groups, n_folds):
    fitters, real = set(), guided_fit.move_to_score

    def spy(fitter, *rest):
        fitters.add(fitter)
        return real(fitter, *rest)

    monkeypatch.setattr(guided_fit, "move_to_score", spy)
    groups = np.arange(2400) % n_groups
    TeamClassifier(1, max_generations=1).fit(normal(2400, 2), groups % 2, groups=groups)
    assert len(fitters) == n_folds


def test_inner_folds_search_without_their_held_out_groups(monkeypatch):
    groups, seen, real = np.arange(90) // 3, {}, guided_fit.move_to_score

    def spy(fitter, rows, *more):
        # The first rows that a fold scores are its held-out ones.
        seen.setdefault(fitter, (set(groups[fitter.basis.sample.rows]), set(groups[rows])))
        return real(fitter, rows, *more)

    monkeypatch.setattr(guided_fit, "move_to_score", spy)
    TeamClassifier(3, max_generations=1).fit(normal(90, 9), groups % 2, groups=groups)
    assert len(seen) == 5
    assert all(
        not inside & outside and len(inside | outside) == 30 for inside, outside in seen.values()
    )


@pytest.mark.parametrize(
    "changed",
    [
        {"effort": 0.01},
        {"shrinkage": 30},
        {"parsimony": 20},
        {"points": 50},
        {"brood": 2},
        {"extra_bids": 0},
        {"inner_folds": 0},
    ],
    ids=str,
)
def test_every_setting_changes_the_model(changed):
    X = normal(400, 6)
    y = (X[:, 0] + X[:, 1] > 1) | (X[:, 2] - X[:, 3] + 0.5 * normal(400, seed=1) > 1)
    assert to_bytes(fit(X, y, **changed).model_) != to_bytes(fit(X, y).model_)


@pytest.mark.parametrize("zeros", [0.4, 0.6, 0.8])
def test_a_column_whose_level_carries_the_class_is_found_among_its_zeros(zeros):
    generator, y = np.random.default_rng(0), np.arange(400) % 2
    X = generator.normal(8, 1, (400, 1000))
    X[:, 123] += 2 * y
    X *= generator.random(X.shape) > zeros
    assert fit(X, y, max_columns=2).front_.at_most(1).columns == ["x123"]


def test_two_sparse_columns_that_matter_only_together_are_found():
    X = 1.0 * (np.random.default_rng(0).random((1000, 100)) < 0.45)
    model, score = held_out(sparse.csr_array(X), X[:, 3] != X[:, 80])
    assert (model.columns, score) == (["x3", "x80"], 1)


def test_many_classes_of_few_rows_get_as_many_columns_as_they_need():
    y = np.arange(120) // 2 % 10
    X = normal(120, 500)
    X[:, :30] += 2.5 * (np.arange(30) % 10 == y[:, None])
    model, score = held_out(X, y, max_columns=30)
    assert len(model.columns) >= 15
    assert score > 0.8


def test_linear_terms_are_weights_on_plain_columns():
    X = np.exp(normal(300, 6))
    y = (X[:, 0] > 2) | (X[:, 1] * X[:, 2] > 3)
    for model in TeamClassifier(4, terms="linear", random_state=0).fit(X, y).front_:
        assert len(model.formulas) == 2
        assert all(
            formula.operators <= {Op.ADD, Op.SUB, Op.MUL, Op.NEG} for formula in model.formulas
        )


def test_a_gene_that_only_tracks_a_required_column_is_not_chosen():
    X = normal(300, 200)
    X[:, 7] = X[:, 0] + 0.5 * X[:, 7]
    y = X[:, 0] + 0.7 * normal(300, seed=1) > 0
    fitted = TeamClassifier(3, require=[0, 1], random_state=0).fit(X, y)
    assert fitted.model_.columns == ["x0", "x1"]
    assert all({"x0", "x1"} <= set(model.columns) for model in fitted.front_)


def test_a_short_rule_on_words_is_chosen_for_its_labels():
    """Log-loss takes a word of each class, which leaves the rows with neither at even odds."""
    generator, y = np.random.default_rng(0), np.arange(4000) // 2 % 2
    chances = np.full((2, 200), 0.02)
    chances[:, :3] = [[0, 0, 0.4], [0.42, 0.38, 0]]
    model, score = held_out(1.0 * (generator.random((4000, 200)) < chances[y]), y, max_columns=2)
    assert model.columns == ["x0", "x1"]
    assert score == pytest.approx(1 - 0.58 * 0.62 / 2, abs=0.02)


def test_one_column_that_parts_a_small_table_is_enough_and_the_others_are_on_the_front():
    X, y = normal(40, 300), np.arange(40) % 2
    X[:, 0] += 9 * y
    X[:, 1:6] += 4 * y[:, None]
    model = fit(X, y, max_columns=20).model_
    assert model.columns == ["x0"]
    assert model.front.at_most(6).columns == [f"x{at}" for at in range(6)]


def test_a_log_is_printed_only_where_it_helps():
    X = np.random.default_rng(0).gamma(3, size=(1500, 2))
    y = np.random.default_rng(1).random(1500) < expit(X[:, 0] - 3)
    assert Op.LOG1P not in fit(X, y).model_.bids[1].formula.operators
    X[:, 0] = np.exp(X[:, 0])
    assert Op.LOG1P in fit(X, y).model_.bids[1].formula.operators


def test_each_class_names_its_own_marker_and_nothing_else():
    X, y = normal(210, 500), np.arange(210) % 7
    X[:, :7] += 5 * np.eye(7)[y]
    model = TeamClassifier(random_state=0).fit(X, y).model_
    assert [[leaf.name for leaf in formula.leaves] for formula in model.formulas] == [
        [f"x{at}"] for at in range(7)
    ]
    assert model.temperature == 1


@pytest.mark.parametrize("limits", [{}, {"max_length": 2}, {"max_length": 2, "max_columns": 5}])
def test_formulas_of_many_classes_stay_short(limits):
    X = normal(400, 30)
    y = (X @ normal(30, 4, seed=1)).argmax(axis=1)
    fitted = TeamClassifier(random_state=0, max_generations=2, **limits).fit(X, y)
    widest = max(len(formula.leaves) for formula in fitted.model_.formulas)
    assert widest == limits.get("max_length", 6)
    assert all(model.length <= limits.get("max_length", np.inf) for model in fitted.front_)
    assert all(model.width <= limits.get("max_columns", np.inf) for model in fitted.front_)

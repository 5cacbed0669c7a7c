"""Models of `a > b` alone."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import rankdata
from search.parts import fitter_for

from handful import GuidedTeamSettings, HandfulError, TeamClassifier, load
from handful.formula.operators import Op
from handful.schema.table import Rules, Table
from handful.search.pairs import Above


def expression(n_rows, seed, n_classes=3, width=300):
    """Each class raises six genes of its own. Genes differ in level, and rows in depth."""
    random, y = np.random.default_rng(seed), np.arange(n_rows) % n_classes
    logs = random.normal(np.random.default_rng(0).normal(0, 1, width), 0.6, (n_rows, width))
    logs[:, : 6 * n_classes] += 2.5 * (np.arange(6 * n_classes) // 6 == y[:, None])
    return np.exp(logs + random.normal(0, 1, (n_rows, 1))), y


def fit(X, y, columns=12, **options):
    quick = GuidedTeamSettings(inner_folds=0)
    return TeamClassifier(columns, terms="pairs", settings=quick, **options).fit(X, y).model_


def frame(X):
    return pd.DataFrame(X).add_prefix("g")


@cache
def team():
    X, y = expression(60, 1)
    counts = Rules(counts=tuple(range(300)), normalize="cpm")
    return fit(Table(frame(X).mask(frame(X) < 0.03), rules=counts), y)


def test_each_gene_is_in_one_comparison_and_many_classes_are_told_apart():
    X, y = expression(150, 2)
    pairs = {
        tuple(formula.nodes[at].name for at in node.operands)
        for formula in team().formulas
        for node in formula.nodes
        if getattr(node, "op", None) is Op.ABOVE
    }
    assert sorted(name for pair in pairs for name in pair) == sorted(team().columns)
    assert len(pairs) == 6
    assert np.mean(team().predict(frame(X)) == y) > 0.9


def test_no_increasing_change_of_a_row_changes_a_label_or_is_refused(tmp_path):
    X, _ = expression(90, 2)
    random = np.random.default_rng(0)
    X = np.where(random.random(X.shape) < 0.1, np.nan, X.round(1))
    team().save(tmp_path / "pairs.json")
    (tmp_path / "pairs.txt").write_text(str(team()))
    expected = team().predict(frame(X), abstain=True)
    each = random.uniform(0.2, 3, (90, 1))
    for changed in (np.log1p(X) - 50 * each, 1e6 * X**each, rankdata(X, axis=1, nan_policy="omit")):
        rows = frame(changed)[team().columns]
        assert (load(tmp_path / "pairs.json").predict(rows, abstain=True) == expected).all()
        assert (load(tmp_path / "pairs.txt").predict(rows) == team().predict(frame(X))).all()
        assert team().aligned_to(rows, mix="same").formulas == team().formulas


def test_sparse_counts_give_the_model_of_dense_ones():
    X, y = expression(90, 1, n_classes=2, width=3000)
    counts = np.random.default_rng(0).poisson(X / 10)
    model = fit(sparse.csr_array(counts), y, 6)
    assert model.formulas == fit(counts, y, 6).formulas
    assert sum(model.schema[name].position < 12 for name in model.columns) >= 3


def test_of_two_perfect_pairs_the_one_further_apart_in_rank_is_taken():
    y = np.arange(40) % 2
    X = np.arange(40.0) + np.random.default_rng(0).uniform(0, 0.1, (40, 40))
    X[y == 1, 3:5], X[y == 1, 20:31:10] = [4, 3], [30, 20]
    assert fit(X, y, 2).columns == ["x20", "x30"]


def test_only_numbers_are_compared_and_required_columns_stand_beside_them():
    X, y = expression(60, 1, n_classes=2, width=12)
    table = frame(X).assign(age=40.0 + 9 * y, site=np.where(y, "a", "b"))
    model = fit(table, y, 4, require=["age"])
    assert (model.width, "site" in model.columns, model.schema["age"].fill) == (4, False, 40)
    for rows, columns in ((table[["g0", "site"]], 4), (table, 1)):
        with pytest.raises(HandfulError, match="two"):
            fit(rows, y, columns)


def test_a_comparison_is_shrunk_alike_whichever_way_it_points():
    """Scaled by its own small deviation, one that nearly always holds would escape shrinkage."""
    X = np.column_stack([np.arange(40.0), np.full(40, 3.5)])
    basis = fitter_for(X, np.arange(40) % 2).basis
    for pair in Above(0, 1), Above(1, 0):
        slot = basis.slot(pair)
        assert np.ptp(basis.values[slot]) == pytest.approx(2)
        assert basis.facts["variance"][slot] == pytest.approx(basis.values[slot].var())

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from study.cases import JUDGES, planted, quick

from handful import HandfulError, compare, read
from handful.measures.classes import Classified
from handful.measures.intervals import Design
from handful.papers.judges.panel import fit_judge
from handful.papers.judges.sparse_c45 import sweep
from handful.schema.table import Table
from handful.study.baselines import encode
from handful.study.comparison import CurveComparison, lead_table
from handful.study.rows import Labelled, Split
from handful.tasks.classification import study as team_rivals
from handful.tasks.classification.study import TeamStudy
from handful.tasks.projection import study as picture_rivals

X, y = planted()


def encoded(train, labels, held_out):
    return encode(Split(Labelled(train, labels, None), Labelled(held_out, None, None), None, None))


@pytest.mark.parametrize("density", [0.15, 0.6, 1.0])
def test_sparse_c45_is_the_judges_c45(density):
    generator = np.random.default_rng(0)
    cells = generator.normal(size=(900, 12)).round(1) * (generator.random((900, 12)) < density)
    labels = (cells[:, :3] + cells[:, 3:6] ** 2 + generator.normal(0, 0.4, (900, 3))).argmax(axis=1)
    matrix, levels = sparse.csr_array(cells), (0.5, 0.05, 1e-9)
    trees = list(sweep(matrix[:500], labels[:500], matrix[500:], levels))
    for level, tree in zip(levels, trees, strict=True):
        dense = fit_judge("c45", cells[:500], labels[:500], level)
        assert (tree.predicted == dense.predict(cells[500:])).all()
    assert {0, 1} <= set(trees[-1].columns) < set(trees[0].columns)


def test_sparse_c45_with_nothing_to_cut():
    (tree,) = sweep(sparse.csr_array((9, 3)), np.arange(9) % 2, sparse.csr_array((2, 3)), [0.25])
    assert (tree.columns, tree.predicted.tolist()) == ([], [0, 0])


def test_c45_learns_a_tall_table_from_a_sample(monkeypatch):
    heights = []
    monkeypatch.setattr(team_rivals, "_TREE_ROWS", 60)
    monkeypatch.setattr(team_rivals, "sweep", lambda *it: heights.append(len(it[1])) or sweep(*it))
    labels = np.unique(y, return_inverse=True)[1]
    entry = next(team_rivals.c45(encoded(Table(X), labels, Table(X))))
    assert heights == [60]
    assert (entry.predicted == labels).mean() > 0.8


def test_held_out_rows_are_encoded_by_the_training_rows_alone():
    train = pd.DataFrame(
        {"kind": list("aabb"), "x": [1, 5, 2, np.nan], "note": ["red hat", "red", "hat", "old"]}
    )
    new = pd.DataFrame({"note": ["old new red red"] * 2, "x": [np.nan, 9], "kind": ["z", "b"]})
    data = read(train, text="note", keep=["x", "kind"])
    found = encoded(data.X, np.arange(4) % 2, read(new, model=data).X)
    again = encoded(data.X, found.y, data.X)
    assert (again.held_out != found.train).nnz == 0
    assert found.train.toarray()[0].tolist() == [1, 1, 0, 1, 1, 1][: found.train.shape[1]]
    assert sorted(found.held_out.toarray()[0]) == [0] * (found.train.shape[1] - 2) + [2, 2]
    with pytest.raises(HandfulError, match="lack 'kind'"):
        encoded(data.X, found.y, Table(new[["note", "x"]]))


def test_a_teams_rivals_agree_with_scikit_learn_on_the_same_folds():
    study = compare(quick(), X, y, cv=2)
    curves = study.comparison.curves.set_index(["method", "setting"])
    folds = PredefinedSplit(study.validation.predictions["fold"])
    oracles = {
        ("MaxEnt", np.inf): LogisticRegression(),
        ("ANOVA + logistic", 3): make_pipeline(
            SelectKBest(k=3), StandardScaler(), LogisticRegression()
        ),
    }
    for key, oracle in oracles.items():
        expected = balanced_accuracy_score(y, cross_val_predict(oracle, X, y, cv=folds))
        assert curves.loc[key, "score"] == pytest.approx(expected)
    assert curves.loc["MaxEnt", "columns"].tolist() == [1, 2, 3, 5, 7, 8]
    assert curves.loc["C4.5", "columns"].is_monotonic_decreasing
    assert curves.loc["Boosted trees", "score"].item() > 0.7
    assert list(curves.loc["Handful", "score"]) == list(study.validation.sizes["score"])


def test_ridge_elimination_and_the_lasso_agree_with_scikit_learn():
    labels = (y == "ant").astype(int)
    data, scaled = encoded(Table(X), labels, Table(X)), StandardScaler().fit_transform(X)
    ridge = RidgeClassifier(0.3 * len(X), class_weight="balanced")
    steps = RFE(ridge, n_features_to_select=3), LogisticRegression(class_weight="balanced")
    entry = next(it for it in team_rivals.ridge_elimination(data) if it.setting == 3)
    expected = make_pipeline(*steps).fit(scaled, labels).decision_function(scaled)
    assert entry.scores == pytest.approx(expected, abs=1e-4)
    path = {it.setting: it for it in team_rivals.lasso(data)}
    assert all(it.columns <= width for width, it in path.items())
    assert roc_auc_score(labels, path[1].scores) == pytest.approx(roc_auc_score(labels, X["c0"]))
    assert path[10].columns == 8


@pytest.mark.parametrize(
    ("errors", "verdict"),
    [((60, 70, 0), "ahead"), ((60, 0, 20), "behind"), ((60, 21, 0), "cannot tell")],
)
def test_the_verdict_is_on_the_readable_rivals(errors, verdict):
    labels, names = np.arange(200) % 2, ["Handful", "Lasso", "C4.5", "Boosted trees"]
    guesses = (np.where(np.arange(200) < it, 1 - labels, labels) for it in (20, *errors))
    design = Design.of(labels, None, False)
    methods = {
        name: Classified("ab", labels, it, design) for name, it in zip(names, guesses, strict=True)
    }
    found = CurveComparison(
        None,
        leads=lead_table(methods, {}),
        measure="balanced accuracy",
        explained={},
        ceilings=TeamStudy.ceilings,
    )
    assert found.verdict == verdict
    assert str(found).splitlines()[-1].startswith(f"Verdict: {verdict}.")


def test_a_projections_rivals_and_their_tests():
    study = compare(quick("picture"), X, y, cv=3)
    found = study.comparison
    assert list(found.table) == ["Handful", "PCA", "MDS", "MDA", "All columns"]
    assert list(found.table.index) == [*JUDGES, "mean"]
    scores = found.scores.query("judge == 'logistic'").groupby("method")["detection"].agg(list)
    test = found.tests.query("method == 'PCA' and judge == 'logistic'").iloc[0]
    assert test["p"] == pytest.approx(stats.ttest_rel(scores["Handful"], scores["PCA"]).pvalue)
    assert test["corrected_p"] > test["p"]
    points = found.points.query("method == 'MDA' and fold == 1")
    inside = points["row"][~points["held_out"]]
    oracle = LinearDiscriminantAnalysis().fit(X.iloc[inside], y[inside])
    expected = oracle.transform(X.iloc[points["row"]])
    assert points[["axis1", "axis2"]].abs().to_numpy() == pytest.approx(np.abs(expected))


@pytest.mark.parametrize("kind", ["team", "picture"])
def test_wide_sparse_rows_and_a_test_set(kind, monkeypatch):
    monkeypatch.setattr(picture_rivals, "_ALL_CELLS", 1_000)
    labels = np.arange(80) % 2
    cells = sparse.random_array((80, 20_000), density=0.001, random_state=0).tolil()
    cells[:, 7] = (labels * (np.arange(80) % 10 > 1))[:, None]
    cells = cells.tocsr()
    study = compare(quick(kind), cells[:50], labels[:50], test=(cells[50:], labels[50:]))
    if kind == "team":
        assert (study.comparison.curves.groupby("method")["score"].max() > 0.85).all()
    else:
        assert "All columns was left out" in str(study)
        assert study.comparison.tests["p"].isna().all()


def test_a_baseline_that_is_not_explained_is_still_compared(monkeypatch):
    monkeypatch.setattr(TeamStudy, "baselines", TeamStudy.baselines[:1])
    monkeypatch.setattr(TeamStudy, "explained", {})
    found = compare(quick(), *planted(30, 3), cv=2).comparison
    assert list(found.leads["method"].unique()) == ["Handful", "ANOVA + logistic"]

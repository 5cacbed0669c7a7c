"""Whether a cell is missing is read where that says something, and nowhere else."""

import numpy as np
import pandas as pd
import pytest

from handful import (
    FormulaProjector,
    FormulaRegressor,
    FormulaSurvival,
    HandfulError,
    TeamClassifier,
    load,
    validate,
)
from handful.formula.nodes import Column

QUICK = {"max_generations": 3, "random_state": 0}


def patients(seed=0):
    """Every column has gaps at random. The score leans on the dose, and on one column's gaps."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(5, 1, (400, 4)), columns=["dose", "lactate", "age", "weight"])
    X["ward"] = random.choice(list("abcde"), len(X))
    X = X.mask(random.random(X.shape) < [0.02, 0.3, 0.2, 0.6, 0.3])
    return X, X["dose"].fillna(5) - 5 + random.normal(0, 0.5, len(X))


def flags(model):
    return {leaf.name for formula in model.formulas for leaf in formula.leaves if leaf.missing}


def times(risk):
    time = np.random.default_rng(0).exponential(np.exp(-risk))
    return pd.DataFrame({"event": time < 3, "time": np.minimum(time, 3)})


@pytest.mark.parametrize(
    ("estimator", "outcome", "column"),
    [
        (FormulaRegressor(**QUICK), lambda score: score, "weight"),
        (FormulaRegressor(**QUICK), lambda score: score, "ward"),
        (TeamClassifier(**QUICK), lambda score: score > 0.5, "lactate"),
        (TeamClassifier(terms="points", **QUICK), lambda score: score > 0.5, "lactate"),
        (FormulaSurvival(**QUICK), times, "lactate"),
        (FormulaProjector(max_columns=2, **QUICK), lambda score: score > 0.5, "lactate"),
    ],
    ids=["number", "category", "classes", "card", "survival", "picture"],
)
def test_a_gap_that_tells_is_found_printed_and_saved(estimator, outcome, column, tmp_path):
    X, score = patients()
    model = estimator.fit(X, outcome(score + 2 * X[column].isna())).model_
    assert flags(model) == {column}
    assert f"missing({column})" in str(model)
    model.save(tmp_path / "model.json")
    (tmp_path / "model.txt").write_text(str(model), encoding="utf-8")
    for name in ("model.json", "model.txt"):
        again = load(tmp_path / name)
        assert again.schema[column].kind == model.schema[column].kind
        np.testing.assert_array_equal(again._values(X, False), model._values(X, False))


def test_gaps_at_random_are_not_read():
    assert not any(
        flags(FormulaRegressor(**QUICK).fit(*patients(seed)).model_) for seed in range(3)
    )


@pytest.mark.parametrize(
    "options", [{"terms": "linear"}, {"require": ["lactate"]}, {"monotonic_cst": {"lactate": 1}}]
)
def test_a_constrained_column_is_read_for_its_value_alone(options):
    X, score = patients()
    model = FormulaRegressor(**QUICK, **options).fit(X, score + 2 * X["lactate"].isna()).model_
    assert "lactate" not in flags(model)


def test_a_gap_that_gives_the_class_away_is_still_warned_of():
    X, score = patients()
    X["lactate"] = X["dose"].sample(frac=1, random_state=0).to_numpy()
    X.loc[score > 0.5, "lactate"] = np.nan
    study = validate(TeamClassifier(**QUICK), X, score > 0.5, cv=2)
    assert flags(study.model) == {"lactate"}
    assert study.checks.gaps["column"].tolist() == ["lactate"]


def test_a_written_model_tells_the_type_of_a_column_from_its_other_uses(tmp_path):
    path = tmp_path / "model.txt"
    path.write_text('prediction = missing(ward) + 2*(ward == "a") + 4*missing(x) + 8*x')
    model, X = load(path), pd.DataFrame({"ward": ["a", "b", None, "NA"], "x": [np.nan, 0, 1, 0]})
    assert model.predict(X).tolist() == [6, 0, 9, 1]
    assert (model.length, Column("x", missing=True) in model.formula.leaves) == (4, True)
    path.write_text("prediction = missing(free)\n\nWords counted in note: free.")
    with pytest.raises(HandfulError, match="never missing"):
        load(path)

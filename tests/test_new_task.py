"""The task in poisson_task.py, of which the package knows nothing, works from end to end."""

import pickle
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from export import runners

import handful
from handful import registry

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(400, 10)), columns=list("abcdefghij"))
RATES = np.exp(1 + 0.6 * X["c"] - 0.4 * X["h"])
COUNTS = pd.Series(RANDOM.poisson(RATES), name="visits")


@pytest.fixture(scope="module")
def estimator():
    """Importing the task adds it to the registry, where no other test should find it."""
    yield import_module("poisson_task").PoissonRegressor(2, max_generations=3, random_state=0)
    del registry.TASKS["poisson"]


@pytest.fixture(scope="module")
def model(estimator):
    return estimator.fit(X, COUNTS).model_


def test_it_finds_the_rates(model):
    assert model.columns == ["c", "h"]
    np.testing.assert_allclose(model.predict(X), RATES, rtol=0.2)


def test_it_loads_from_its_file_its_text_and_a_pickle(model, tmp_path):
    model.save(tmp_path / "model.json")
    (tmp_path / "model.txt").write_text(model.to_text(), encoding="utf-8")
    loaded = [handful.load(tmp_path / name) for name in ("model.json", "model.txt")]
    for again in (*loaded, pickle.loads(pickle.dumps(model))):
        assert type(again) is type(model)
        assert again.to_text() == model.to_text()
        np.testing.assert_array_equal(again.predict(X), model.predict(X))


@pytest.mark.parametrize("language", ["sqlite", "excel"])
def test_its_exports_predict_the_same(model, language, tmp_path):
    found = getattr(runners, language)({"counts": (model, X[:20])}, tmp_path)["counts"]
    np.testing.assert_allclose(np.array(found, float).ravel(), model.predict(X)[:20], rtol=1e-9)


def test_its_python_predicts_the_same(model):
    exec(model.export("python"), scope := {})
    assert scope["predict"](X.iloc[0].to_dict()) == pytest.approx(model.predict(X)[0], rel=1e-9)


def test_it_is_written_in_the_other_languages(model):
    assert "handful_predict" in model.export("c")
    assert "handful_predict" in model.export("r")
    assert r"\exp" in model.export("latex")


def test_it_is_validated(estimator):
    study = handful.validate(estimator, X, COUNTS, cv=2)
    assert study.validation.score > 0.5
    assert "R² on held-out rows" in str(study)

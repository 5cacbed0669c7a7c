"""Under a time limit, no fold gets more work than the model that is saved. The clock is fake."""

from itertools import count

import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock

from handful import FormulaProjector, FormulaRegressor, FormulaSurvival, TeamClassifier, validate
from handful.engine import run
from handful.estimators import base

generator = np.random.default_rng(0)
X = generator.normal(size=(90, 8))
amounts = X[:, :4].sum(axis=1) + 0.3 * generator.normal(size=90)
times = np.rec.fromarrays([np.arange(90) % 4 > 0, np.exp(amounts)], names="event,time")
FITS = {
    "team": (TeamClassifier(max_generations=5), amounts > 0),
    "classic team": (TeamClassifier(search="classic", max_generations=500), amounts > 0),
    "number": (FormulaRegressor(), amounts),
    "survival": (FormulaSurvival(), times),
    "picture": (FormulaProjector(max_generations=5), amounts > 0),
    "classic picture": (FormulaProjector(search="classic", max_generations=5), amounts > 0),
}


@pytest.mark.parametrize("name", FITS)
def test_folds_on_a_faster_machine_stop_where_the_saved_model_did(name, monkeypatch):
    ticks, controls, plain_run = count(), [], run.Control

    def recorded(*arguments, **options):
        controls.append(plain_run(*arguments, **options))
        return controls[-1]

    # Each look at the clock takes the first fit a second, and the others no time at all.
    monkeypatch.setattr(run._Clock, "__call__", lambda _: next(ticks) * (len(controls) < 2))
    monkeypatch.setattr(base, "Control", recorded)
    estimator, y = FITS[name]
    with pytest.warns(UserWarning, match="The time limit cut the search short"):
        study = validate(estimator.set_params(random_state=0), X, y, cv=2, max_time=30)
    final, *folds = controls
    main_search = (0,)
    assert [fold.cuts[main_search] for fold in folds] == [final.cuts[main_search]] * 2
    assert "no fold was given more work" in study.summary


def test_a_limit_that_is_not_reached_changes_nothing(monkeypatch):
    monkeypatch.setattr(run._Clock, "__call__", lambda _: 0.0)
    estimator = FormulaRegressor(3, max_generations=1, random_state=0)
    limited = validate(estimator, X, amounts, cv=2, max_time=1)
    assert limited.summary == validate(estimator, X, amounts, cv=2).summary


def test_compiling_is_not_charged(monkeypatch):
    now, clock = [0.0], run._Clock()
    monkeypatch.setattr(run, "time", type("Time", (), {"monotonic": lambda: now[0]}))
    monkeypatch.setattr(run.clock, "_lost", run.clock._lost)  # put back afterwards
    with run.event.install_listener("numba:compiler_lock", clock):
        now[0] += 1
        with global_compiler_lock, global_compiler_lock:
            now[0] += 60
            assert clock() == 1
        now[0] += 2
    assert clock() == 3

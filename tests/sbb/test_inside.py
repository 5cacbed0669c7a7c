"""The final teams, their programs as text, and operators of the user's own."""

import math
import pickle
import re

import numpy as np
import pandas as pd
import pytest

import handful
from handful import ClassicTeamSettings, HandfulError, TeamClassifier
from handful.model.file import to_bytes
from handful.papers.functions import read_functions
from handful.papers.sbb import programs as genome
from handful.papers.sbb.streams import new_stream
from handful.schema.table import Table

X = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 4)), columns=list("wxyz"))
y = X.to_numpy()[:, :3].argmax(axis=1)

FUNCTIONS = ["+", "-", "sin", "soft(a, b) = a/sqrt(1 + b^2)", "shrink(u) = -0.3*tanh(u)"]
MEANINGS = {
    "sin": math.sin,
    "soft": lambda a, b: a / math.sqrt(1 + b**2),
    "shrink": lambda u: -0.3 * math.tanh(u),
}


def executed(program):
    """With these functions, a program's text is Python."""
    code, bids = compile(program, "program", "exec"), []
    for row in X.to_dict("records"):
        exec(code, MEANINGS | row | {"R": (registers := [0.0] * 8)})
        bids.append(registers[0])
    return np.array(bids)


def classic(generations=150, **settings):
    settings = ClassicTeamSettings(teams=15, **settings)
    return TeamClassifier(
        search="classic", settings=settings, max_generations=generations, random_state=0
    )


def test_own_operators_mean_the_same_compiled_frozen_and_listed():
    problem, rows = TeamClassifier()._problem(Table(X), y, None, None), np.arange(120, dtype="i4")
    programs = genome.new_programs(1, 4, ClassicTeamSettings(functions=FUNCTIONS))
    stream, used = new_stream(0), set()
    for _ in range(40):
        genome.create(programs, 0, stream)
        for _ in range(30):
            genome.vary(programs, 0, genome.FLIP, stream)
        genome.translate(programs, 0)
        genome.bid(programs, 0, problem.store, rows, compiled := np.empty(120))
        (frozen,) = problem.evaluate([genome.formula_of(programs, 0, problem.leaf)])
        program = genome.program_of(programs, 0, read_functions(FUNCTIONS), problem.leaf)
        for bids in (compiled, frozen, executed(program.effective)):
            np.testing.assert_allclose(bids, executed(program.whole), atol=1e-9)
        used.update(re.findall(r"\w+(?=\()", program.effective))
    assert used == set(MEANINGS)


@pytest.mark.parametrize("labels", [y, y == 0, y != 0])
def test_each_team_s_programs_win_the_rows_that_its_formulas_win(labels):
    fitted = classic(functions=FUNCTIONS, keep_population=True).fit(X, labels)
    fitted = pickle.loads(pickle.dumps(fitted))
    scores = [team.score for team in fitted.population_]
    assert len(scores) == 5
    assert scores == sorted(scores, reverse=True)
    assert scores[0] <= fitted.model_.score
    for team in [*fitted.front_, *fitted.population_]:
        bids = np.array([executed(program.whole) for program in fitted.programs_[team]])
        winners = team.explain(X)["winner"].str.extract(r"bid(\d+)")[0].astype(int) - 1
        np.testing.assert_allclose(bids[winners, np.arange(120)], bids.max(axis=0), atol=1e-3)


def test_a_team_of_the_population_is_an_ordinary_model(tmp_path):
    team = classic(functions=FUNCTIONS, keep_population=True).fit(X, y).population_[-1]
    team.save(tmp_path / "model.json")
    assert (handful.load(tmp_path / "model.json").predict(X) == team.predict(X)).all()
    assert team.score == pytest.approx(
        np.mean([(team.predict(X)[y == k] == k).mean() for k in range(3)])
    )


def test_keeping_the_population_changes_no_model_and_a_new_fit_forgets_it():
    fitted = classic(keep_population=True).fit(X, y)
    kept = to_bytes(fitted.model_)
    assert to_bytes(fitted.set_params(settings=classic().settings).fit(X, y).model_) == kept
    with pytest.raises(AttributeError, match="keep_population=True"):
        _ = fitted.population_


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        ("+", "Give a list"),
        ([], "Give a list"),
        (["tan"], "Choose from"),
        ([math.sin], "define one in text"),
        (["f() = 1"], "define one in text"),
        (["f(a) = a +"], "Cannot read the formula at its end"),
        (["f(a) = tan(a)"], "no such function"),
        (["f(a) = a + b"], "must read a, as numbers, and no other"),
        (["f(a, b) = 2*a"], "must read a and b"),
        (["f(a) = missing(a)"], "as numbers"),
        (["f(a, a) = a*a"], "share a name"),
        (["log(a) = log1p(a)"], "has log already"),
        (["f(a) = a"], "1 to 30"),
        (["f(a) = a" + " + a" * 31], "1 to 30"),
        (["f(a) = 2*a", "f(a) = 3*a"], "defines f twice"),
        (["f(a, b, c) = a*b + c"], "two values at most"),
    ],
)
def test_a_bad_function_is_explained(functions, message):
    with pytest.raises(HandfulError, match=message):
        ClassicTeamSettings(functions=functions)

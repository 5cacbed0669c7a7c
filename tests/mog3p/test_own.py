"""Operators and objectives of the user's own, and the final archive."""

import math
from random import Random

import numpy as np
import pytest
from mog3p.problems import blobs, problem_of, projector, small

import handful
from handful import HandfulError
from handful.model.file import to_bytes
from handful.papers.mog3p.trees import Variation, formulas_of, project

X, y = blobs()
OWN = {
    "soft(a, b) = a/sqrt(1 + b^2)": lambda a, b: a / np.sqrt(1 + b**2),
    "pick(c, b, a) = (a > 0)*b + (a <= 0)*c": lambda c, b, a: np.where(a > 0, b, c),
    "bend(x) = r1 = x - 0.1; r1*tanh(r1) + -1e-3": lambda x: (x - 0.1) * np.tanh(x - 0.1) - 1e-3,
}


def test_own_operators_mean_what_they_say_compiled_and_frozen():
    problem, rows = problem_of(X, y), np.arange(60)
    variation = Variation(small(functions=list(OWN), max_initial_depth=4), rows[:6], 6, Random(0))
    functions = variation.functions
    meanings = dict(zip(functions, OWN.values(), strict=True))
    for _ in range(60):
        for trees in variation.mutate(variation.create(1)):
            stack = []
            for node in trees[0]:
                operands = [stack.pop() for _ in range(functions[node].arity if node < 0 else 0)]
                stack.append(meanings[node](*operands[::-1]) if operands else X[:, node])
            compiled = project(trees, problem, rows, functions).T
            for found in (compiled, problem.evaluate(formulas_of(trees, problem, functions))):
                np.testing.assert_allclose(found, stack, rtol=1e-9, atol=1e-12)


def test_a_picture_of_own_operators_needs_no_definition_to_open(tmp_path):
    settings = small(functions=list(OWN), min_initial_depth=3, max_initial_depth=3)
    model = projector(settings=settings, max_generations=1).fit(X, y).model_
    (tmp_path / "model.txt").write_text(model.to_text(), encoding="utf-8")
    assert model.size > 4
    np.testing.assert_array_equal(
        handful.load(tmp_path / "model.txt").transform(X), model.transform(X)
    )


def correlation(points):
    return abs(np.corrcoef(points.T)[0, 1])


def test_a_fourth_objective_shapes_the_front_on_any_number_of_threads():
    objectives = ["classifiability", "separation", "size", lambda view: correlation(view.points)]
    one, two = (
        projector(settings=small(objectives=objectives), n_jobs=n_jobs).fit(X, y)
        for n_jobs in (1, 2)
    )
    assert to_bytes(one.model_) == to_bytes(two.model_)
    values = np.array(
        [(-p.score, p.separation, p.size, correlation(p.transform(X))) for p in one.front_]
    )

    def n_dominated(table):
        return sum(
            any((other <= row).all() and (other < row).any() for other in table) for row in table
        )

    assert n_dominated(values) == 0 < n_dominated(values[:, :3])
    assert one.history_["objective4"].between(0, 1).all()


def test_the_first_objective_chooses_the_model_and_unused_judges_see_only_the_finalists():
    judged = []

    def fitness(scores):
        judged.append(scores)
        return min(scores.values())

    objectives = [lambda picture: -len(picture.columns), lambda picture: picture.length]
    fitted = projector(settings=small(objectives=objectives, fitness=fitness)).fit(X, y)
    assert len(fitted.model_.columns) == 6 > len(fitted.front_[0].columns)
    assert 0 < len(judged) <= 10


def test_a_function_can_combine_the_judges():
    def fitness(scores):
        return 0.75 * scores["svm"] + 0.25 * scores["c45"]

    for picture in projector(settings=small(fitness=fitness)).fit(X, y).front_:
        assert picture.score == fitness(picture.judges)
    own = projector(settings=small(fitness=lambda scores: min(scores.values()))).fit(X, y)
    assert to_bytes(own.model_) == to_bytes(projector().fit(X, y).model_)


def test_an_objective_that_is_not_a_number_counts_as_the_worst():
    objectives = [lambda picture: math.nan if "x0" in picture.columns else 0, "classifiability"]
    assert "x0" not in projector(settings=small(objectives=objectives)).fit(X, y).model_.columns


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"objectives": ["size", "speed"]}, "Choose from classifiability"),
        ({"objectives": [lambda picture: picture.points]}, "Return one number"),
        ({"fitness": lambda scores: None}, "Return one number"),
        ({"fitness": lambda scores: 90}, "Return 0 to 1"),
    ],
)
def test_a_bad_objective_is_explained(settings, message):
    with pytest.raises(HandfulError, match=message):
        projector(settings=small(**settings)).fit(X, y)


def test_the_population_is_the_whole_archive_and_keeping_it_changes_no_model():
    fitted = projector(settings=small(keep_population=True)).fit(X, y)
    assert to_bytes(fitted.model_) == to_bytes(projector().fit(X, y).model_)
    scores = [picture.score for picture in fitted.population_]
    assert len(scores) == 10
    assert scores == sorted(scores, reverse=True)
    assert {p.axes for p in fitted.front_} <= {p.axes for p in fitted.population_}

"""Length as a model's second cost, and the ranks by which a front chooses."""

import json
import pickle
from dataclasses import replace

import pytest

import handful
from handful.errors import HandfulError
from handful.formula.parsing import parse
from handful.model.front import Front


def load_text(folder, text):
    (folder / "model.txt").write_text(text)
    return handful.load(folder / "model.txt")


@pytest.mark.parametrize(
    ("text", "length"),
    [("3", 0), ("x", 1), ("x/y", 2), ("x*x", 2), ("has(x)", 1), ("r1 = x + y; r1*r1 + x", 3)],
)
def test_a_formula_counts_its_mentions_as_printed(text, length):
    assert parse(text).length == length


@pytest.mark.parametrize(
    ("text", "length"),
    [
        ("class  formula\na  x + y\na  z\nb  x*y\nc  1", 3),
        ("class  formula\na  x + y\nb  x*z", 4),
        ("axis  formula\naxis1  x + y\naxis2  x*y/z", 3),
        (
            '"a" if the total is 1 or more, otherwise "b"\n\n'
            "condition  points\nx >= 1  +1\nx >= 5  +2\nhas(y)  +1",
            3,
        ),
    ],
)
def test_a_model_is_as_long_as_its_longest_class_or_axis(tmp_path, text, length):
    assert load_text(tmp_path, text).length == length


@pytest.fixture
def front(tmp_path):
    model = load_text(tmp_path, "axis  formula\naxis1  x + y + z")
    ranks = {("x + y", "x + z"): 3, ("x", "y", "z"): 2, ("x*y*x",): 4, ("x",): 1}
    return Front(replace(model, axes=tuple(map(parse, axes)), rank=ranks[axes]) for axes in ranks)


def costs(models):
    return [(model.width, model.length, model.rank) for model in models]


def test_a_front_gives_the_best_rank_within_both_limits(front):
    assert costs(front) == [(1, 1, 1), (2, 3, 4), (3, 1, 2), (3, 2, 3)]
    assert front.at_most().rank == front.at_most(3).rank == 4
    assert front.at_most(length=2).rank == 3
    assert front.at_most(2, length=2).rank == 1
    with pytest.raises(HandfulError, match="2 columns has a length of 0 or less"):
        front.at_most(2, length=0)


def test_ranks_are_saved_and_pickled(front, tmp_path):
    front[2].save(path := tmp_path / "model.json")
    for model in (handful.load(path), pickle.loads(pickle.dumps(front[2])), front[2].named("y")):
        assert model.rank == 2
        assert costs(model.front) == costs(front)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"ranks": [1]}))
    with pytest.raises(HandfulError, match="ranks do not fit"):
        handful.load(path)
    replace(front[0], rank=0).save(path)
    assert "ranks" not in path.read_text()

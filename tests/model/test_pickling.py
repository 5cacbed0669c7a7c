"""A model pickles as its file, so that no later move of a class can break a pickle."""

import copy
import json
import pickle
from dataclasses import replace

import pytest
from export import models

from handful import Front, load
from handful.model import file

# Some of these have more axes than a projection may, to try many formulas at once.
WRITTEN = {
    name: model
    for name, (model, _) in models.written().items()
    if len(getattr(model, "axes", ())) <= 3
}


def front_of(n_models):
    team = models.team([("no", "0"), ("yes", "2*a + b")])
    return Front(replace(team, score=at / n_models) for at in range(n_models))


@pytest.mark.parametrize("name", WRITTEN)
def test_a_pickle_loses_nothing_and_names_no_inner_module(name):
    model = WRITTEN[name]
    pickled = pickle.dumps(model)
    again = pickle.loads(pickled)
    assert type(again) is type(model)
    assert (again.formulas, again.schema) == (model.formulas, model.schema)
    assert again.to_text() == model.to_text()
    assert json.loads(file.to_bytes(again)) == json.loads(file.to_bytes(model))
    assert b"handful." not in pickled


def test_a_model_stays_on_its_front():
    front = front_of(3)
    for again in (copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))):
        model, its_front, first = again((front[1], front, front[0]))
        assert model is its_front[1] is not front[1]
        assert model.front is first.front is its_front


def test_a_pickle_holds_a_front_once():
    front = front_of(100)
    assert len(pickle.dumps(list(front))) < 1.5 * len(pickle.dumps(front))


def test_a_front_that_is_too_large_for_a_file_is_pickled_whole(monkeypatch):
    monkeypatch.setattr(file, "MAX_FORMULA_TEXT", 1)
    assert len(pickle.loads(pickle.dumps(front_of(3)))) == 3


def test_the_name_that_pickles_call_stays(tmp_path):
    front_of(2)[0].save(path := tmp_path / "model.json")
    text = path.read_text().replace("\n", "").encode()
    front = pickle.loads(b"chandful\nunpickle_front\n(V" + text + b"\ntR.")
    assert str(front[0]) == str(load(path))

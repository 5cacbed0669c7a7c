import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from handful import Front, HandfulError, Team, load
from handful.formula.parsing import parse
from handful.schema.schema import Input, Schema
from handful.tasks.classification.model import Bid
from handful.tasks.classification.risks import Risks

SCHEMA = Schema((Input("a", 0, fill=5.0), Input("b", 2), Input("c", 3, "category")), 4, True)


def team(*bids, temperature=2.0):
    members = tuple(Bid(action, parse(text), 0.5, 0.5) for action, text in bids)
    classes = np.array(["x", "y", "z"])
    return Team(schema=SCHEMA, classes=classes, bids=members, score=0.5, temperature=temperature)


@pytest.fixture
def saved(tmp_path):
    small, large = team((0, "0"), (1, "a")), team((0, "0"), (1, "a"), (2, 'b + (c == "k")'))
    Front([small, large])
    small.save(tmp_path / "model.json")
    return tmp_path / "model.json"


def test_the_highest_bid_wins_and_the_earlier_class_wins_a_tie():
    rows = pd.DataFrame({"a": [-1, 0, 2, 2, np.nan], "b": [-1, 0, 2, 3, 4]})
    assert team((0, "0"), (1, "a"), (2, "b")).predict(rows).tolist() == list("xxyzy")


def test_probabilities_are_a_softmax_of_each_class_s_highest_bid():
    found = team((0, "a"), (0, "-a"), (2, "1")).predict_proba(pd.DataFrame({"a": [-3.0]}))
    np.testing.assert_allclose(found[0], softmax([1.5, -np.inf, 0.5]))


def test_probabilities_name_the_winner_however_close_or_far_the_bids():
    model, rows = team((0, "0"), (1, "a")), pd.DataFrame({"a": [1e-100, -1e-100, 1e150, 0]})
    assert model.predict_proba(rows).argmax(axis=1).tolist() == [1, 0, 1, 0]


def test_a_file_holds_the_whole_front_and_which_model_was_chosen(saved):
    model = load(saved)
    assert (model.columns, model.front.at_most(9).columns) == (["a"], ["a", "b", "c"])
    assert model.front.at_most(2) is model
    with pytest.raises(HandfulError, match="Ask for 1 or more"):
        model.front.at_most(0)


def test_using_a_model_loads_no_numba_scikit_learn_or_scipy(saved):
    code = (
        "import sys, handful; print(handful.load(sys.argv[1]).predict([[1, 2, 3, 4]])[0], "
        "{'numba', 'sklearn', 'scipy'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", code, saved], text=True)
    assert output.split() == ["y", "set()"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda it: it.update(version=99), "Upgrade Handful"),
        (lambda it: it.update(format="other"), "not a Handful model"),
        (lambda it: it.update(chosen=2), "not on the front"),
        (lambda it: it.pop("schema"), "damaged.*schema"),
        (lambda it: it["front"][0].update(temperature=0), "damaged.*temperature"),
        (lambda it: it["front"][0]["bids"][1].update(action=3), "does not exist"),
        (lambda it: it["front"][0]["bids"][1].update(formula="q"), "not an input"),
        (lambda it: it["front"][0]["bids"][1].update(formula="c + 1"), "category"),
        (lambda it: it["front"][0]["bids"][1].update(formula="open('f')"), "no such function"),
        (lambda it: it["classes"].update(type="int64"), "damaged"),
    ],
)
def test_a_changed_file_is_refused_with_the_cause(saved, change, cause):
    record = json.loads(saved.read_text())
    change(record)
    saved.write_text(json.dumps(record))
    with pytest.raises(HandfulError, match=cause):
        load(saved)


@pytest.mark.parametrize("content", [b"", b"\x80\x04pickle", b"[1]", b"a,b\n1,2\n", b"[" * 10**5])
def test_a_foreign_file_is_refused(tmp_path, content):
    (tmp_path / "f").write_bytes(content)
    with pytest.raises(HandfulError, match="not a Handful model"):
        load(tmp_path / "f")


def test_a_cut_file_is_called_damaged(saved):
    saved.write_bytes(saved.read_bytes()[:200])
    with pytest.raises(HandfulError, match="damaged"):
        load(saved)


def test_saving_keeps_a_file_s_permissions_and_replaces_no_pipe(saved, tmp_path):
    saved.chmod(0o600)
    load(saved).save(saved)
    assert saved.stat().st_mode & 0o777 == 0o600
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(HandfulError, match="not a plain file"):
        load(saved).save(pipe)
    assert pipe.is_fifo()


@pytest.mark.parametrize(
    "other", [{"classes": np.array(["z", "y", "x"])}, {"schema": replace(SCHEMA, width=5)}]
)
def test_models_of_two_fits_make_no_front(other):
    model = team((0, "0"), (1, "a"))
    with pytest.raises(HandfulError, match="one fit"):
        Front([model, replace(model, **other)])


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_a_row_without_a_label_is_not_scored_as_a_class(gap):
    with pytest.raises(HandfulError, match="Row 2 has no label"):
        team((0, "0"), (1, "a")).evaluate(pd.DataFrame({"a": [1, 2]}), ["y", gap])


def test_a_failed_save_leaves_nothing_behind(tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(HandfulError, match="Cannot write"):
        team((0, "0")).save(tmp_path / "folder")
    assert [it.name for it in tmp_path.iterdir()] == ["folder"]


def test_a_front_too_large_to_load_is_saved_without_its_largest_others(tmp_path, monkeypatch):
    sums = ("a", "a + 1", "2*a + 1", "3*a + 10")
    front = Front(team((0, "0"), (1, it)) for it in sums)
    monkeypatch.setattr("handful.model.file.MAX_FORMULA_TEXT", 18)
    with pytest.warns(UserWarning, match="leaves out its 1 largest"):
        front[3].save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded.formulas == front[3].formulas
    assert [it.formulas for it in loaded.front] == [front[at].formulas for at in (0, 1, 3)]
    monkeypatch.setattr("handful.model.file.MAX_FORMULA_TEXT", 5)
    with pytest.raises(HandfulError, match="Save a smaller model"):
        front[3].save(tmp_path / "model.json")


def test_labels_may_be_named_in_an_anndata_s_obs():
    obs = pd.DataFrame({"donor": [1, 2, 3]}, index=list("pqr"))
    adata = pytest.importorskip("anndata").AnnData(np.array([[-1.0, 0], [1, 0], [-1, 0]]), obs)
    adata.var_names = ["a", "b"]
    model = team((0, "0"), (1, "a"))
    obs["kind"] = adata.obs["kind"] = model.classes[[0, 1, 1]]
    named = model.evaluate(adata, "kind", groups="donor")
    assert str(named) == str(model.evaluate(adata, obs["kind"], groups=obs["donor"]))


def test_classes_left_out_of_a_prevalence_get_short_shares():
    names = list("abcd")
    assert Risks.equal(names).at({"a": 0.5}, np.array(names)).mix == (0.5, 0.167, 0.167, 0.167)


def test_a_file_of_an_unknown_task_says_so(saved):
    saved.write_text(saved.read_text().replace('"team"', '"ranking"'))
    with pytest.raises(HandfulError, match="no task 'ranking', only team, card"):
        load(saved)

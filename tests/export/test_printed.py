"""The printed text is the model; and the other ways to look at one."""

import numpy as np
import pandas as pd
import pytest
from export import models

from handful import Front, HandfulError, load, read
from handful.schema.schema import Input

TEAM = models.team([("no", "b"), ("yes", "a"), ("yes", "c")], [Input("a", 0, fill=2.0)])
ROWS = pd.DataFrame({"a": [1, np.nan, 0], "b": [1, 1, 1], "c": [0, 0, 5]}, index=list("xyz"))


@pytest.fixture
def loaded(tmp_path):
    def loaded(text):
        (tmp_path / "model.txt").write_text(text, encoding="utf-8")
        return load(tmp_path / "model.txt")

    return loaded


@pytest.mark.parametrize("name", models.written())
def test_the_text_predicts_the_same_and_can_be_saved(name, loaded, tmp_path):
    model, rows = models.written()[name]
    if len(model.formulas) > 3 and not hasattr(model, "predict"):
        more = {"normalize": model.schema.normalize, "total": model.schema.total}
        model = models.projection(map(models.to_text, model.axes[-3:]), model.schema.inputs, **more)
    loaded(model.to_text()).save(tmp_path / "model.json")
    for again in (loaded(model.to_text()), load(tmp_path / "model.json")):
        assert again.formulas == model.formulas
        assert again.classes.dtype == model.classes.dtype
        for method in {"predict", "predict_proba", "predict_survival", "transform"} & set(
            dir(model)
        ):
            assert np.array_equal(getattr(again, method)(rows), getattr(model, method)(rows))


@pytest.mark.parametrize(
    "classes",
    [
        np.array(["", " a", "b  c", "#", '"', "a\\u{41}", "50.0%", "\x1b", "--", "1, 2"]),
        np.array([3, 7], dtype=np.uint8),
        np.array([0, -1]),
        np.array([0.0, 1e20]),
        np.array([False, True]),
        np.array([0.1, 2.0], dtype=np.float32),
        np.array([1, "a", 2.5], dtype=object),
        np.array(["2024-01-01", "2024-06-01"], dtype="datetime64[D]"),
        np.array([1, 2], dtype="timedelta64[s]"),
    ],
)
def test_labels_keep_their_values_and_type(classes, loaded):
    again = loaded(str(models.team([(label, "-1") for label in classes], classes=classes)))
    assert (again.classes.tolist(), again.classes.dtype) == (classes.tolist(), classes.dtype)
    assert len(again.bids) == len(classes)


def test_columns_without_names_keep_their_places(loaded, tmp_path):
    inputs = [Input("x1", 1), Input("x3", 3)]
    model = models.projection(["x3 - x1"], inputs, named=False, width=5)
    assert loaded(str(model).replace("- x1", "- x4")).transform([[0, 1, 2, 30, 4]]) == [[26]]
    with pytest.raises(HandfulError, match="x0 to x4"):
        loaded(str(model).replace("- x1", "- x5"))
    inputs = [Input("x1", 0), Input("x3", 2)]
    model = loaded(str(models.projection(["x3 - x1"], inputs, first_index=1, width=5)))
    (tmp_path / "rows.svm").write_text("1 1:2 3:7\n0 2:1\n")
    assert model.transform(read(tmp_path / "rows.svm", model=model).X).tolist() == [[5], [0]]
    with pytest.raises(HandfulError, match="by name"):
        loaded(str(TEAM)).predict(ROWS.to_numpy())


def test_a_model_is_written_by_hand(loaded):
    model = loaded("  class bid\n  no spam  1\n  # a remark\n  spam\t2*a\n      - b\n")
    assert model.predict(ROWS.fillna(3)).tolist() == ["no spam", "spam", "no spam"]
    assert "rows won" not in str(model)


def test_moving_a_class_up_makes_it_win_ties(loaded):
    assert TEAM.predict(ROWS)[0] == "no"
    assert loaded('class bid\nyes  a\nno  b\n\nClasses: "no", "yes".').predict(ROWS)[0] == "yes"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("no     b", "no     b +", "line 5: Cannot read the formula"),
        ("no     b", "noo    b", "line 5: 'noo' is not on the line of classes.*Did you mean 'no'"),
        ("yes    c", "no     c", "line 7: move this formula up"),
        ("yes    c", 'yes    a == "x"', "both as a category and as a number"),
        ("yes    c", "\nyes    c", "line 8: .* not a sentence"),
        ("counts as", "count as", "not a sentence"),
        ("a = 2", "a = 1e999", "must lie between"),
        ("/ 0.37", "/ 0", "must lie between"),
        ("Classes:", "Classes (int64):", "not all of type int64"),
        ("Classes:", "Words counted in t: a, B.\nClasses:", None),
    ],
)
def test_a_bad_edit_is_named(old, new, message, loaded):
    text = str(TEAM).replace(old, new)
    with pytest.raises(HandfulError, match=message or "'B' is not a word"):
        loaded(text if message else text.replace("no     b", "no     B"))


def test_counts_are_never_silently_misread(loaded):
    with pytest.raises(HandfulError, match="--full"):
        loaded(str(models.written()["wide cpm"][0]))
    with pytest.warns(UserWarning, match="new: read as it is"):
        loaded("axis formula\naxis1  old + new\n\nold: read as ln(1 + count).")


def test_explain_gives_each_rows_bids_and_winner():
    table = TEAM.explain(ROWS)
    assert list(table)[:5] == ["prediction", "winner", "bid1 (no)", "bid2 (yes)", "bid3 (yes)"]
    assert list(table)[5:] == ["bid1 (no): 1*b", "bid2 (yes): 1*a", "bid3 (yes): 1*c"]
    assert table.loc["y"].tolist() == ["yes", "bid2 (yes)", 1, 2, 0, 1, 2, 0]
    assert table.winner.tolist() == ["bid1 (no)", "bid2 (yes)", "bid3 (yes)"]


def test_evaluate():
    result = TEAM.evaluate(ROWS, ["no", "no", "unseen"])
    assert (result.score, result.accuracy) == (0.25, 1 / 3)
    assert result.recall == {"no": 0.5, "unseen": 0}
    assert [bid.precision for bid in result.team.bids] == [1, 0, 0]
    for labels, message in [
        ([0, 1, 1], "as they were in training"),
        (["no"], "one label for each"),
    ]:
        with pytest.raises(HandfulError, match=message):
            TEAM.evaluate(ROWS, labels)


def test_notebooks_get_a_table_in_which_names_stay_text():
    team = models.team([("<b>", "`</script>`"), ("c", "0")])
    for shown in (team, models.projection(["`</script>`"]), Front([team])):
        html = shown._repr_html_()
        assert "<table>" in html
        assert "</script>" not in html
        assert "<b>" not in html
    assert "&lt;/script&gt;" in team._repr_html_()


def test_a_plain_rule_prints_no_needless_divisor_or_type(loaded):
    model = loaded('"1" if score > 0, otherwise "0"\n\nscore = a\n\nClasses (int64): 0, 1.')
    assert "exp(-score)" in str(model)
    assert "The classes are 0, 1." in str(model)
    assert loaded(str(model)).predict(ROWS).tolist() == [1, 0, 0]

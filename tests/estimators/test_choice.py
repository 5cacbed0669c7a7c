import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from handful import FormulaProjector, HandfulError, TeamClassifier
from handful.schema.table import Rules, Table

y = np.arange(60) % 2
COUNTS = np.random.default_rng(0).poisson(20 + np.outer(y, [60, 0, 25, 0, 0])).astype(float)
FRAME = pd.DataFrame(COUNTS, columns=list("abcde"))
QUICK = {"max_generations": 2, "random_state": 0}


def stored(X, **parameters):
    problem = TeamClassifier(**parameters)._problem(Table.of(X), y, None, None)
    names = problem.encoding.name
    return [*map(names, problem.encoding.features)], {*map(names, problem.required)}


@pytest.mark.parametrize(
    "only", [["c", "e"], {"e", "c"}, [4, 2], FRAME.columns[[2, 4]], FRAME.columns.isin(["c", "e"])]
)
def test_only_takes_names_positions_or_a_mask(only):
    assert stored(FRAME, only=only) == (["c", "e"], set())


def test_numbers_that_label_a_frames_columns_are_names():
    assert stored(FRAME.set_axis([4, 3, 7157, 1, 0], axis=1), only=[7157, 4])[0] == ["4", "7157"]


@pytest.mark.parametrize("kind", [TeamClassifier, FormulaProjector])
def test_a_matrix_keeps_its_positions(kind):
    model = kind(only=[2, 3], **QUICK).fit(sparse.csr_array(COUNTS), y).model_
    assert "x2" in model.columns
    assert {(it.name, it.position) for it in model.schema.inputs} <= {("x2", 2), ("x3", 3)}


def test_a_model_of_counts_per_million_works_on_a_file_of_the_panel_alone():
    table = Table(FRAME, rules=Rules(counts=(0, 1, 2, 3, 4), normalize="cpm"))
    model = TeamClassifier(only=["b", "c", "d"], **QUICK).fit(table, y).model_
    assert model.schema.total == ("b", "c", "d")
    assert np.mean(model.predict(FRAME[["d", "c", "b"]]) == y) == pytest.approx(model.score)
    assert model.score > 0.85


def test_absent_names_are_counted_and_other_columns_are_not_read():
    with pytest.warns(UserWarning, match="lacks 2 of the 3 columns to choose among: 'p'"):
        assert stored(FRAME.assign(b=np.inf), only=["p", "a", "q"])[0] == ["a"]


def test_required_columns_may_be_categories_or_words_outside_the_panel():
    frame = FRAME.assign(stage=["I", "II", "III"] * 20, note=["win cash", "hi mum"] * 30)
    table = Table(frame, rules=Rules(text=(6,)))
    columns, required = stored(table, only=["a", "mum"], require=["stage", "win"])
    assert columns == ["a", "stage", "stage", "stage", "mum", "win"]
    assert required == {"stage", "win"}


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"only": ["p", "q"]}, "none of the columns to choose among"),
        ({"only": ["p"], "require": "a"}, "none of the columns to choose among"),
        ({"only": []}, "Give a list"),
        ({"only": [5]}, "Give 0 to 4"),
        ({"only": [True, False]}, "each of the 5 columns"),
        ({"require": ["A"]}, "not in the data. Did you mean 'a'"),
        ({"terms": "cubic"}, "'any', 'linear', 'pairs', 'points'"),
        ({"terms": "pairs", "search": "classic"}, "classic search cannot follow terms"),
        ({"require": ["a"], "search": "classic"}, "classic search cannot follow require"),
    ],
)
def test_what_cannot_be_followed_is_refused(parameters, message):
    with pytest.raises(HandfulError, match=message):
        TeamClassifier(**parameters).fit(FRAME, y)

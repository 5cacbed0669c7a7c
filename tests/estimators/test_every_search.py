"""What holds for both estimators, with either search."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from mog3p.problems import small
from plain import ODD_NAMES
from scipy import sparse

from handful import (
    FormulaProjector,
    GuidedProjectionSettings,
    HandfulError,
    TeamClassifier,
    load,
    read,
)
from handful.model.file import to_bytes
from handful.schema.table import Rules, Table

X = np.random.default_rng(0).poisson([4, 4, 0.5, 3, 0.3, 2], (150, 6)).astype(float)
y = (X[:, 0] - X[:, 1] + 3 * X[:, 2] > 1).astype(int)
FRAME = pd.DataFrame(X, columns=list("abcdef"))
JUDGES = ["naive_bayes", "nearest_neighbour"]
SEARCHES = {
    "guided team": (TeamClassifier, "guided", 2, None),
    "classic team": (TeamClassifier, "classic", 300, None),
    "guided picture": (FormulaProjector, "guided", 2, GuidedProjectionSettings(judges=JUDGES)),
    "classic picture": (FormulaProjector, "classic", 4, small(judges=JUDGES)),
}


@pytest.fixture(params=SEARCHES)
def new(request):
    kind, *values = SEARCHES[request.param]
    defaults = dict(zip(("search", "max_generations", "settings"), values, strict=True))
    return lambda **changed: kind(**defaults | {"random_state": 0} | changed)


def outputs(model, rows, **options):
    method = model.transform if hasattr(model, "transform") else model.predict_proba
    return method(rows, **options)


def test_a_model_needs_only_its_own_columns_in_any_order(new):
    fitted = new(max_columns=3).fit(FRAME, y)
    used, expected = fitted.model_.columns, outputs(fitted, FRAME)
    np.testing.assert_array_equal(outputs(fitted, FRAME[used[::-1]].assign(z="text")), expected)
    np.testing.assert_array_equal(outputs(fitted, X), expected)
    with pytest.raises(HandfulError, match=f"'{used[0]}'"):
        outputs(fitted, FRAME.drop(columns=used[0]))


def repeated_and_unsorted(dense):
    """uint8 entries, each split in two halves whose sum overflows a uint8."""
    rows, columns = np.nonzero(dense[:, ::-1])
    halves = np.repeat(dense[:, ::-1][rows, columns] / 2, 2).astype(np.uint8)
    starts = 2 * np.searchsorted(rows, np.arange(len(dense) + 1))
    return sparse.csr_matrix((halves, np.repeat(5 - columns, 2), starts), shape=dense.shape)


def test_every_container_gives_the_same_model_and_is_left_unchanged(new):
    large = 40 * X.clip(0, 12)
    messy = repeated_and_unsorted(large)
    forms = [
        large,
        np.asfortranarray(large, np.float32),
        large.tolist(),
        messy,
        messy.tocsc(),
        messy.tocoo(),
    ]
    before, reference = pickle.dumps(forms), new().fit(large, y)
    for form in forms:
        assert to_bytes(new().fit(form, y).model_) == to_bytes(reference.model_)
        np.testing.assert_array_equal(outputs(reference, form), outputs(reference, large))
    assert pickle.dumps(forms) == before


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_missing_cell_counts_as_the_printed_median(new, container):
    gaps = X.copy()
    gaps[::7, 0] = gaps[::5, 2] = gaps[:, 5] = np.nan
    model = new().fit(container(gaps), y).model_
    medians = np.nanquantile(gaps[:, :5], 0.5, axis=0, method="lower")
    medians = np.array([float(f"{it:.4g}") for it in medians])
    gaps[::3, 1] = np.nan  # only at prediction
    filled = np.where(np.isnan(gaps), [*medians, 0], gaps)
    np.testing.assert_array_equal(outputs(model, container(gaps)), outputs(model, filled))
    assert f"x0 = {medians[0]:g}" in str(model)


def test_infinity_and_stray_words_are_refused_by_column_and_row(new):
    fitted = new().fit(FRAME, y)
    for cell, cause in (np.inf, "'a' has infinity in row 4"), ("n/k", "'a'.*row 4 has 'n/k'"):
        bad = FRAME.assign(a=[cell if row == 3 else it for row, it in enumerate(X[:, 0])])
        with pytest.raises(HandfulError, match=cause):
            new().fit(bad, y)
        with pytest.raises(HandfulError, match=cause):
            outputs(fitted, bad)


def test_a_row_alone_gets_what_it_gets_in_a_batch(new):
    fitted = new().fit(X, y)
    alone = np.vstack([outputs(fitted, row[None]) for row in X[:40]])
    np.testing.assert_array_equal(alone, outputs(fitted, X)[:40])


def test_a_saved_or_printed_model_agrees_on_edge_values_under_odd_names(new, tmp_path):
    generator = np.random.default_rng(1)
    frame = pd.DataFrame(generator.normal(size=(200, 10)), columns=ODD_NAMES)
    model = new().fit(frame, frame.sum(axis=1) > 0).model_
    edges = [0, -1, 1, 2, np.nan, 1e-100, -1e-100, 1e100, -1e100]
    rows = pd.DataFrame(generator.choice(edges, (300, 10)), columns=ODD_NAMES)
    model.save(tmp_path / "saved")
    (tmp_path / "printed").write_text(str(model), encoding="utf-8")
    expected = outputs(model, rows, as_is=True)
    assert np.isfinite(expected).all()
    for name in "saved", "printed":
        np.testing.assert_array_equal(outputs(load(tmp_path / name), rows, as_is=True), expected)


@pytest.mark.parametrize("labels", [["normal", "tumour"], ["0", "1"], [7, 42], [False, True]])
def test_classes_keep_their_values_and_type(new, labels, tmp_path):
    new(max_generations=1).fit(X, np.array(labels)[y]).model_.save(tmp_path / "m.json")
    classes = load(tmp_path / "m.json").classes
    np.testing.assert_array_equal(classes, np.array(labels), strict=True)


@pytest.mark.parametrize("n_classes", [3, 50])
def test_a_class_of_two_rows_among_few_or_many(new, n_classes):
    labels = np.append(1 + np.arange(148) % (n_classes - 1), [0, 0])
    centres = np.random.default_rng(0).normal(size=(n_classes, 3))
    rows = centres[labels] + np.random.default_rng(1).normal(0, 0.02, (150, 3))
    assert new().fit(rows, labels).model_.score > 2 / n_classes


@pytest.mark.filterwarnings("ignore:Every projection scored 0")
@pytest.mark.parametrize("cell", [0.0, 1.0, np.nan, "word"])
def test_columns_that_never_vary_give_a_model_that_knows_nothing(new, cell, tmp_path):
    rows = pd.DataFrame(cell, range(20), ["a", "b"])
    new().fit(rows, np.arange(20) % 2).model_.save(tmp_path / "m.json")
    model = load(tmp_path / "m.json")
    assert model.score == (0 if hasattr(model, "transform") else 0.5)
    assert np.isfinite(outputs(model, rows)).all()


def test_numbers_that_name_columns_are_names(new):
    genes = FRAME.set_axis([7157, 672, 675, 1956, 3845, 4609], axis=1)
    fitted = new().fit(genes, y)
    assert "7157" in fitted.model_.columns
    np.testing.assert_array_equal(outputs(fitted, genes.iloc[:, ::-1]), outputs(fitted, X))


def test_names_that_count_from_one_do_not_shift_an_unnamed_model():
    fitted = TeamClassifier(1, max_generations=1).fit(X, X[:, 3] > 3)
    assert fitted.model_.columns == ["x3"]
    from_zero, from_one = (
        FRAME.set_axis(range(it, it + 6), axis=1).add_prefix("x") for it in (0, 1)
    )
    for rows in from_zero[["x4", "x3"]], from_one, pd.DataFrame(X):
        np.testing.assert_array_equal(fitted.predict(rows), X[:, 3] > 3)
    with pytest.raises(HandfulError, match="expecting 6"):
        fitted.predict(from_one.assign(id=1))


def test_gaps_and_booleans_read_alike_from_any_frame_or_array_of_objects(new):
    columns = {"flag": (X[:, 2] > 0).tolist(), "a": [None, *X[1:, 0]], "b": X[:, 1]}
    nullable = pd.DataFrame(columns).convert_dtypes()
    expected = new().fit(pd.DataFrame(columns), y)
    for rows in nullable, nullable.to_numpy(), pl.DataFrame(columns):
        fitted = new().fit(rows, y, feature_names=list(columns))
        assert to_bytes(fitted.model_) == to_bytes(expected.model_)
        np.testing.assert_array_equal(outputs(fitted, rows), outputs(expected, nullable))


def test_what_was_read_can_be_renamed():
    data = read(pd.DataFrame({"k": np.where(y, "u", "v")}))
    fitted = TeamClassifier(max_generations=1).fit(data.X, y, feature_names=["kind"])
    assert fitted.model_.columns == ["kind"]


def test_a_word_is_not_taken_for_a_column_without_a_name():
    rows = np.array([[at % 7, "x0" if it else ""] for at, it in enumerate(y)], object)
    model = TeamClassifier(max_generations=1).fit(Table(rows, rules=Rules(text=(1,))), y).model_
    assert model.columns == ["x1:x0"]


@pytest.mark.parametrize(
    ("parameters", "given", "cause"),
    [
        ({}, {"y": np.zeros(150)}, "only one class"),
        ({}, {"y": [1, "a"] * 75}, "all text or all numbers"),
        ({}, {"y": ["a", "b", np.nan] * 50}, "Row 3 has no label"),
        ({}, {"y": X[:, :2]}, "one value a row"),
        ({}, {"groups": ["a", "b", np.nan] * 50}, "Row 3 has no group"),
        ({}, {"sample_weight": ["heavy"] * 150}, "sample_weight"),
        ({}, {"X": pl.DataFrame(X).lazy()}, "LazyFrame"),
        ({}, {"X": read(FRAME)}, "Dataset"),
        ({}, {"X": FRAME.assign(a=list(X))}, "'a' should hold numbers"),
        ({"class_weight": {0: "heavy"}}, {}, "class_weight"),
        ({"random_state": -1}, {}, "random_state"),
    ],
)
def test_bad_input_names_its_cause(new, parameters, given, cause):
    with pytest.raises(HandfulError, match=cause):
        new(**parameters).fit(**{"X": X, "y": y} | given)

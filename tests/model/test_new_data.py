"""Data on another scale is refused, and new data of the same kind never is."""

import io
import json
import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from model.fitting import frozen
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from handful import HandfulError, Projection, TeamClassifier, load, read
from handful.estimators.checking import check_table
from handful.model.file import to_bytes
from handful.schema.table import Table


def patients(n_rows, seed):
    random = np.random.default_rng(seed)
    y = np.arange(n_rows) % 4 == 0
    columns = {
        "mass": random.normal(3700 + 1400 * y, 400).round(),
        "age": random.normal(50 + 10 * y, 12).round(1),
        "year": random.integers(2007, 2010, n_rows),
        "seen": pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 99, n_rows), "D"),
        "sex": random.choice(["female", "male"], n_rows),
    }
    return pd.DataFrame(columns), y


def genes(n_rows, seed):
    random = np.random.default_rng(seed)
    y = np.arange(n_rows) % 2 == 0
    means = np.exp(random.normal(4, 1, (n_rows, 4)) + np.outer(y, [1, -1, 0, 0]))
    return pd.DataFrame(random.poisson(means), columns=list("abcd")), y


TRAIN, Y = patients(200, 0)
NEW, NEW_Y = patients(80, 1)
NUMBERS = ["mass", "age", "year"]


@cache
def team():
    return frozen(TRAIN, Y, "0", 'mass/400 + age/12 + (sex == "male") + 0*year + 0*seen - 16')


def test_the_refusal_names_the_column_both_ranges_and_the_way_round():
    in_kg = NEW.assign(mass=NEW.mass / 1000)
    low, high = in_kg.mass.min(), in_kg.mass.max()
    message = rf"(?s)'mass' runs from {low:.3g} to {high:.3g}, .* about 2\d00 to 5\d00.*--as-is"
    figures = {"score": 1.0, "separation": 1.0, "judges": {}}
    picture = Projection(schema=team().schema, classes=Y[:2], axes=team().formulas, **figures)
    methods = team().predict, team().predict_proba, team().explain, picture.transform
    for method in (*methods, lambda X, **more: team().evaluate(X, NEW_Y, **more)):
        with pytest.raises(HandfulError, match=message):
            method(in_kg)
        method(in_kg, as_is=True)
    assert not team().predict(in_kg, as_is=True).any()


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"mass": NEW.mass * 1000}, "'mass' runs"),
        ({"mass": NEW.mass.mask(NEW.index < 30, NEW.mass / 1000)}, "'mass' runs"),
        ({"age": (NEW.age - 50) / 12}, "'age' runs"),
        ({"age": NEW.age * 12}, "'age' runs"),
        ({"age": NEW.age.mask(NEW.index < 2, -9)}, "If -9 means missing"),
        ({"age": NEW.age.mask(NEW.index < 5, 999)}, "If 999 means missing"),
        (dict.fromkeys(NUMBERS, np.nan), "'mass' is missing in 100%"),
        ({"sex": NEW.sex.str[0].str.upper()}, "such as 'F', and in training had 'female', 'male'"),
    ],
)
def test_what_is_refused_by_a_model_and_before_any_search(changed, message):
    rows = NEW.assign(**changed)
    assert message in team().check(rows).problem
    assert message in check_table(Table(rows), Table(TRAIN), Y).problem


@pytest.mark.parametrize(
    ("rows", "remark"),
    [
        (NEW, None),
        (NEW[NEW_Y], None),
        (NEW[:0], None),
        (NEW[:1].assign(**dict.fromkeys(NUMBERS, np.nan)), None),
        (NEW.assign(year=NEW.year + 15), None),
        (NEW[:1].assign(mass=90_000, age=-9), "1 of 1, in 'mass', 'age'"),
        (NEW.assign(mass=NEW.mass.mask(NEW.index == 7, 90_000)), "1 of 80, in 'mass'"),
        (NEW.assign(seen=NEW.seen + pd.Timedelta(days=9000)), "80 of 80, in 'seen'"),
        (NEW.assign(sex=NEW.sex.mask(NEW.index < 9, "other")), "9 of 80, in 'sex'"),
        (NEW.assign(age=np.nan), "Mostly missing, unlike in training: 'age'"),
    ],
)
def test_what_gets_at_most_a_remark(rows, remark):
    assert len(team().predict(rows)) == len(rows)
    assert check_table(Table(rows), Table(TRAIN), Y).problem is None
    remarks = team().check(rows).remarks
    assert remark in remarks[0] if remark else remarks == []


@pytest.mark.parametrize("normalize", [None, "log1p", "cpm"])
@pytest.mark.parametrize("bid", ["a", "a - b"])
def test_logs_are_not_taken_for_counts(normalize, bid):
    (counts, y), (new, _) = genes(24, 0), genes(24, 1)
    model = frozen(read(counts, normalize=normalize).X, y, "0", bid)
    assert model.check(new).problem is None
    assert "looks like logs" in model.check(np.log2(1 + new)).problem
    assert "'a' runs" in frozen(np.log2(1 + counts), y, "0", bid).check(new).problem


def test_one_row_is_refused_only_if_far_off_in_most_of_several_columns():
    rows = np.random.default_rng(0).normal(8, 1, (60, 6))
    model = frozen(rows, np.arange(60) % 2, "0", "x0 + x1 + x2 + x3 + x4 + x5")
    assert model.check(rows[:1] * [50, 50, 50, 1, 1, 1]).problem is None
    assert "'x0' runs" in model.check(2 ** rows[:1]).problem


def test_amounts_are_not_taken_for_log_ratios():
    ratios = np.random.default_rng(0).normal(size=(60, 1))
    model = frozen(ratios, np.arange(60) % 2, "0", "x0")
    assert "'x0' runs" in model.check(np.abs(ratios)).problem


def test_sequencing_depth_is_nothing_to_a_cpm_model():
    counts, y = genes(60, 0)
    model = frozen(read(counts, normalize="cpm").X, y, "0", "a - b")
    assert model.check(genes(30, 1)[0] * 37.5).problem is None


@pytest.mark.parametrize("n_rows", [12, 30, 200])
def test_rows_from_the_same_source_are_never_refused(n_rows):
    random = np.random.default_rng(n_rows)

    def draw(y):
        normal = random.normal(size=(len(y), 4)) + 2 * y[:, None]
        cells = normal[:, 0], 9 + normal[:, 1], np.exp(normal[:, 2]), np.maximum(normal[:, 3], 0)
        return np.column_stack(cells)

    y = np.arange(n_rows) % 2
    for _ in range(15):
        model = frozen(draw(y), y, "0", "x0 + x1 + x2 + x3")
        for labels in (y, np.zeros(20), np.ones(20), np.ones(3), np.ones(1)):
            assert model.check(draw(labels)).problem is None


def test_a_summary_gives_no_patient_away():
    rows = TRAIN.assign(mass=TRAIN.mass.mask(TRAIN.index == 1, 987_654))
    rows.loc[0, "sex"], y = "private", np.where(TRAIN.index == 2, 2, Y)
    model = frozen(rows, y, "mass", 'sex == "male"', "0")
    assert "private" not in to_bytes(model).decode() + model.to_text()
    saved = json.loads(to_bytes(model))["schema"]["inputs"][0]["summary"]
    assert saved["quantiles"][-1] == round(np.sort(rows.mass)[-3], -2)
    assert [label for label, _, _ in saved["classes"]] == ["0", "1"]
    sick = rows.mass[y == 1]
    assert saved["classes"][1][1:] == pytest.approx([sick.mean(), sick.std()], rel=0.05)


def test_summaries_are_in_the_file_and_the_full_text_but_not_in_the_short(tmp_path):
    team().save(tmp_path / "model.json")
    (tmp_path / "full.txt").write_text(team().to_text(), encoding="utf-8")
    (tmp_path / "short.txt").write_text(str(team()), encoding="utf-8")
    for name in ("model.json", "full.txt"):
        schema = load(tmp_path / name).schema
        assert all(schema[it.name].summary == it.summary for it in team().schema.inputs)
    assert load(tmp_path / "short.txt").check(NEW.assign(mass=0)).problem is None


def test_the_bytes_are_the_same_in_another_process_and_after_loading(tmp_path):
    team().save(tmp_path / "model.json")
    for again in (pickle.loads(pickle.dumps(team())), load(tmp_path / "model.json")):
        assert to_bytes(again) == to_bytes(team())


def test_an_estimator_warns_and_a_dataset_s_table_works_in_scikit_learn():
    counts, y = genes(60, 0)
    data = read(counts.assign(y=y), target="y")
    np.testing.assert_array_equal(np.asarray(data.X), counts)
    plain = cross_val_score(LogisticRegression(), counts.to_numpy(), y, cv=2)
    assert cross_val_score(LogisticRegression(), data.X, data.y, cv=2).tolist() == plain.tolist()

    data = read(counts.assign(site=["u", "v", None] * 20, y=y), target="y", normalize="cpm")
    assert np.asarray(data.X)[:3, 4].tolist() == ["u", "v", None]
    fitted = TeamClassifier(max_generations=1, random_state=0).fit(data.X, data.y)
    found = permutation_importance(fitted, data.X, data.y, n_repeats=1, random_state=0)
    assert found.importances_mean.argmax() in (0, 1)
    with pytest.warns(UserWarning, match="looks like logs"):
        assert len(fitted.predict(np.log1p(counts).assign(site="u"))) == 60


@pytest.mark.parametrize(
    ("trained", "given"),
    [(("1", "3"), ("1.0", "3.0")), (("001", "003"), ("1", "3")), (("TRUE", "u"), ("True", "u"))],
)
def test_a_code_is_the_same_however_it_is_written(trained, given, tmp_path):
    (tmp_path / "a.csv").write_text("site,y\n" + f"{trained[0]},a\n{trained[1]},b\n" * 4)
    (tmp_path / "b.csv").write_text(text := "site,y\n" + f"{given[0]},a\n{given[1]},b\n" * 4)
    data = read(tmp_path / "a.csv", target="y", category=["site"])
    model = frozen(data.X, data.y, f'site == "{trained[0]}"', "0.5")
    (tmp_path / "model.txt").write_text(str(model))
    for it in (model, load(tmp_path / "model.txt")):
        for rows in (read(tmp_path / "b.csv", model=it).X, pd.read_csv(io.StringIO(text))):
            assert it.predict(rows).tolist() == ["a", "b"] * 4


def test_codes_that_training_told_apart_stay_apart():
    rows = pd.DataFrame({"icd": pd.Categorical(["1.1", "1.10"] * 4)})
    model = frozen(rows, ["a", "b"] * 4, 'icd == "1.1"', "0.5")
    assert model.predict(rows).tolist() == ["a", "b"] * 4

"""Moving a model to another lab's scale, given the mix of its cohort."""

import io
import shlex
from functools import cache

import numpy as np
import pandas as pd
import pytest
from model.fitting import frozen

from handful import (
    FormulaRegressor,
    FormulaSurvival,
    GuidedFormulaSettings,
    HandfulError,
    Projection,
    load,
)
from handful.cli.app import main
from handful.formula.nodes import Column, evaluate
from handful.formula.parsing import parse
from handful.formula.printing import to_text
from handful.model.aligning import completed
from handful.schema.align import AffineMap, Scale, substituted
from handful.schema.table import Rules, Table

EFFECTS = np.array([2, -2, 2, -2])


def cohort(cases, controls, seed):
    """Four genes in log2 units."""
    y = np.arange(cases + controls) < cases
    logs = np.random.default_rng(seed).normal(8 + np.outer(y, EFFECTS), 1)
    return pd.DataFrame(logs, columns=list("abcd")), y


TRAIN, Y = cohort(100, 100, 0)
TEAM = frozen(TRAIN, Y, "0", "a - b + c - max(d, 3) - 4")
LABS = {
    "shifted": lambda X: X * [0.3, 2, 1, 0.5] + [-3, 40, 2.5, -4],
    "counts": lambda X: (2**X * [3, 0.5, 10, 1]).round(),
    "far from 0": lambda X: X / 1000 + 1e6,
}


@pytest.mark.parametrize("lab", LABS)
@pytest.mark.parametrize("mix", [(60, 60), (96, 24), (24, 96), (0, 120), (120, 0)])
def test_the_labels_are_those_that_the_training_lab_would_give(lab, mix):
    X, _ = cohort(*mix, seed=1)
    there = LABS[lab](X)
    with pytest.raises(HandfulError, match=r"(?s)--align.*--terms pairs"):
        TEAM.predict(there)
    assert np.mean(TEAM.aligned_to(there, mix[0] / 120).predict(there) == TEAM.predict(X)) > 0.96


@pytest.mark.parametrize("normalize", [None, "log1p", "cpm"])
def test_a_model_of_counts_reads_log_ratios(normalize):
    counts = (2**TRAIN).round().assign(rest=1e5)
    table = Table(
        counts, rules=Rules(counts=(0, 1, 2, 3, 4) * bool(normalize), normalize=normalize)
    )
    sums = "a - b + c - d - 2.8" if normalize == "log1p" else "log(a*c/b/d) - 2.8"
    X, y = cohort(30, 90, 1)
    assert np.mean(frozen(table, Y, "0", sums).aligned_to(X - 8, 0.25).predict(X - 8) == y) > 0.93


def test_counts_whose_logs_lie_close_together_are_not_taken_for_flags():
    counts = (200 + 10 * TRAIN).round()
    table = Table(counts, rules=Rules(counts=(0, 1, 2, 3), normalize="log1p"))
    team = frozen(table, Y, "0", "a - b + c - d - 0.14")
    X, y = cohort(40, 40, 1)
    logs = np.log2(200 + 10 * X)
    assert np.mean(team.aligned_to(logs, "same").predict(logs) == y) > 0.93


def test_the_result_is_an_ordinary_model_for_single_samples(tmp_path):
    moved = TEAM.aligned_to(LABS["counts"](cohort(40, 40, 1)[0]), "same")
    moved.save(tmp_path / "lab.json")
    (tmp_path / "lab.txt").write_text(moved.to_text())
    X, y = cohort(15, 15, 2)
    later = LABS["counts"](X)
    for model in (load(tmp_path / "lab.json"), load(tmp_path / "lab.txt")):
        labels = [model.predict(later[row : row + 1])[0] for row in range(30)]
        assert np.mean(labels == y) > 0.9
        assert model.check(X).problem  # the training lab's scale is now the foreign one
    typical = LABS["counts"](TRAIN.median().to_frame().T)
    assert moved.schema["a"].fill == pytest.approx(typical.a[0], rel=0.3)


def test_a_projection_lands_where_it_would_have():
    figures = {"score": 1.0, "separation": 1.0, "judges": {}}
    axes = parse("a - b"), parse("(c - 9)*(d - 7)")
    picture = Projection(schema=TEAM.schema, classes=TEAM.classes, axes=axes, **figures)
    X, _ = cohort(200, 100, 1)
    there = LABS["shifted"](X)
    misses = picture.aligned_to(there, {True: 2 / 3}).transform(there) - picture.transform(X)
    assert (np.abs(misses).mean(axis=0) < 0.2 * picture.transform(X).std(axis=0)).all()


@pytest.mark.parametrize("mix", [(50, 50), (10, 90), (60, 0)])
def test_rows_from_the_training_source_move_nothing(mix):
    assert TEAM.aligned_to(cohort(*mix, seed=3)[0], mix[0] / sum(mix)).formulas == TEAM.formulas


@pytest.mark.parametrize("lab", LABS)
@pytest.mark.parametrize("mix", [(60, 60), (96, 24), (24, 96)])
def test_a_column_on_the_training_scale_stays_while_the_others_move(lab, mix):
    def ages(y):
        return np.random.default_rng(len(y)).normal(62 + 10 * y, 12).round()

    team = frozen(TRAIN.assign(age=ages(Y)), Y, "0", "a - b + c - d + 2*(age > 85) - 4")
    X, y = cohort(*mix, seed=1)
    moved = team.aligned_to(LABS[lab](X).assign(age=ages(y)), y.mean())
    assert "age > 85)" in str(moved)
    assert moved.schema["age"] == team.schema["age"]
    assert moved.schema["a"] != team.schema["a"]
    assert "age > 85)" not in str(team.aligned_to(LABS[lab](X).assign(age=ages(y) + 15), y.mean()))


def test_what_cannot_be_told_is_refused():
    there = LABS["shifted"](cohort(60, 60, 1)[0])
    for team, rows, cause in [
        (TEAM, there[57:63], "Too few rows"),
        (TEAM, there.assign(a=there.a.where(there.index > 5, -999)), "-999.*missing"),
        (TEAM, there.drop(columns="b"), "'b', which the data lacks.*--only FILE"),
        (TEAM, there.assign(a=np.nan), "'a' has a value in 0"),
    ]:
        with pytest.raises(HandfulError, match=cause):
            team.aligned_to(rows, "same")


def test_flags_categories_and_compared_columns_stay():
    def more(X):
        return X.assign(smoker=X.index % 2, sex=np.where(X.index % 3, "f", "m"))

    team = frozen(more(TRAIN), Y, "0", 'a - b + (c > d) + 0.1*smoker + 0.2*(sex == "m") - 2.5')
    moved = team.aligned_to(more(cohort(60, 60, 1)[0] + 20), "same")
    assert '(c > d) + 0.1*smoker + 0.2*(sex == "m")' in to_text(moved.formulas[-1])


@pytest.mark.parametrize(("new", "old"), [(None, None), (1.0, None), (None, 0.1)])
@pytest.mark.parametrize(
    "text",
    [
        "2*x - 3*y + 1",
        "-x + 4*(1 - (y > 2)) - (3 > x) + 0.5*max(x, 2) - min(y, 3)",
        "0.3*(x - 2)*(y - 1) + (x - 2)^2 - x/y",
        "r1 = x - y; cos(r1) - r1*2 + log1p(5*x) + (1 - x)*0",
    ],
)
def test_a_rewritten_formula_equals_the_old_one_on_moved_values(text, new, old):
    move = AffineMap(Scale(new), Scale(old), 0.7, 0.4)
    cells = dict(zip(map(Column, "xy"), np.random.default_rng(0).gamma(2, 3, (2, 99)), strict=True))
    moved = {leaf: move.old.back(0.7 * move.new.of(values) + 0.4) for leaf, values in cells.items()}
    rewritten = substituted(parse(text), {"x": move, "y": move}, {"x": 0, "y": 0})
    assert evaluate([rewritten], cells, 99) == pytest.approx(evaluate([parse(text)], moved, 99))


def test_a_shift_between_narrow_classes_is_seen_by_a_small_model():
    sharp = TRAIN + 6 * np.outer(Y, EFFECTS)
    team = frozen(sharp, Y, "0", "a - b - 14")
    assert team.check(sharp[Y]).problem is None
    assert "unlike those of any class" in team.check(sharp / 3 + sharp.mean() * 2 / 3).problem


def test_the_commands_agree(tmp_path, monkeypatch, capsys):
    def run(command):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(command))
        assert stop.value.code == 0
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    there = LABS["counts"](cohort(40, 20, 1)[0])
    there.to_csv("lab.csv", index=False)
    TEAM.save("model.json")
    moved = TEAM.aligned_to(there, 0.67)
    written = run("predict model.json lab.csv --align --mix 67%")
    assert (pd.read_csv(io.StringIO(written)).prediction == moved.predict(there)).all()
    assert run("export model.json --to sql --align lab.csv --mix True=0.67") == moved.export("sql")
    (tmp_path / "lab.txt").write_text(run("show model.json --align lab.csv --mix False=33% --full"))
    assert run("predict lab.txt lab.csv") == written
    assert run("predict model.json lab.csv --align --prevalence 67%") == written
    there.assign(y=np.arange(60) < 40).to_csv("known.csv", index=False)
    assert "On 60 rows" in run("score model.json known.csv --target y --align --mix 67%")
    for options, advice in ("--align", "Add --mix same"), ("--mix same", "Add --align"):
        with pytest.raises(SystemExit):
            main(shlex.split(f"predict model.json lab.csv {options}"))
        assert advice in capsys.readouterr().err


def test_columns_need_not_fall_into_classes():
    X = pd.DataFrame(np.random.default_rng(0).normal(8, 1, (1400, 4)), columns=list("abcd"))
    team = frozen(X[:400], X[:400].sum(axis=1) > 32, "0", "a + b + c + d - 32")
    there = LABS["shifted"](X[400:])
    assert np.mean(team.aligned_to(there, "same").predict(there) == team.predict(X[400:])) > 0.95


@pytest.mark.parametrize(
    ("mix", "advice"),
    [
        (None, "Add --mix same.*assumes that each class is as common as in training"),
        ("equal", "Add --mix same"),
        (20, "from 0 to 1"),
        (np.nan, "from 0 to 1"),
        ({True: 0.7, False: 0.7}, "add up to 1.4"),
        ({True: 0, False: 0}, "add up to 0"),
        ({"ill": 0.2}, "not one of the model's classes"),
    ],
)
def test_the_mix_must_be_stated(mix, advice):
    with pytest.raises(HandfulError, match=advice):
        TEAM.aligned_to(LABS["shifted"](TRAIN), mix)


def test_a_model_aligned_to_controls_labels_later_cases():
    moved = TEAM.aligned_to(LABS["shifted"](cohort(0, 60, 1)[0]), mix=0)
    assert moved.predict(LABS["shifted"](cohort(40, 0, 2)[0])).mean() > 0.9


@pytest.mark.parametrize("prevalence", [0.1, 0.9])
def test_same_is_the_training_mix_whatever_the_risks_assume(prevalence):
    X, y = cohort(40, 360, 0)
    team = frozen(X, y, "0", "a - b + c - d - 4").with_prevalence(prevalence)
    there = LABS["shifted"](X)
    assert np.mean(team.aligned_to(there, "same").predict(there) == team.predict(X)) > 0.99


def test_classes_without_a_share_divide_the_rest_as_in_training():
    assert completed({"a": 0.7}, {"a": 0.2, "b": 0.2, "c": 0.6}) == pytest.approx(
        {"a": 0.7, "b": 0.075, "c": 0.225}
    )


def patients(n_rows, seed):
    """Ten genes, each at its own level, that follow how ill a patient is."""
    random = np.random.default_rng(seed)
    illness = random.normal(size=n_rows)
    logs = 4 + np.arange(10) + np.outer(illness, [1, -1] * 5) + random.normal(size=(n_rows, 10))
    return pd.DataFrame(logs).add_prefix("g"), illness


@cache
def model_of(outcome):
    X, illness = patients(600, 0)
    options = {"terms": "linear", "require": list(X), "max_generations": 1}
    options["settings"] = GuidedFormulaSettings(inner_folds=0)
    if outcome == "number":
        return FormulaRegressor(**options).fit(X, illness).model_
    event, end = np.random.default_rng(1).exponential([np.exp(-illness), np.full(600, 0.4)])
    y = pd.DataFrame({"event": event < end, "time": np.minimum(event, end)})  # most are censored
    return FormulaSurvival(**options).fit(X, y).model_


@pytest.mark.parametrize("outcome", ["number", "survival"])
def test_a_number_or_a_risk_is_aligned_only_once_its_outcomes_are_said_to_be_the_same(outcome):
    model, (X, _) = model_of(outcome), patients(400, 1)
    gains, offsets = np.random.default_rng(0).uniform(1, 9, (2, 10))
    expected = model.predict(X)
    for there in X * gains + offsets, (2**X * gains).round():
        misses = model.aligned_to(there, mix="same").predict(there) - expected
        assert np.sqrt(np.mean(misses**2)) < 0.15 * expected.std()
    for mix in None, 0.2:
        with pytest.raises(HandfulError, match=r"needs --mix same.*assumes.*sicker"):
            model.aligned_to(there, mix)


@pytest.mark.parametrize("n_columns", [1, 2, 3])
def test_rows_beyond_the_training_range_are_not_told_to_align(n_columns):
    random = np.random.default_rng(0)
    mild = pd.DataFrame(random.uniform(0, 20, (100, n_columns))).add_prefix("t")
    hot = pd.DataFrame(random.uniform(30, 50, (20, n_columns))).add_prefix("t")
    problem = frozen(mild, mild.t0 > 10, "0", " + ".join(mild)).check(hot).problem
    assert "extrapolate" in problem
    assert "align" not in problem


def test_one_column_in_other_units_is_not_told_to_align():
    assert "align" not in TEAM.check(TRAIN.assign(a=1000 * TRAIN.a)).problem


@pytest.mark.parametrize("log", [np.log, np.log1p, np.log10])
@pytest.mark.parametrize("median", [3, 40])
def test_one_logged_column_is_refused_though_it_lies_within_the_training_range(log, median):
    def with_crp(X, y, seed):
        return X.assign(crp=median * np.random.default_rng(seed).lognormal(0.6 * y - 0.3, 0.8))

    team = frozen(with_crp(TRAIN, Y, 0), Y, "0", "a - b + c - d + 0.01*crp - 4")
    X, y = cohort(25, 25, 1)
    X = with_crp(X, y, 1)
    assert "'crp' runs from" in team.check(X.assign(crp=log(X.crp))).problem
    for seed in range(20):
        assert team.check(with_crp(*cohort(0, 50, seed), seed + 2)).problem is None


def test_low_grades_and_negative_columns_are_not_taken_for_logs():
    grades = np.random.default_rng(0).lognormal(0.7, 0.8, 200).round().clip(1, 10)
    X = TRAIN.assign(grade=grades, a=TRAIN.a - 30)
    team = frozen(X, Y, "0", "a + grade")
    assert team.check(X[X.grade <= 2]).problem is None

"""What the cells show to be a leak, and the honest columns that look like one."""

import numpy as np
import pandas as pd
import pytest

from handful import HandfulError, read
from handful.io.leaks.series import only_drifts

N = 260
SURVIVAL = {"time": "t", "event": "e"}


def cohort(seed=0, strength=0.5, n_rows=N):
    """With censoring that is independent of `x`, and of the flag `high`."""
    generator = np.random.default_rng(seed)
    x, noise = generator.normal(size=(2, n_rows))
    ends = generator.exponential(40 * np.exp(-strength * (x + 2 * (x > 0) - 1)))
    seen = generator.uniform(1, 90, n_rows)
    times = np.minimum(ends, seen).round(2) + 0.01
    table = pd.DataFrame({"x": x, "high": 1 * (x > 0), "noise": noise})
    return table.assign(t=times, e=1 * (ends < seen)), generator


def flipped(events, share, generator):
    return np.where(events ^ (generator.random(len(events)) < share), "yes", "no")


LEAKS = {
    "a running total": lambda d, g: d.t * g.uniform(20, 120, N),
    "a count of visits": lambda d, g: g.poisson(d.t / 3),
    "a cause": lambda d, g: np.where(d.e, g.choice(["heart", "lung", "skin"], N), "Alive"),
    "a cause's code": lambda d, g: d.e * g.integers(1, 9, N),
    "a description": lambda d, g: np.array(list("abcd"))[2 * d.e + g.integers(0, 2, N)],
    "the event within a year": lambda d, g: d.e * (d.t < 12),
    "followed for three years": lambda d, g: 1 * (d.t > 36),
    "a later state": lambda d, g: flipped(d.e, 0.04, g),
    "a worse event": lambda d, g: d.e * (g.random(N) < 0.6),
    "filled for events": lambda d, g: np.where(d.e, g.normal(size=N), np.nan),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", LEAKS)
def test_what_follow_up_shows_is_left_out_under_any_name(kind, seed):
    table, generator = cohort(seed)
    table["z"] = LEAKS[kind](table, generator)
    assert list(read(table, **SURVIVAL).left_out) == ["z"]
    assert not read(table, **SURVIVAL, keep="z").left_out


def test_a_leak_is_found_among_many_columns():
    table, generator = cohort()
    genes = pd.DataFrame(generator.normal(size=(N, 3000))).add_prefix("g")
    genes["g1500"], genes["g1600"] = table.t * generator.uniform(1, 3, N), table.e * (table.t < 12)
    assert list(read(table.join(genes), **SURVIVAL).left_out) == ["g1500", "g1600"]


@pytest.mark.parametrize("strength", [0, 1, 1.5])
@pytest.mark.parametrize("seed", range(4))
def test_a_predictor_of_any_strength_stays(seed, strength):
    table, _ = cohort(seed, strength)
    table["recurrence_score"], table["prior_relapse"] = table.x, table.high
    assert not read(table, **SURVIVAL).left_out


def test_the_year_of_entry_stays_though_it_sets_the_censoring():
    table, generator = cohort()
    entry, ends = generator.uniform(0, 10, N), generator.exponential(12, N)
    table = table.assign(t=np.minimum(ends, 11 - entry), e=1 * (ends < 11 - entry))
    assert not read(table.assign(year=2000 + entry // 1, era=entry > 5), **SURVIVAL).left_out


def test_the_flag_of_another_endpoint_goes_with_its_time():
    table, generator = cohort()
    relapse = generator.exponential(80, N)
    table = table.assign(t2=np.minimum(table.t, relapse), e2=1 * (relapse < table.t))
    assert list(read(table, **SURVIVAL).left_out) == ["t2", "e2"]


def test_published_endpoints_are_known_by_name():
    table, _ = cohort()
    names = ["LRF_MONTHS", "LRF_STATUS", "PERSON_NEOPLASM_CANCER_STATUS", "EVNTDESC"]
    table = table.assign(**dict.fromkeys([*names, "ER_STATUS"], table.noise))
    assert list(read(table, **SURVIVAL).left_out) == names


def test_unclear_columns_are_asked_about_at_once():
    table, generator = cohort(n_rows=600)
    table = table.assign(**{name: flipped(table.e, 0.19, generator) for name in ("u", "v w")})
    with pytest.raises(HandfulError, match=r"unclear.*--drop u --drop 'v w'.*--keep"):
        read(table, **SURVIVAL)
    assert read(table, **SURVIVAL, drop="u", keep="v w").left_out == {"u": "--drop"}


@pytest.mark.parametrize(("days_if_died", "left_out"), [(20, []), (4, ["duration"])])
def test_a_duration_is_follow_up_only_if_the_event_cuts_it_short(days_if_died, left_out):
    table, generator = cohort()
    days = generator.poisson(np.where(table.e, days_if_died, 9))
    table = table[["x"]].assign(duration=days, died=np.where(table.e, "yes", "no"))
    assert list(read(table, target="died").left_out) == left_out


def test_a_temperature_in_other_units_is_a_copy_but_a_straight_line_is_a_law():
    celsius = np.random.default_rng(0).normal(37, 1, N)
    table = pd.DataFrame({"c": celsius, "f": 1.8 * celsius + 32, "length": 3 * celsius + 900})
    assert list(read(table.round(1), target="c").left_out) == ["f"]


def test_start_stop_rows_are_refused():
    table, _ = cohort()
    table = table.assign(patient=range(N), start=0.0)
    rows = pd.concat([table.assign(t=table.t / 2, e=0), table.assign(start=table.t / 2)])
    with pytest.raises(HandfulError, match="start-stop rows: 'start'"):
        read(rows.sample(frac=1, random_state=0).reset_index(drop=True), **SURVIVAL)


def test_a_patient_with_a_row_for_each_treatment_counts_once():
    table, generator = cohort()
    rows = table.assign(patient=range(N)).loc[np.repeat(table.index, 1 + 3 * table.e)]
    rows = rows.assign(drug=generator.choice(["a", "b"], len(rows))).reset_index(drop=True)
    with pytest.raises(HandfulError, match="--drop drug"):
        read(rows, **SURVIVAL)
    assert read(rows, **SURVIVAL, drop="drug").y.tolist() == read(table, **SURVIVAL).y.tolist()
    assert len(read(rows, **SURVIVAL, keep="drug").y) == len(rows)


def test_a_row_without_its_given_group_is_named_with_a_remedy(write):
    table, _ = cohort()
    table["centre"] = [None, *np.resize(["A", "B", "C"], N - 1)]
    path = write(table.to_csv(index=False))
    with pytest.raises(HandfulError, match=r"has 3 groups.*--skip-rows 2\."):
        read(path, **SURVIVAL, group="centre")
    assert set(read(path, **SURVIVAL, group="centre", skip_rows="2").groups) == {"A", "B", "C"}


@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_number_that_names_patients_makes_the_groups(is_sorted):
    generator, patients = np.random.default_rng(0), np.repeat(np.arange(24), 6)
    cells = generator.normal(size=(24, 8))[patients] + generator.normal(size=(144, 8))
    codes = 2000 + (np.arange(24) if is_sorted else generator.permutation(900))[patients]
    table = pd.DataFrame(cells).add_prefix("m").assign(RID=codes, dx=patients < 12)
    data = read(table, target="dx")
    assert (data.left_out, data.groups.tolist()) == ({"RID": "an ID"}, list(map(str, codes)))


def test_a_measurement_that_decides_the_class_is_no_patient():
    table, generator = cohort()
    age = generator.integers(30, 70, N)
    table = table[["x"]].assign(age=age, echo=age + table.noise, y=age > 50)
    data = read(table, target="y")
    assert (data.left_out, data.groups) == ({}, None)


def test_the_patient_column_of_xena_makes_the_groups(write):
    table, _ = cohort()
    table.index = [f"S{row}" for row in range(N)]
    sheet = table[["t", "e"]].assign(_PATIENT=[f"P{row // 2}" for row in range(N)])
    data = read(table[["x", "noise"]].T, transpose=True, labels=write(sheet.to_csv()), **SURVIVAL)
    assert data.group_name == "_PATIENT"


@pytest.mark.parametrize("name", ["id_score", "index", "person", "record"])
def test_a_measurement_with_the_name_of_an_id_is_an_input(name):
    generator = np.random.default_rng(0)
    x, noise = generator.integers(1, 40, 150), generator.normal(size=(2, 150))
    data = read(pd.DataFrame({name: x, "m": noise[0], "y": x / 5 + noise[1]}), target="y")
    assert (data.left_out, data.groups) == ({}, None)
    by_patient = generator.normal(size=40)[x] + noise[1] / 3
    assert read(pd.DataFrame({name: x, "m": noise[0], "y": by_patient}), target="y").groups.size


def test_a_year_and_a_sorted_measurement_are_inputs_but_a_counter_is_not():
    generator, steps = np.random.default_rng(0), np.arange(80)
    area = np.sort(generator.choice(np.arange(600, 3500), 80, replace=False))
    table = pd.DataFrame({"n": steps + 1, "year": 1940 + steps, "sqft": area})
    data = read(table.assign(y=area + generator.normal(0, 150, 80)), target="y")
    assert (data.left_out, data.groups) == ({"n": "a row number"}, None)
    assert list(read(table.assign(y=steps < 40), target="y").left_out) == ["n", "sqft"]


def walks(seed):
    table = pd.DataFrame(np.random.default_rng(seed).normal(size=(200, 6)).cumsum(axis=0))
    table.columns = [*"abcde", "y"]
    return table.assign(date=pd.date_range("2024-01-01", periods=200))


@pytest.mark.parametrize("seed", range(3))
def test_rows_in_time_are_held_out_in_blocks(seed):
    table, blocks = walks(seed), np.array([f"block {row // 40 + 1}" for row in range(200)])
    shuffled = table.sample(frac=1, random_state=0)
    assert (
        read(shuffled.reset_index(drop=True), target="y").groups == blocks[shuffled.index]
    ).all()
    for other in (table.assign(date=range(200)), table.drop(columns="date")):
        assert (read(other, target="y").groups == blocks).all()
    assert read(table, target="y", group="none").groups is None


def test_independent_rows_keep_their_folds_even_if_sorted_by_outcome():
    table = walks(0)
    noise = np.random.default_rng(0).normal(size=200)
    for y in (noise, np.sort(noise), np.arange(200) // 70):
        assert read(table.assign(y=y), target="y").groups is None


def test_series_that_only_drift_together_are_told_from_related_ones():
    table, steps = walks(0), np.arange(200)
    blocks, (a, b) = read(table, target="y").groups, table[["a", "b"]].to_numpy().T
    assert only_drifts(a + steps, b + steps, blocks)
    assert not only_drifts(a + b / 3, a, blocks)
    season = 9 * np.sin(steps / 30)
    assert not only_drifts(season + np.random.default_rng(0).normal(0, 3, 200), season, blocks)

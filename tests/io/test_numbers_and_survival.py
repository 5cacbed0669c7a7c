from dataclasses import replace
from types import SimpleNamespace

import anndata
import numpy as np
import pandas as pd
import pytest

import handful
from handful import HandfulError
from handful.io.formats import stored as loading
from handful.io.leaks.series import with_blocks

N = 60
generator = np.random.default_rng(0)
NUMBERS = generator.uniform(1, 90, N).round(1)
EVENTS = generator.random(N) < 0.5
INPUTS = pd.DataFrame(generator.normal(size=(N, 3)).round(3), columns=["a", "b", "c"])
SURVIVAL = list(zip(EVENTS.tolist(), NUMBERS.tolist(), strict=True))
TABLE = INPUTS.assign(months=NUMBERS, status=np.where(EVENTS, "Dead", "Alive"))
ROLES = {"time": "months", "event": "status"}


def read_target(cells, **options):
    return handful.read(INPUTS.assign(y=np.resize(cells, N)), target="y", **options)


@pytest.mark.parametrize(
    ("cells", "outcome"),
    [
        (NUMBERS, "number"),
        (NUMBERS * 1e16, "number"),
        (3000 + 25 * np.arange(30), "number"),
        ([0.5, 1.5, 2.5], "classes"),
        (np.arange(10, 110, 10), "classes"),
        (np.arange(26), "classes"),
        (["10 mg", "20 mg"], "classes"),
    ],
)
def test_a_target_is_classes_or_a_number_and_the_user_may_say_otherwise(cells, outcome):
    assert read_target(cells).outcome == outcome
    assert read_target(cells, outcome="number").y.dtype == float
    classes = read_target(cells, outcome="classes")
    assert (classes.outcome, len(set(classes.y))) == ("classes", len(set(cells)))


def test_the_summary_says_which():
    assert "The outcome is a number: 'y'" in str(read_target(NUMBERS))
    assert "--outcome number" in str(read_target(np.arange(10)))
    assert "--outcome" not in str(read_target([0, 1, 2]))
    assert "from 1000000000.5 to 1000000059.5" in str(read_target(np.arange(N) + 1e9 + 0.5))


def test_a_target_that_looks_like_an_id_gets_a_warning():
    codes = generator.permutation(90_000)[:N]
    assert "looks like an ID" in str(handful.read(INPUTS.assign(mrn=codes), target="mrn"))
    assert "looks like an ID" in str(read_target(np.arange(1001, 1001 + N)))
    assert "Warning" not in str(read_target(codes))


@pytest.mark.parametrize(("roles", "code"), [({"target": "months"}, -9), (ROLES, 999)])
def test_a_code_for_unknown_is_refused_unless_it_is_kept(roles, code):
    table = TABLE.assign(months=[code, code, *NUMBERS[2:]])
    with pytest.raises(HandfulError, match=f"is {code} in 2 rows.*--keep months"):
        handful.read(table, **roles)
    kept = handful.read(table, **roles, keep="months")
    assert (len(kept.y), kept.X.n_columns) == (N, 3)
    assert f"Warning: 'months' is {code}" in str(handful.read(table, **roles, model=kept))
    assert len(handful.read(TABLE.assign(months=[99, 99, *NUMBERS[2:]]), **roles).y) == N


@pytest.mark.parametrize("form", ["{}%", "{} %", "{} mg/dL", "${}", "{} kg/m2", "{} °C", " {} "])
@pytest.mark.parametrize("mark", ".,")
def test_numbers_as_people_save_them(form, mark, write):
    cells = [form.format(it).replace(".", mark) for it in NUMBERS]
    cells[:4] = ["", "NA", "[Not Available]", form.format(f"<0{mark}5")]
    table = INPUTS.mul(1000).round().astype(int).assign(y=cells)
    data = handful.read(write(table.to_csv(sep=";", index=False)), target="y")
    assert data.y.tolist() == [0.25, *NUMBERS[4:]]
    assert "skipped: 3" in str(data)


def test_a_unit_may_follow_an_exponent_or_hold_one():
    assert read_target([f"{it}e-09 M" for it in NUMBERS]).y == pytest.approx(
        NUMBERS / 1e9, abs=1e-20
    )
    assert read_target([f"{it} x10^9/L" for it in NUMBERS]).y.tolist() == NUMBERS.tolist()


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("high", "row 6 has 'high'"),
        ("5 kg", "different units"),
        ("inf", "inf"),
        ("(5.5)", "write -5.5"),
    ],
)
def test_a_stray_cell_in_a_number_is_named(cell, cause):
    with pytest.raises(HandfulError, match=cause):
        read_target([*map(str, NUMBERS[:5]), cell, *map(str, NUMBERS[6:])])


def test_survival_in_every_layout(tmp_path):
    ids = [f"s{at}" for at in range(N)]
    table = TABLE.set_axis(ids)
    table.to_csv(tmp_path / "a.csv")
    table.to_excel(tmp_path / "a.xlsx")
    table.T.to_csv(tmp_path / "turned.csv")
    table[["a", "b", "c"]].T.to_csv(tmp_path / "genes.csv")
    table[["months", "status"]][::-1].to_csv(tmp_path / "sheet.csv", sep=";", decimal=",")
    np.savez(tmp_path / "a.npz", X=INPUTS, months=NUMBERS, status=EVENTS)
    traits = [
        "\t".join(["!Sample_characteristics_ch1", *(f'"{name}: {it}"' for it in TABLE[name])])
        for name in ROLES.values()
    ]
    genes = table[["a", "b", "c"]].T.rename_axis("ID_REF").to_csv(sep="\t")
    (tmp_path / "geo.txt").write_text("\n".join([*traits, "!series_matrix_table_begin", genes]))
    cells = anndata.AnnData(INPUTS.to_numpy(), table[["months", "status"]])
    for data, options in [
        *((tmp_path / it, {}) for it in ("a.csv", "a.xlsx", "a.npz", "geo.txt")),
        (tmp_path / "turned.csv", {"transpose": True}),
        (tmp_path / "genes.csv", {"transpose": True, "labels": tmp_path / "sheet.csv"}),
        (cells, {}),
    ]:
        read = handful.read(data, **ROLES, **options)
        assert (read.outcome, read.y.tolist(), read.X.n_columns) == ("survival", SURVIVAL, 3), data
        assert read.groups is None


def test_a_large_file_is_sampled_without_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "MOST_ENTRIES", 90)
    obs = TABLE[["months", "status"]].rename(index=str)
    anndata.AnnData(INPUTS.to_numpy(), obs).write_h5ad(tmp_path / "a.h5ad")
    for options, whole in ((ROLES, SURVIVAL), ({"target": "months"}, NUMBERS.tolist())):
        data = handful.read(tmp_path / "a.h5ad", **options)
        assert data.y.tolist() == [whole[int(it)] for it in data.ids]
        assert (len(data.y), data.X.rules.stands_for) == (30, ())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"months": NUMBERS - 20}, "0 or more"),
        ({"months": pd.date_range("2020-01-01", periods=N)}, "Subtract the date"),
        ({"months": 20200101 + np.arange(N) % 28}, "Subtract the date"),
        ({"months": 12}, "12 in every row"),
        ({"months": TABLE["status"], "status": NUMBERS}, "Swap them"),
        ({"months": np.where(EVENTS, "12+", NUMBERS.astype(str))}, "marks a censored row"),
        ({"months": np.where(EVENTS, NUMBERS, np.nan)}, "empty in most rows without an event"),
        ({"status": np.where(EVENTS, "yes", "")}, "write 0 or no"),
        ({"status": 0}, "No row had the event"),
        ({"status": EVENTS + 1}, "--positive"),
    ],
)
def test_doubtful_survival_is_refused(change, cause):
    with pytest.raises(HandfulError, match=cause):
        handful.read(TABLE.assign(**change), **ROLES)


@pytest.mark.parametrize("open_end", [">60", "≥ 60", "60+", ">60 months"])
def test_a_row_that_outlived_its_time_is_censored_then(open_end):
    unit = " months" * open_end.endswith("s")
    cells = [open_end if it > 60 else f"{it}{unit}" for it in NUMBERS]
    data = handful.read(TABLE.assign(months=cells), **ROLES)
    assert data.y.tolist() == [(event and time <= 60, min(time, 60)) for event, time in SURVIVAL]
    assert f"count as censored: {np.sum(EVENTS[NUMBERS > 60])}." in str(data)


def test_the_event_can_be_named_and_a_few_unknown_rows_are_skipped():
    table = TABLE.assign(status=["Not Reported", *map(str, EVENTS[1:] + 1)])
    table.loc[1, "months"] = np.nan
    assert handful.read(table, **ROLES, positive=2).y.tolist() == SURVIVAL[2:]


@pytest.mark.parametrize(
    "time", ["time", "os_months", "futime", "days_to_cardiac_death", "Overall Survival (Months)"]
)
@pytest.mark.parametrize("event", ["status", "OS_STATUS", "fustat", "vital status"])
def test_half_of_a_survival_outcome_never_predicts_the_other(time, event):
    table = INPUTS.assign(**{time: NUMBERS, event: EVENTS + 1})
    for target, other in ((event, time), (time, event)):
        data = handful.read(table, target=target)
        assert list(data.X.names) == ["a", "b", "c"]
        assert "--time COL --event COL" in data.left_out[other]
        assert other in handful.read(table, target=target, keep=other).X.names


def test_a_time_is_an_input_of_other_outcomes():
    for target, cells in (("status", ["tumour", "normal"]), ("class", [0, 1]), ("mass", NUMBERS)):
        table = INPUTS.assign(**{"time": NUMBERS[::-1], target: np.resize(cells, N)})
        assert not handful.read(table, target=target).left_out


def test_other_endpoints_are_left_out_by_name_or_by_their_cells():
    other = generator.uniform(1, 90, N)
    later = {
        **dict.fromkeys(["PFS_MONTHS", "days_to_last_follow_up", "rfstime", "OS.time"], other),
        **dict.fromkeys(["relapse", "DSS", "cause_of_death"], EVENTS[::-1]),
        "span": (NUMBERS * 30.4).round(),
        "spell": np.where(EVENTS, NUMBERS * other / 90, NUMBERS),
        "rtime": np.minimum(NUMBERS, other),
        "gone": EVENTS,
        "txtime": np.where(EVENTS[::-1], np.nan, NUMBERS * (1 - other / 300)),
        "chapter": np.where(EVENTS, np.resize(["heart", "lung"], N), "NA"),
    }
    earlier = [
        "ER_status",
        "prior_relapse",
        "time_since_diagnosis",
        "age",
        "year",
        "OS9",
        "days_since_previous_relapse",
        "5-FU",
        "T_status",
        "protime",
    ]
    data = handful.read(TABLE.assign(**later, **dict.fromkeys(earlier, other)), **ROLES)
    assert data.left_out.keys() == later.keys()


def test_the_date_or_age_at_the_end_of_follow_up_is_left_out_but_not_that_at_its_start():
    start = pd.Timestamp("2010-01-01") + pd.to_timedelta(generator.integers(0, 3000, N), "D")
    end, age = start + pd.to_timedelta(NUMBERS * 30.4, "D").round("D"), generator.uniform(30, 80, N)
    table = TABLE.assign(d0=start, d1=end, age=age.round(), age2=(age + NUMBERS / 12).round())
    assert handful.read(table, **ROLES).left_out.keys() == {"d1", "age2"}
    assert handful.read(TABLE.assign(last_seen=end), **ROLES).left_out.keys() == {"last_seen"}


def test_an_earlier_endpoint_is_known_under_any_name_but_a_strong_predictor_is_not_one():
    times, shares = generator.uniform([[1], [0]], [[90], [1]], (2, 200))
    table = pd.DataFrame({"months": times, "status": 1, "t2": times * shares})
    table["rating"] = times / 3 + shares / 3
    assert handful.read(table, **ROLES).left_out.keys() == {"t2"}


def test_a_number_in_other_units_is_left_out_but_a_law_is_not():
    table = pd.DataFrame({"mass": NUMBERS, "lb": NUMBERS * 2.2, "log_mass": np.log(NUMBERS)})
    data = handful.read(table.assign(radius=np.cbrt(NUMBERS)), target="mass")
    assert list(data.X.names) == ["radius"]


def test_a_clinical_file_of_cbioportal(write):
    about = "#Patient\tSex\tOverall Survival (Months)\tStatus\n" * 2
    about += "#STRING\tSTRING\tNUMBER\tSTRING\n#1\t1\t1\t1\n"
    rows = "P1\tF\t3.5\t1:DECEASED\nP2\tM\t[Not Available]\t0:LIVING\nP3\tM\t0\t0:LIVING\n"
    path = write(f"{about}PATIENT_ID\tSEX\tOS_MONTHS\tOS_STATUS\n{rows}", "clinical.txt")
    data = handful.read(path, time="os_months", event="os_status", category="sex")
    assert data.y.tolist() == [(True, 3.5), (False, 0)]


def test_a_new_sort_of_outcome_is_not_taken_for_a_number():
    data = handful.read(TABLE, target="months")
    ranks = replace(data, outcome="ranks")
    with pytest.raises(ValueError, match="does not handle the outcome 'ranks'"):
        str(ranks)
    with pytest.raises(ValueError, match="does not handle the outcome 'ranks'"):
        with_blocks(SimpleNamespace(matrix=None), ranks, [0])

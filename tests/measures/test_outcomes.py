import pickle

import numpy as np
import pandas as pd
import pytest

from handful import HandfulError
from handful.targets.numbers import numbers_of
from handful.targets.times import SURVIVAL, Times, survival_of

TIMES = [0, 5.5, 3, 9, 12]
EVENTS = [True, False, True, False, False]


def table(yes, no, name="status"):
    return pd.DataFrame({name: [yes if it else no for it in EVENTS], "t": TIMES})


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        (1, 0),
        (1.0, 0.0),
        (True, False),
        ("TRUE", "FALSE"),
        ("Dead", "alive"),
        ("deceased", "Living"),
        ("Dead, disease-free", "Alive, disease-free"),
        ("DEAD WITH TUMOR", "tumor free"),
        ("relapse", "censored"),
        ("relapse", "no relapse"),
        ("Yes", "no"),
        ("1:DECEASED", "0:LIVING"),
        ("1:Recurred/Progressed", "0:DiseaseFree"),
    ],
)
def test_events_as_people_write_them_in_either_order(yes, no):
    given = table(yes, no)
    for y in (given, given[["t", "status"]], given.to_records(index=False), given.values.tolist()):
        assert survival_of(y).tolist() == list(zip(EVENTS, TIMES, strict=True))


@pytest.mark.parametrize(
    ("yes", "no", "name"),
    [
        (2, 1, "status"),
        ("A", "B", "status"),
        ("no", "yes", "censored"),
        (0, 1, "Alive"),
        (False, True, "is_censored"),
        (0, 1, "overall_survival"),
        (0, 1, "event_free"),
        (0, 1, "DeathFree"),
        ("no", "yes", "free_from_event"),
        (0, 1, "disease_free_status"),
        (0, 1, "no_relapse"),
        ("dead", "relapse", "status"),
        ("Died of disease", "Died of other causes", "status"),
    ],
)
def test_unclear_events_are_asked_about_and_the_remedy_works(yes, no, name):
    with pytest.raises(HandfulError, match=r"unclear.*--positive"):
        survival_of(table(yes, no, name))
    read = survival_of(table(yes, no, name), positive=str(yes))
    assert read["event"].tolist() == EVENTS
    assert survival_of(read, positive=str(yes))["event"].tolist() == EVENTS


@pytest.mark.parametrize("name", ["event_free_survival_event", "relapse_free_survival_status"])
def test_a_name_may_say_that_it_is_the_event_of_an_endpoint(name):
    assert survival_of(table(1, 0, name))["event"].tolist() == EVENTS


@pytest.mark.parametrize("name", ["cens", "censor", "event"])
def test_the_first_field_of_a_structured_array_is_the_event_unless_told(name):
    y = np.array(list(zip(EVENTS, TIMES, strict=True)), [(name, bool), ("time", float)])
    assert survival_of(y)["event"].tolist() == EVENTS
    read = survival_of(y, positive=False)
    assert read.dtype == SURVIVAL
    # A study joins, samples and sends on what was read, and each fold is given `positive` again.
    for again in (read, pickle.loads(pickle.dumps(np.concatenate([read, read])[np.arange(5)]))):
        twice = survival_of(survival_of(again, positive=False), positive=False)
        assert twice["event"].tolist() == [not event for event in EVENTS]


def test_several_states_may_be_the_event():
    y = pd.DataFrame({"status": [0, 1, 2, 2, 0], "t": TIMES})
    assert survival_of(y, 2)["event"].tolist() == [False, False, True, True, False]
    for both in ("1,2", [1, 2]):
        assert survival_of(y, both)["event"].tolist() == [False, True, True, True, False]
    with pytest.raises(HandfulError, match="--positive is '3'"):
        survival_of(y, 3)


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (table(1, 0).assign(t=[1, 2, -3, 4, 5]), "Row 3 has the time -3"),
        (table(1, 0).assign(t=[1, None, 3, 4, 5]), "Row 2 has no time"),
        (table(1, None), "Row 2 does not say"),
        (table(0, 0), "No row had the event"),
        (table(1, 0).assign(t=pd.date_range("2020-01-01", periods=5)), "Subtract the date"),
        (table(1, 0).assign(t=pd.to_timedelta(TIMES, "D")), "dt.days"),
        (np.array(TIMES), "two columns"),
        (None, "target y is None"),
    ],
)
def test_bad_survival_is_refused(y, cause):
    with pytest.raises(HandfulError, match=cause):
        survival_of(y)


def test_rows_that_are_only_scored_need_no_event():
    assert Times().stratify(survival_of(table(0, 0), needs_events=False))[0].tolist() == [
        "censored"
    ]


def test_numbers():
    assert numbers_of(pd.DataFrame({"y": ["1.5", 2]})).tolist() == [1.5, 2]
    for y, cause in [
        ([1j], "Complex data not supported"),
        (["a"], "Unknown label type"),
        (pd.array([1, None], dtype="Int64"), "Row 2 has no outcome"),
        ([1, np.inf], "Row 2"),
        (np.ones((3, 2)), "1d array"),
        (np.zeros(3, SURVIVAL), "FormulaSurvival"),
    ]:
        with pytest.raises(HandfulError, match=cause):
            numbers_of(y)

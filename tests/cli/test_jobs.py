from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from handful import Dataset, FormulaSurvival, HandfulError, TeamClassifier
from handful.cli import studying as jobs
from handful.cli.studying import MOST_JOBS
from handful.schema.table import Rules, Table


@pytest.mark.parametrize(
    ("allowed", "gigabytes", "rows", "expected"),
    [
        (2, 16, 100, 2),
        (64, 256, 100, 8),
        (3, 256, 100, 3),
        (8, 4, 100, 2),
        (8, 16, 10**6, 2),
        (8, 4, 10**6, 1),
    ],
)
def test_the_default_is_the_cores_that_memory_allows(
    monkeypatch, allowed, gigabytes, rows, expected
):
    monkeypatch.setattr(jobs, "MOST_JOBS", MOST_JOBS)
    monkeypatch.setattr(jobs.joblib, "cpu_count", lambda: allowed)
    monkeypatch.setattr(jobs, "memory", lambda: gigabytes * 2**30)
    table = SimpleNamespace(is_sparse=False, n_rows=rows, n_columns=100, rules=Rules())
    assert jobs.default_jobs(table) == expected
    table.rules = SimpleNamespace(stands_for=(("T cell", 100_000),))
    assert jobs.default_jobs(table) == 1


def test_with_no_temporary_folder_there_is_one_job(monkeypatch):
    monkeypatch.setattr(jobs, "MOST_JOBS", MOST_JOBS)
    monkeypatch.setattr(jobs.joblib, "cpu_count", lambda: 8)
    monkeypatch.setattr(jobs.tempfile, "gettempdir", Mock(side_effect=FileNotFoundError))
    assert jobs.default_jobs(SimpleNamespace(is_sparse=False, n_rows=10, n_columns=10)) == 1


def test_under_a_time_limit_a_tall_file_is_studied_on_a_sample_that_stands_for_it():
    y = np.array(["common", "rare"])[1 * (np.arange(30_000) % 1_000 == 0)]
    whole = Dataset(source="a.csv", X=Table(np.arange(30_000.0)[:, None]), y=y, outcome="classes")
    assert jobs._sampled(whole, TeamClassifier(), seconds=60) is whole
    some = jobs._sampled(whole, TeamClassifier(), seconds=1)
    assert (len(some.y), np.sum(some.y == "rare")) == (10_000, 30)
    assert some.X.rules.weights(some.y).sum() == pytest.approx(30_000)
    assert some.ids.tolist() == (some.X.data[:, 0] + 1).tolist()
    with pytest.raises(HandfulError, match="max_time is inf"):
        jobs._sampled(whole, TeamClassifier(), seconds=np.inf)


@pytest.mark.parametrize(("one_in", "rows"), [(2, 10_000), (20, 20_000), (500, 30_000)])
def test_a_timed_sample_of_survival_has_enough_events(one_in, rows):
    y = np.ones(30_000, [("event", bool), ("time", float)])
    y["event"] = np.arange(30_000) % one_in == 0
    whole = Dataset(source="a.csv", X=Table(np.zeros((30_000, 1))), y=y, outcome="survival")
    some = jobs._sampled(whole, FormulaSurvival(), seconds=1)
    assert (len(some.y), some.X.rules.is_sample) == (rows, rows < 30_000)

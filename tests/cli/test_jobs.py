from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from handful.cli import studying as jobs
from handful.cli.studying import MOST
from handful.schema.table import Rules


@pytest.mark.parametrize(
    ("loads", "allowed", "gigabytes", "rows", "expected"),
    [
        ([0, 10], 2, 16, 100, 2),
        ([100, 100], 2, 16, 100, 1),
        ([0] * 64, 64, 256, 100, 8),
        ([0] * 64, 3, 256, 100, 3),
        ([0] * 8, 8, 4, 100, 2),
        ([0] * 8, 8, 16, 10**6, 2),
        ([0] * 8, 8, 4, 10**6, 1),
    ],
)
def test_the_default_is_the_idle_cores_that_memory_allows(
    monkeypatch, loads, allowed, gigabytes, rows, expected
):
    monkeypatch.setattr(jobs, "MOST", MOST)
    monkeypatch.setattr(jobs.psutil, "cpu_percent", lambda **_: loads)
    monkeypatch.setattr(jobs.joblib, "cpu_count", lambda: allowed)
    monkeypatch.setattr(jobs, "memory", lambda: gigabytes * 2**30)
    table = SimpleNamespace(is_sparse=False, n_rows=rows, width=100, rules=Rules())
    assert jobs.default_jobs(table) == expected
    table.rules = SimpleNamespace(stands_for=(("T cell", 100_000),))
    assert jobs.default_jobs(table) == 1


def test_with_no_temporary_folder_there_is_one_job(monkeypatch):
    monkeypatch.setattr(jobs, "MOST", MOST)
    monkeypatch.setattr(jobs, "_idle_cores", lambda: 8)
    monkeypatch.setattr(jobs.tempfile, "gettempdir", Mock(side_effect=FileNotFoundError))
    assert jobs.default_jobs(SimpleNamespace(is_sparse=False, n_rows=10, width=10)) == 1

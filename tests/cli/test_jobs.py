from types import SimpleNamespace

import pytest

from handful.cli import jobs
from handful.cli.jobs import MOST


@pytest.mark.parametrize(
    ("cores", "gigabytes", "rows", "expected"),
    [(2, 16, 100, 2), (64, 256, 100, 8), (8, 4, 100, 2), (8, 16, 10**6, 2), (8, 4, 10**6, 1)],
)
def test_the_default_is_the_cores_that_memory_allows(monkeypatch, cores, gigabytes, rows, expected):
    monkeypatch.setattr(jobs, "MOST", MOST)
    monkeypatch.setattr(jobs.joblib, "cpu_count", lambda: cores)
    monkeypatch.setattr(jobs.limits, "memory", lambda: gigabytes * 2**30)
    assert jobs.default_jobs(SimpleNamespace(is_sparse=False, n_rows=rows, width=100)) == expected

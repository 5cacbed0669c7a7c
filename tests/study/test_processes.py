"""Real processes: killed ones, joblib's workers, and a Dask cluster on the loopback address."""

import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from study.cases import SETTINGS, contents, planted, quick

from handful import HandfulError, validate
from handful.engine.checkpoint import Checkpoint
from handful.model.file import to_bytes
from handful.study import fanout
from handful.study.rows import Rows

X, y = planted(45)

# Each search, in a thread of its own, stops dead once it has saved 50 generations. Then kill -9.
KILLED = """
import os, signal, sys, threading
sys.path.insert(0, sys.argv[2])
from study.cases import SETTINGS, planted, quick
from handful import validate
from handful.engine import checkpoint, run
from handful.estimators import base

save, stuck = checkpoint.Checkpoint.save, threading.Semaphore(0)

def save_at_50(self, search):
    if search.generation == 50:
        save(self, search)
        stuck.release()
        threading.Event().wait()

base.CHECKPOINT_SECONDS = run._SLICE_SECONDS = 0
checkpoint.Checkpoint.save = save_at_50
for key in SETTINGS:
    options = {"cv": 0, "folder": os.path.join(sys.argv[1], *key)}
    given = quick(*key, max_generations=100), *planted(45)
    threading.Thread(target=validate, args=given, kwargs=options, daemon=True).start()
    assert stuck.acquire(timeout=300)
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_50_generations_kill_9_and_50_more_equal_100_straight(tmp_path, monkeypatch):
    tests = Path(__file__).parents[1]
    status = subprocess.run([sys.executable, "-c", KILLED, tmp_path, tests]).returncode
    assert status == -signal.SIGKILL
    restore, restored = Checkpoint.restore, []
    monkeypatch.setattr(
        Checkpoint,
        "restore",
        lambda it, search: restored.append(restore(it, search) or search.generation),
    )
    for key in SETTINGS:
        estimator, folder = quick(*key, max_generations=100), tmp_path.joinpath(*key)
        resumed = validate(estimator, X, y, cv=0, folder=folder, resume=True)
        assert to_bytes(resumed.model) == to_bytes(estimator.fit(X, y).model_)
    assert restored == [50] * 4


@pytest.fixture(scope="module")
def local():
    return contents(validate(quick(), X, y, restarts=3))


def test_two_jobs_give_the_bytes_of_one(local, monkeypatch):
    monkeypatch.setattr(fanout, "_WORTH_PROCESSES", 0)
    monkeypatch.setattr("handful.study.runs._search", pytest.fail)  # in this process
    assert contents(validate(quick(n_jobs=2), X, y, restarts=3)) == local


def test_a_small_job_does_not_wait_for_its_eight_workers(local, monkeypatch):
    monkeypatch.setattr(fanout, "_WORTH_PROCESSES", float("inf"))
    assert contents(validate(quick(n_jobs=8), X, y, restarts=3)) == local


@pytest.fixture
def cluster():
    """A cluster, and its worker processes by name."""
    distributed = pytest.importorskip("distributed")
    with ExitStack() as stack:
        quiet = {"dashboard_address": None, "silence_logs": 50}
        quiet["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
        scheduler = stack.enter_context(
            distributed.LocalCluster(n_workers=0, host="127.0.0.1", protocol="tcp://", **quiet)
        )
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += "--host 127.0.0.1 --no-nanny --no-dashboard --nthreads 1 --name".split()  # noqa: SIM905
        command[-1:-1] = "--dashboard-address", "127.0.0.1:0"
        workers = {}
        for name in "ab":
            workers[name] = subprocess.Popen([*command, name], stderr=subprocess.DEVNULL)
            stack.callback(workers[name].wait)
            stack.callback(workers[name].kill)
        client = stack.enter_context(distributed.Client(scheduler, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield scheduler, workers


def test_a_cluster_gives_the_same_bytes_even_if_a_worker_is_killed(
    cluster, local, tmp_path, monkeypatch
):
    found, workers = cluster
    state, killed = found.scheduler, []

    def kill_the_worker_with_the_rows(_):
        for _ in range(12_000):
            for worker in list(state.workers.values()):
                if worker.has_what and worker.processing:
                    return killed.append(workers[worker.name].kill())
            time.sleep(0.01)

    options = {"restarts": 3, "scheduler": found.scheduler_address}
    on_model = kill_the_worker_with_the_rows
    assert contents(validate(quick(), X, y, on_model=on_model, folder=tmp_path, **options)) == local
    assert (len(killed), len(state.workers)) == (1, 1)
    sent = []
    monkeypatch.setattr(Rows, "__getstate__", lambda it: sent.append(it) or vars(it), raising=False)
    assert contents(validate(quick(), X, y, **options)) == local
    assert len(sent) == 1  # for eight runs


def test_a_scheduler_that_is_no_address_is_named():
    pytest.importorskip("distributed")
    with pytest.raises(HandfulError, match="Cannot reach a Dask scheduler at nonsense://"):
        validate(quick(), X, y, scheduler="nonsense://127.0.0.1:1")

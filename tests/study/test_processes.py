"""Real processes: killed ones, joblib's workers, and a Dask cluster on the loopback address."""

import multiprocessing
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import joblib
import pytest
from study.cases import SETTINGS, contents, planted, quick

import handful
from handful import HandfulError, validate
from handful.engine.run import Checkpoint
from handful.model.file import to_bytes
from handful.study.rows import Rows
from handful.study.run import execution, executor
from handful.study.run.executor import DaskExecutor

X, y = planted(45)

# Each search, in a thread of its own, stops dead once it has saved 50 generations. Then kill -9.
KILLED = """
import os, signal, sys, threading
sys.path.insert(0, sys.argv[2])
from study.cases import SETTINGS, planted, quick
from handful import validate
from handful.engine import run
from handful.estimators import base

save, stuck = run.Checkpoint.save, threading.Semaphore(0)

def save_at_50(self, search):
    if search.generation == 50:
        save(self, search)
        stuck.release()
        threading.Event().wait()

base.CHECKPOINT_SECONDS = run._SLICE_SECONDS = 0
run.Checkpoint.save = save_at_50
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


@pytest.fixture
def in_workers(monkeypatch):
    """Workers start at once, and this process leaves every run to them."""
    take = executor.Executor._take
    monkeypatch.setattr(executor, "_WORTH_PROCESSES", 0)
    monkeypatch.setattr(
        executor.Executor,
        "_take",
        lambda it: None if threading.current_thread() is threading.main_thread() else take(it),
    )


def test_two_jobs_give_the_bytes_of_one(local, in_workers, monkeypatch):
    monkeypatch.setattr("handful.study.run.execution._search", pytest.fail)  # in this process
    assert contents(validate(quick(n_jobs=2), X, y, restarts=3)) == local


def test_a_worker_outlasts_ctrl_c_as_it_starts_and_then_a_growth_in_memory(in_workers, request):
    def grow(rows, checkpoints):
        sys.kept = b"x" * 350_000_000  # as when it compiles
        time.sleep(1.1)  # loky looks for leaks once a second
        return len(rows.data.y)

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # a batch job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    runs = {"grow": grow, "next": lambda rows, _: len(rows.data.y)}
    with executor.Executor(Rows.of(X, y, None, None, 2, 0), None, 2, None) as workers:
        workers.begin(runs, are_settled=True)
        while not (started := multiprocessing.active_children()):
            time.sleep(0.01)
        os.kill(started[0].pid, signal.SIGINT)
        assert dict(workers.results(runs)) == dict.fromkeys(runs, len(y))


def test_a_joblib_backend_of_many_cores_starts_no_more_workers_here(monkeypatch):
    class Cluster(joblib.parallel.ThreadingBackend):
        def effective_n_jobs(self, n_jobs):
            return 200  # as Dask's does, whatever is asked

    workers = []
    monkeypatch.setattr(executor.Executor, "_feed", lambda it: workers.append(it))
    with joblib.parallel_config(Cluster()):
        validate(quick(n_jobs=2), X, y, cv=2)
    assert len(workers) == 1


def test_a_worker_process_that_dies_is_reported(in_workers, monkeypatch):
    monkeypatch.setattr(execution, "run_fold", lambda *_, **__: os._exit(1))
    with pytest.raises(HandfulError, match="fewer --jobs"):
        validate(quick(n_jobs=2), X, y)


def test_ctrl_c_with_many_runs_waiting_prints_no_traceback(in_workers, monkeypatch):
    def press(checkpoints, name, result):
        waiting.discard(name)
        if not waiting:
            time.sleep(1)  # for the workers to begin their long runs
            signal.raise_signal(signal.SIGINT)

    failures, waiting = [], {"fold-1", "fold-2"}
    monkeypatch.setattr(execution, "run_shuffled", lambda *_, **__: time.sleep(600))
    monkeypatch.setattr(threading, "excepthook", failures.append)
    monkeypatch.setattr(execution, "save_result", press)
    with pytest.warns(UserWarning, match="keeping the model"):
        assert validate(quick(n_jobs=2), X, y, cv=2, permutations=100).interrupted
    assert not failures
    assert not multiprocessing.active_children()


def test_a_worker_ends_with_the_process_that_it_works_for(monkeypatch):
    exits = queue.SimpleQueue()
    monkeypatch.setattr(os, "_exit", exits.put)
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as parent:
        executor._end_with(parent.pid)
        assert exits.empty()
        parent.kill()
        assert exits.get(timeout=300) == 1


def test_a_quick_study_starts_no_workers(monkeypatch):
    started = []
    monkeypatch.setattr(executor, "_WORTH_PROCESSES", float("inf"))
    monkeypatch.setattr(executor, "ProcessPoolExecutor", lambda *_, **__: started.append(1))
    validate(quick(n_jobs=8), X, y, cv=2)
    assert not started


@pytest.fixture
def cluster():
    """A scheduler with two worker processes."""
    distributed = pytest.importorskip("distributed")
    with ExitStack() as stack:
        quiet = {"dashboard_address": None, "silence_logs": 50}
        quiet["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
        scheduler = stack.enter_context(
            distributed.LocalCluster(n_workers=0, host="127.0.0.1", protocol="tcp://", **quiet)
        )
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--host", "127.0.0.1", "--no-nanny", "--nthreads", "1"]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        for _ in range(2):
            worker = subprocess.Popen(command, stderr=subprocess.DEVNULL)
            stack.callback(worker.wait)
            stack.callback(worker.kill)
        client = stack.enter_context(distributed.Client(scheduler, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield scheduler


def test_a_cluster_gives_the_same_bytes_even_if_a_worker_is_killed(
    cluster, local, tmp_path, monkeypatch
):
    killed, sent = tmp_path / "killed", []

    def run_fold(rows, checkpoints, task, cuts, number):
        if number == 1 and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return execution.run_fold(rows, checkpoints, task, cuts, number)

    monkeypatch.setattr(execution, "run_fold", run_fold)
    monkeypatch.setattr(Rows, "__getstate__", lambda it: sent.append(it) or vars(it), raising=False)
    options = {"restarts": 3, "scheduler": cluster.scheduler_address, "folder": tmp_path}
    assert contents(validate(quick(), X, y, **options)) == local
    assert len(cluster.scheduler.workers) == 1
    assert len(sent) == 1  # for eight runs


def test_a_cluster_that_cannot_do_the_runs_says_why(cluster, monkeypatch):
    options = {"cv": 2, "scheduler": cluster.scheduler_address}
    with monkeypatch.context() as patch:
        patch.setattr("handful.study.run.executor.version", lambda _: str(os.getpid()))
        with pytest.raises(HandfulError, match=f"Install version {os.getpid()} on"):
            validate(quick(), X, y, **options)
        patch.setattr(DaskExecutor, "_check_versions", lambda _: None)  # as if they joined later
        with pytest.raises(HandfulError, match=f"joined late has Handful {handful.__version__}"):
            validate(quick(), X, y, **options)
    cluster.scheduler.allowed_failures = 0
    monkeypatch.setattr(execution, "run_fold", lambda *_, **__: os._exit(1))
    with pytest.raises(HandfulError, match="Workers keep dying"):
        validate(quick(), X, y, **options)

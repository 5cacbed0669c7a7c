import os
import pickle
import signal
from itertools import count

import numpy as np
import pytest
from study.cases import SETTINGS, contents, planted, quick

import handful
from handful import GuidedProjectionSettings, GuidedTeamSettings, HandfulError, validate
from handful.engine.run import Control
from handful.estimators import base
from handful.estimators.base import decisive_parameters
from handful.model.file import to_bytes
from handful.study.run import execution as runs
from handful.study.run.checkpoints import SignedCheckpoints

X, y = planted(45)
EVERY_SEARCH = pytest.mark.parametrize(("kind", "search"), SETTINGS)


@EVERY_SEARCH
def test_a_warm_start_equals_a_straight_run(kind, search):
    changes = {}
    if (kind, search) == ("team", "guided"):  # with inner searches, and points that change
        changes = {"settings": GuidedTeamSettings(brood=2, inner_folds=2, points=24)}
    warm = quick(kind, search, max_generations=5, warm_start=True, **changes).fit(X, y)
    warm = pickle.loads(pickle.dumps(warm)).set_params(max_generations=10, n_jobs=2).fit(X, y)
    straight = quick(kind, search, max_generations=10, **changes).fit(X, y)
    assert to_bytes(warm.model_) == to_bytes(straight.model_)
    assert warm.n_generations_ == 10


def test_a_warm_start_goes_on_from_where_it_was_even_unseeded(monkeypatch):
    warm = quick(search="classic", warm_start=True, random_state=None).fit(X, y)
    first = to_bytes(warm.model_)
    monkeypatch.setattr("handful.papers.sbb.search.evolve", pytest.fail)
    assert to_bytes(warm.fit(X, y).model_) == first


def test_a_warm_start_refuses_other_data_or_settings():
    warm = quick(warm_start=True).fit(X, y)
    with pytest.raises(HandfulError, match="the data has changed"):
        warm.fit(X + 1, y)
    with pytest.raises(HandfulError, match="2 have run"):
        warm.set_params(max_generations=1).fit(X, y)
    with pytest.raises(HandfulError, match="max_columns has changed"):
        warm.set_params(max_columns=2).fit(X, y)
    warm.set_params(warm_start=False).fit(X + 1, y)


def test_settings_are_told_apart_by_what_another_process_would_see():
    def parameters(seed):
        settings = GuidedProjectionSettings(index=lambda points, labels: 0.0)
        kept.append(settings)  # or the next function could take its address
        return decisive_parameters(quick("picture", settings=settings, random_state=seed))

    kept = []
    assert parameters(1) == parameters(np.int64(1)) != parameters(np.int64(2))


def test_a_checkpoint_holds_no_table():
    wide, labels = planted(45, 3_000)
    warm = quick(search="classic", warm_start=True).fit(wide, labels)
    assert not any(wide["c7"].to_numpy().tobytes() in it for it in warm._paused.states.values())


def interrupt_at(monkeypatch, call, since=lambda: True):
    """Press Ctrl-C when a search asks, for the nth time, whether to stop."""
    calls, is_stopped = count(1), Control.is_stopped

    def pressing(control):
        if since() and next(calls) == call:
            signal.raise_signal(signal.SIGINT)
        return is_stopped(control)

    monkeypatch.setattr(Control, "is_stopped", pressing)


@EVERY_SEARCH
def test_a_generation_that_ctrl_c_cut_short_is_not_resumed_from(
    kind, search, tmp_path, monkeypatch
):
    estimator = quick(kind, search, max_generations=2_000 if SETTINGS[kind, search] is None else 8)
    straight = to_bytes(estimator.fit(X, y).model_)
    monkeypatch.setattr(base, "CHECKPOINT_SECONDS", 0)
    interrupt_at(monkeypatch, 12, since=lambda: any(tmp_path.glob("*/final.search*")))
    with pytest.warns(UserWarning, match="Interrupted"):
        cut = validate(estimator, X, y, cv=0, folder=tmp_path)
    assert cut.interrupted
    assert list(tmp_path.glob("*/final.search*"))
    assert to_bytes(validate(estimator, X, y, cv=0, folder=tmp_path, resume=True).model) == straight


@pytest.fixture
def unfinished(tmp_path, monkeypatch):
    """A study that Ctrl-C stopped in its third fold. The list is of the searches since."""
    search, begun = runs._search, []

    def pressing(*arguments):
        begun.append(arguments[-2][0])
        if begun == [1, 2, 3]:
            interrupt_at(monkeypatch, 1)
        return search(*arguments)

    monkeypatch.setattr(runs, "_search", pressing)
    with pytest.warns(UserWarning, match="keeping the model"):
        study = validate(quick(), X, y, cv=4, folder=tmp_path)
    begun[:] = [None]
    return study, begun


def test_ctrl_c_in_validation_keeps_the_model_and_the_finished_folds(unfinished, tmp_path):
    cut, begun = unfinished
    assert (cut.interrupted, cut.validation) == (True, None)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    resumed = validate(quick(n_jobs=1), X, y, cv=4, folder=tmp_path, resume=True)
    assert begun[1:] == [3, 4]
    assert to_bytes(cut.model) == to_bytes(resumed.model)
    assert contents(resumed) == contents(validate(quick(), X, y, cv=4))
    assert not os.listdir(tmp_path)


def test_other_data_or_settings_are_refused_and_nothing_is_lost(unfinished, tmp_path):
    files = sorted(tmp_path.rglob("*"))
    same = {"estimator": quick(), "X": X, "y": y, "cv": 4, "folder": tmp_path, "resume": True}
    for changes, message in [
        ({"X": X.replace(X.iloc[3, 3], 0)}, "other data"),
        ({"y": y[::-1]}, "other data"),
        ({"groups": np.arange(45)}, "other data"),
        ({"cv": 3}, "other settings"),
        ({"estimator": quick(random_state=1)}, "other settings"),
        ({"estimator": quick(max_columns=3)}, "other settings"),
        ({"resume": False}, "Add --resume"),
    ]:
        with pytest.raises(HandfulError, match=message):
            validate(**same | changes)
    assert sorted(tmp_path.rglob("*")) == files


@pytest.mark.parametrize(("suffix", "release"), [("-0.9.1", "0.9.1"), ("", "0.2.0 or earlier")])
def test_another_releases_run_is_refused_by_name(
    unfinished, tmp_path, monkeypatch, suffix, release
):
    (folder,) = tmp_path.iterdir()
    folder.rename(tmp_path / folder.name.replace(f"-{handful.__version__}", suffix))
    files = sorted(tmp_path.rglob("*"))
    monkeypatch.setattr(pickle, "loads", pytest.fail)
    message = (
        f"begun with Handful {release}, and this is {handful.__version__}, .*Install.*--overwrite"
    )
    for resume in (True, False):
        with pytest.raises(HandfulError, match=message):
            validate(quick(), X, y, cv=4, folder=tmp_path, resume=resume)
    assert sorted(tmp_path.rglob("*")) == files


def test_another_users_files_are_never_unpickled(unfinished, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another-home"))
    monkeypatch.setattr(pickle, "loads", pytest.fail)
    with pytest.raises(HandfulError, match="not written by this user"):
        validate(quick(), X, y, cv=4, folder=tmp_path, resume=True)
    assert (tmp_path / "another-home/handful/checkpoint-key").stat().st_mode & 0o077 == 0


def test_a_damaged_or_renamed_file_is_refused(tmp_path):
    checkpoints = SignedCheckpoints(tmp_path, b"key")
    checkpoints["a"] = b"content"
    assert checkpoints.get("a") == b"content"
    (tmp_path / "b").write_bytes((tmp_path / "a").read_bytes())
    (tmp_path / "a").write_bytes((tmp_path / "a").read_bytes()[:-1])
    for name in "ab":
        with pytest.raises(HandfulError, match="damaged"):
            checkpoints.get(name)


def test_a_home_that_cannot_be_written_costs_only_resuming(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    with pytest.warns(UserWarning, match="cannot be resumed"):
        assert validate(quick(), X, y, cv=2, folder=tmp_path / "runs").validation
    with pytest.raises(HandfulError, match="XDG_STATE_HOME"):
        validate(quick(), X, y, cv=2, folder=tmp_path / "runs", resume=True)


def test_a_time_limit_bounds_the_rows_that_are_copied_and_scored(monkeypatch):
    labels = (np.arange(200_000) % 1_000 == 0).astype(int)
    cells = np.random.default_rng(0).normal(size=(200_000, 2)) + 6 * labels[:, None]
    encode_columns, heights = base.encode_columns, []
    monkeypatch.setattr(
        base,
        "encode_columns",
        lambda it, *rest: heights.append(it.n_rows) or encode_columns(it, *rest),
    )
    assert quick(max_time=1).fit(cells, labels).model_.score > 0.95
    assert heights == [20_000]

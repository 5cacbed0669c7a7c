"""An output folder always holds one run."""

import os
import shlex
import shutil
import signal
from pathlib import Path

import pytest
from study.cases import planted

from handful import load
from handful.cli.app import main
from handful.study.run import execution as runs

FIT = "fit train.csv --target y --out o --generations 20 --search classic --cv 2"
OTHER = f"{FIT} --seed 1"


def run(command):
    with pytest.raises(SystemExit) as stop:
        main(shlex.split(command))
    return stop.value.code


def result(folder=Path("o")):
    working = {"unfinished", ".handful.lock"}
    files = (it for it in folder.rglob("*") if it.is_file() and working.isdisjoint(it.parts))
    return {it.relative_to(folder).as_posix(): it.read_bytes() for it in files}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        X, y = planted(45, 4)
        X.assign(y=y).to_csv("train.csv", index=False)
        assert run(FIT) == 0
    return folder


@pytest.fixture(autouse=True)
def earlier(finished, tmp_path, monkeypatch):
    """The files of a finished run, which is in `o`."""
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return result()


def test_resuming_a_finished_run_does_nothing_unless_it_is_another(earlier, monkeypatch, capsys):
    monkeypatch.setattr("handful.study.study.validate", pytest.fail)
    assert run(f"{FIT} --resume --jobs 2") == 0
    assert run(f"{OTHER} --resume") == 1
    assert "other settings" in capsys.readouterr().err
    Path("train.csv").write_text(Path("train.csv").read_text().replace("ant", "bee", 1))
    assert run(f"{FIT} --resume") == 1
    assert "other data" in capsys.readouterr().err
    assert result() == earlier
    assert not Path("o/unfinished").exists()


def test_a_second_run_is_turned_away_and_the_earlier_stays_until_the_end(
    earlier, monkeypatch, capsys
):
    outcome, seen = runs.score_split, []

    def meanwhile(*arguments):
        statuses = {run(f"{FIT} {flag}") for flag in ("", "--overwrite", "--resume")}
        seen.append((statuses, result()))
        return outcome(*arguments)

    monkeypatch.setattr(runs, "score_split", meanwhile)
    Path("o/tables/mine.csv").write_text("kept")
    assert run(f"{OTHER} --overwrite") == 0
    assert seen == [({1}, earlier | {"tables/mine.csv": b"kept"})] * 2
    assert capsys.readouterr().err.count("Another run is writing to o") == 6
    assert result().keys() == {*earlier, "tables/mine.csv"}
    assert all(result()[it] != earlier[it] for it in ("model.json", "report.html"))


def test_the_lock_leaves_nothing_behind():
    assert not Path("o/.handful.lock").exists()
    assert run("fit train.csv --target absent --out new/o") == 1
    assert not Path("new").exists()


def test_no_moment_of_replacing_mixes_two_runs(earlier, monkeypatch):
    """A kill could come before any of the renames."""
    moments = []
    for name in ("rename", "replace"):
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda *it, real=real: moments.append(result()) or real(*it))
    assert run(f"{OTHER} --overwrite") == 0
    later = result()
    assert len(moments) > 2 * len(earlier)
    for moment in moments:
        files = {name: it for name, it in moment.items() if not name.endswith(".partial")}
        assert "model.json" in files
        assert files.items() <= earlier.items() or files.items() <= later.items()


def test_nothing_is_lost_where_the_model_cannot_be_written(earlier, capsys):
    Path("o/model.json").unlink()
    Path("o/model.json").symlink_to("absent/model.json")
    assert run(f"{OTHER} --overwrite") == 1
    assert "This run's files are in o/unfinished/result" in capsys.readouterr().err
    assert result() == {name: it for name, it in earlier.items() if name != "model.json"}
    assert load("o/unfinished/result/model.json").columns


@pytest.mark.filterwarnings("default:Interrupted")
def test_ctrl_c_keeps_both_the_earlier_result_and_the_new_model(earlier, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(runs, "score_split", lambda *_: signal.raise_signal(signal.SIGINT))
        assert run(f"{OTHER} --overwrite") == 130
    assert result() == earlier
    model = Path("o/unfinished/result/model.json").read_bytes()
    assert run(f"{OTHER} --resume") == 0
    assert result()["model.json"] == model
    assert sorted(os.listdir("o")) == [
        "methods-paragraph.txt",
        "model.json",
        "report.html",
        "tables",
    ]

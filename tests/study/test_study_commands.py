import os
import shlex
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from study.cases import planted

from handful import load
from handful.cli.app import main
from handful.study.run import execution as runs

QUICK = "--target y --out o --generations 20 --search classic"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, seed in (("train", 0), ("test", 1)):
        X, y = planted(60, 4, seed)
        people = [f"{name}{at // 6}" for at in range(60)]
        X.assign(y=np.where(y == "ant", "=ant", y), who=people).to_csv(f"{name}.csv", index=False)


@pytest.fixture
def run(capsys):
    def run(command, status=0):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(command))
        written = capsys.readouterr()
        assert stop.value.code == status, written.err
        return written.out + written.err

    return run


def results():
    return {it: it.read_bytes() for it in Path("o").rglob("*") if it.is_file()}


def test_a_test_set_needs_only_the_columns_that_may_be_chosen(run):
    pd.read_csv("test.csv").iloc[:, ::-1].drop(columns="c2").to_csv("test.csv", index=False)
    assert "lack 'c2'. Add them, or" in run(f"fit train.csv {QUICK} --group who --test test.csv", 1)
    out = run(f"fit train.csv {QUICK} --group who --test test.csv --only test.csv --cv 2")
    assert "lacks" not in out
    assert out.count("on held-out rows") == 2
    assert "c2" not in {name for it in load("o/model.json").front for name in it.columns}
    assert "2-fold cross-validation" in Path("o/methods-paragraph.txt").read_text()
    scores = pd.read_csv("o/tables/validation.measures.csv").set_index("measure")
    shown = "{:.3f}  {:.3f} to {:.3f}".format(*scores.loc["AUC"])
    assert shown in run("score o test.csv --target y --group who")


def test_a_projection_is_not_scored_and_takes_no_option_of_a_classifier(run):
    Path("p.txt").write_text("axis   formula\n-----  -------\naxis1  c0\naxis2  c1\n")
    assert "labels no rows" in run("score p.txt test.csv --target y", 1)
    assert "--terms does not apply" in run(f"compare train.csv {QUICK} --axes 2 --terms pairs", 1)


def test_fit_validates_by_default_and_saves_the_tables(run):
    out = run(f"fit train.csv {QUICK} --group who --restarts 1 --permutations 1")
    assert "60 rows in 10 groups, the whole search repeated in 5 folds" in out
    assert all(it in out for it in ("95% interval", "by 1 shuffle", "Related to the outcome"))
    assert sorted(os.listdir("o")) == [
        "methods-paragraph.txt",
        "model.json",
        "report.html",
        "tables",
        "trials",
    ]
    predictions = pd.read_csv("o/tables/validation.predictions.csv")
    assert (predictions["fold"].groupby(predictions["row"] // 6).nunique() == 1).all()
    assert predictions["label"][0] == "'=ant"
    run(f"fit train.csv {QUICK} --cv 0 --overwrite --prevalence bee=1%")
    assert load("o/model.json").prevalence["bee"] == 0.01
    assert sorted(os.listdir("o/tables")) == ["effects.csv", "findings.csv", "history.csv"]


def test_a_test_file_is_read_as_the_training_file_was(run):
    test = pd.read_csv("test.csv")
    test.iloc[:, ::-1].to_csv("test.csv", index=False)
    out = run(f"compare train.csv {QUICK} --test test.csv --group who")
    score = (load("o/model.json").predict(test) == test["y"]).mean()
    assert f"test set):\n{score:.3f}" in out
    assert all(it in out for it in ("C4.5", "MaxEnt", "ANOVA", "Boosted"))


def test_a_test_sets_labels_may_come_in_a_file_of_their_own(run):
    test = pd.read_csv("test.csv")
    test.drop(columns="y").to_csv("bare.csv", index=False)
    test["y"].to_csv("labels.csv", index=False)
    command = f"fit train.csv {QUICK} --drop who --overwrite --test"
    apart = run(f"{command} bare.csv --test-labels labels.csv")
    assert apart.split("held-out rows")[1] == run(f"{command} test.csv").split("held-out rows")[1]


@pytest.mark.filterwarnings("default:The model refused")
def test_a_model_that_refuses_the_test_set_is_kept_and_as_is_scores_it(run):
    """One odd column in hundreds refuses no table, but the model reads it."""
    for name, seed, scale in (("train", 0, 1), ("test", 1, 1e4)):
        X, y = planted(60, 300, seed)
        X.assign(y=y, c0=X["c0"] * scale).to_csv(f"{name}.csv", index=False)
    command = "fit train.csv --target y --out o --generations 2 --max-columns 2 --test test.csv"
    out = run(command, 1)
    assert "'c0' runs from" in out
    assert "held-out" not in out
    model = Path("o/model.json").read_bytes()
    assert "held-out rows" in run(f"{command} --resume --as-is")
    assert Path("o/model.json").read_bytes() == model


def test_a_test_file_may_share_row_numbers_but_not_patients(run):
    def write(name, **columns):
        pd.read_csv(name).drop(columns="who", errors="ignore").assign(**columns).to_csv(
            name, index=False
        )

    command = f"fit train.csv {QUICK} --test test.csv --overwrite"
    for name in ("train.csv", "test.csv"):
        write(name, id=range(1, 61))
    run(command)
    assert "not new to the model" in run(command.replace("test.csv", "train.csv"), 1)
    for name, first in (("train.csv", 100), ("test.csv", 150)):
        write(name, patient=[f"P{first + it}" for it in range(60)])
    assert "'P150'" in run(command, 1)


def test_compare_takes_projections(run):
    out = run("compare train.csv --target y --out o --generations 1 --axes 2 --cv 2 --drop who")
    assert all(it in out for it in ("A projection of", "PCA", "MDS", "MDA", "p, corrected"))
    assert Path("o/tables/comparison.tests.csv").exists()


@pytest.mark.filterwarnings("default:Interrupted")
def test_ctrl_c_in_validation_keeps_the_model_and_resume_finishes(run, monkeypatch):
    command = f"fit train.csv {QUICK} --cv 2"
    run(f"{command} --resume")  # with nothing to resume, it starts
    straight = results()
    with monkeypatch.context() as patch:
        patch.setattr(runs, "score_split", lambda *_: signal.raise_signal(signal.SIGINT))
        assert "--resume" in run(f"{command} --overwrite", 130)
    assert results()[Path("o/model.json")] == straight[Path("o/model.json")]
    assert "unfinished run. Add --resume" in run(command, 1)
    assert "other settings" in run(f"{command} --resume --seed 1", 1)
    run(f"{command} --resume")
    assert results() == straight
    assert "nothing to resume" in run(f"{command} --resume")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--cv 1", "2 or more"),
        ("--group whom", "Did you mean 'who'?"),
        ("--test absent.csv", "Cannot open absent.csv"),
        ("--test train.csv --group who", "not new to the model"),
        ("--test-labels test.csv", "needs a test set"),
        ("--resume --overwrite", "only one"),
        ("--jobs 0", "n_jobs is 0"),
        ("--scheduler nonsense://127.0.0.1:1", "Cannot reach a Dask scheduler at nonsense://"),
    ],
)
def test_bad_options_get_a_message_and_leave_nothing(run, options, message):
    assert message in run(f"fit train.csv {QUICK} {options}", 1)
    assert not Path("o").exists()


def test_a_required_column_of_a_sheet_in_any_letter_case_and_the_reports_command(run):
    table = pd.read_csv("train.csv").drop(columns="who").query("y != 'cat'").rename_axis("sample")
    table.drop(columns=["y", "c3"]).to_csv("data.csv")
    table[["y", "c3"]].to_csv("sheet.csv")
    fit = "fit data.csv --labels sheet.csv --target y --out o --generations 1 --cv 0"
    assert "makes the labels" in run(f"{fit} --require y", 1)
    assert "sensitivity of 80%" in run(f"{fit} --require C3 --sensitivity 80%")
    assert list(load("o/model.json").required) == ["c3"]
    assert "--labels SHEET" in run("predict o data.csv", 1)
    command = "predict o/model.json data.csv --labels sheet.csv"
    assert command in Path("o/report.html").read_text("utf-8")
    assert run(command).count("bee") > 10

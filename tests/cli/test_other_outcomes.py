import io
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command

import handful
from handful import load
from handful.cli.app import app, main
from handful.cli.studying import _blank_estimator

QUICK = "--generations 1 --cv 0 --max-columns 1 --out o"
SURVIVAL = "train.csv --time days --event alive"


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(80, 2)).round(2), columns=["a", "b"])
    table["days"] = (100 * np.exp(generator.normal(-table["a"], 0.4))).round(1)
    table["alive"] = (generator.random(80) < 0.3).astype(int)
    table[:50].to_csv("train.csv", index=False)
    table[50:].to_csv("test.csv", index=False)
    return table


@pytest.fixture
def run(capsys):
    def run(command, status=0):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(command))
        written = capsys.readouterr()
        assert stop.value.code == status, written.err
        return written.out + written.err * bool(status)

    return run


def test_survival_from_fit_to_export(run, table):
    assert "--positive" in run(f"fit {SURVIVAL} {QUICK}", 1)
    fitted = run(f"fit {SURVIVAL} --positive 0 --at 50 --test test.csv {QUICK}")
    assert len(fitted.splitlines()) <= 36
    model = load("o/model.json")
    assert (model.columns, model.times) == (["a"], (50,))
    predicted = pd.read_csv(io.StringIO(run("predict o test.csv --at 30 --at 90")))
    expected = model.predict_survival(table[50:], [30, 90])
    assert np.allclose(predicted[["survival_30", "survival_90"]], expected)
    assert "survival_30" in run("export o --to sql --at 30")
    assert "at time 30" in run("show o --at 30")
    # The model remembers the outcome's names, and that 0 is the event.
    outcomes = pd.DataFrame({"event": table["alive"] == 0, "time": table["days"]})[50:]
    score = f"{model.evaluate(table[50:], outcomes).score:.3f}"
    assert score in fitted
    assert f"C-index {score}" in run("score o test.csv")


def test_a_number_from_fit_to_score(run, table):
    fitted = run(f"fit train.csv --target days {QUICK}")
    assert "The outcome is a number" in fitted
    assert "Left out 'alive'" in fitted
    predicted = pd.read_csv(io.StringIO(run("predict o test.csv")))
    assert np.allclose(predicted["prediction"], load("o/model.json").predict(table[50:]))
    assert "On 30 rows" in run("score o test.csv")
    table[50:][["a", "b"]].to_csv("inputs.csv", index_label="sample")
    table[:49:-1][["days"]].to_csv("sheet.csv", index_label="sample")
    table[50:]["days"].to_csv("list.txt", index=False, header=False)
    for labels in ("sheet.csv", "list.txt"):
        assert run(f"score o inputs.csv --labels {labels}") == run("score o test.csv")
    assert "--at applies only" in run("show o --at 30", 1)
    assert "with --target" in run("score o test.csv --time days --event alive", 1)


def test_a_run_is_not_resumed_with_another_required_column(run):
    command = f"fit train.csv --target days {QUICK}"
    run(command)
    assert "nothing to resume" in run(f"{command} --resume")
    assert "other settings" in run(f"{command} --resume --require b", 1)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit train.csv --target days --sensitivity 0.9", "--sensitivity does not apply"),
        ("fit train.csv --target days --prevalence 0.1", "--prevalence does not apply"),
        ("fit train.csv --target days --positive 1", "--positive does not apply"),
        ("fit train.csv --target alive --at 5", "--at does not apply"),
        (f"fit {SURVIVAL} --positive 0 --search classic", "--search does not apply"),
        (f"fit {SURVIVAL} --target a", "--target is for classes or a number"),
        ("fit train.csv --time days", "--event COL"),
        (f"project {SURVIVAL}", "use handful fit"),
    ],
)
def test_an_option_that_does_not_apply_is_refused(run, command, message):
    assert message in run(f"{command} {QUICK}", 1)
    assert not Path("o").exists()


@pytest.mark.parametrize("name", [it.callback.__name__ for it in app.registered_commands])
def test_help_names_every_option_and_fits_a_narrow_terminal(run, name):
    text = run(f"{name} --help")
    for option in get_command(app).commands[name].params:
        if option.param_type_name == "option" and not option.hidden:
            assert [*option.opts, *option.secondary_opts][-1] in text.split()
    assert "None" not in text
    assert max(map(len, text.splitlines())) <= 80


def test_an_unknown_outcome_is_taken_for_no_other():
    table = pd.DataFrame({"x": [1.5, 2.5, 4.0, 0.5], "y": list("abab")})
    train = replace(handful.read(table, target="y"), outcome="counts")
    with pytest.raises(handful.HandfulError, match="'counts' cannot be read"):
        handful.read(table, target="y", model=train)
    with pytest.raises(handful.HandfulError, match="No command fits the outcome 'counts'"):
        _blank_estimator("counts", None)

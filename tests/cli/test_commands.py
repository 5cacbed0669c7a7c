import csv
import html
import io
import os
import shlex
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from handful import Front, Projection, Team, TeamClassifier, load
from handful.cli.app import main
from handful.engine.run import Control
from handful.formula.parsing import parse
from handful.schema.schema import Input, Schema
from handful.tasks.classification.model import Bid

SCHEMA = Schema((Input("a", 0), Input("b", 1)), 2, named=True)
FIT = "fit train.csv --target class --generations 3 --cv 0"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = np.random.default_rng(0).normal(size=(40, 3)).round(2)
    lines = [f"{a},{b},{c},{'up' if a > b else 'down'}\n" for a, b, c in rows]
    Path("train.csv").write_text("a,b,c,class\n" + "".join(lines))
    Path("new.csv").write_text("key,b,a\n007,1,3\n=1+1,3,1\n-5,-2,-1\n")
    save_team("team.json", ["down", "up"])


def save_team(path, classes):
    def team(*formulas):
        bids = tuple(Bid(at, parse(it), 0.5, 1.0) for at, it in enumerate(formulas))
        return Team(schema=SCHEMA, classes=np.array(classes), bids=bids, score=1.0, temperature=1.0)

    Front([team("0", "a"), team("b", "a")])[1].save(path)


@pytest.fixture
def run(capsys):
    """Runs a command in this process, checks its status, and returns what it wrote."""

    def run(command, status=0):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(command))
        written = capsys.readouterr()
        assert stop.value.code == status, written.err
        return written

    return run


def test_a_reader_that_leaves_early_costs_no_file():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "handful", *FIT.split(), "--cv", "2", "--out", "o"]
    subprocess.run(command, stdout=writer, check=True)
    os.close(writer)
    assert sorted(os.listdir("o")) == [
        "methods-paragraph.txt",
        "model.json",
        "report.html",
        "tables",
    ]


def test_fit_says_what_it_read_and_saves_the_team_that_it_prints(run):
    out = run(f"{FIT} --out deep/result").out
    assert out.startswith("train.csv: 40 rows by 3 columns (3 number).\nClasses in 'class': down")
    assert load("deep/result/model.json").page().brief() in out
    run(f"{FIT} --out again")
    assert Path("again/model.json").read_bytes() == Path("deep/result/model.json").read_bytes()


def test_the_search_options_reach_the_classifier(run, monkeypatch):
    seen, fit = {}, TeamClassifier.fit

    def spy(self, *data, **more):
        seen.update(self.get_params())
        return fit(self, *data, **more)

    monkeypatch.setattr(TeamClassifier, "fit", spy)
    run(f"{FIT} --out o --seed 5 --max-columns 1 --search classic --max-time 60 --jobs 1")
    names = "random_state max_columns search max_generations max_time n_jobs verbose".split()  # noqa: SIM905
    seconds = 60 - 2.5  # the rest is kept for starting and for the report
    assert [seen[name] for name in names] == [5, 1, "classic", 3, seconds, 1, True]


def test_an_earlier_result_is_replaced_only_on_request_and_only_by_a_whole_one(run):
    Path("o").mkdir()
    Path("o/model.json").write_text("earlier")
    assert "--overwrite" in run("fit absent.csv --out o", 1).err
    run("fit train.csv --target wrong --out o --overwrite", 1)
    assert Path("o/model.json").read_text() == "earlier"
    run(f"{FIT} --out o --overwrite")
    assert load("o/model.json").classes.tolist() == ["down", "up"]
    assert sorted(os.listdir("o")) == [
        "methods-paragraph.txt",
        "model.json",
        "report.html",
        "tables",
    ]


@pytest.mark.filterwarnings("default:Interrupted")
def test_ctrl_c_saves_the_best_model_so_far(run, monkeypatch):
    should_stop, pressed = Control.should_stop, []

    def pressing(control):
        if control.has_result and not pressed:
            pressed.append(True)
            signal.raise_signal(signal.SIGINT)
        return should_stop(control)

    monkeypatch.setattr(Control, "should_stop", pressing)
    written = run("fit train.csv --target class --generations 100000 --out o", 130)
    assert "Interrupted" in written.err
    assert load("o/model.json").page().brief() in written.out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit absent.csv --out o", "Cannot open absent.csv"),
        ("fit train.csv --out o", "--target"),
        ("fit train.csv --out o --target clas", "Did you mean 'class'?"),
        ("project train.csv --out o --target a", "--outcome classes"),
        (f"{FIT} --out train.csv/o", "Cannot write to"),
        (f"{FIT} --out o --sheet one", "--sheet does not apply"),
        (f"{FIT} --out o --increasing a --decreasing A", "--decreasing both name 'a'"),
        (f"{FIT} --out o --decreasing max_length", "--decreasing names 'max_length', which is not"),
        (f"{FIT} --out o --terms pairs --max-length 1", "2 or more with --max-length"),
        (f"{FIT} --out o --terms pairs --increasing a", "Leave out --increasing,"),
        (f"{FIT} --out o --search classic --terms markers", "cannot follow --terms"),
        (f"{FIT} --out o --require a --require b --max-length 1", "with --max-length"),
        ("compare train.csv --target class --out o --axes 2 --increasing a", "--increasing does"),
        ("show train.csv", "not a Handful model"),
        ("show team.json --columns 0", "Ask for 1 or more"),
        ("predict team.json new.csv --id kye", "Did you mean 'key'?"),
        ("demo --out .", "not empty"),
    ],
)
def test_bad_input_gets_a_message_and_leaves_nothing(run, command, message):
    assert message in run(command, 1).err
    assert not Path("o").exists()


def test_signed_labels_are_written_as_text_and_scored_as_they_were_given(run):
    save_team("signs.json", ["-ve", "+ve"])
    assert run("predict signs.json new.csv").out == "prediction\n'+ve\n'-ve\n'+ve\n"
    Path("known.csv").write_text("a,b,class\n3,1,+ve\n1,3,-ve\n")
    assert "accuracy 1.000" in run("score signs.json known.csv --target class").out


def test_predict(run, monkeypatch):
    assert run("predict team.json new.csv").out == "prediction\nup\ndown\nup\n"
    assert run("predict team.json new.csv --columns 1").out == "prediction\nup\nup\ndown\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a;b\n1,5;1,25\n")))
    assert run("predict team.json -").out == "prediction\nup\n"


def test_predict_writes_a_row_for_a_row_of_empty_cells(run):
    Path("gappy.csv").write_text("a,b\n1,2\n,\n2,1\n\n")
    written = run("predict team.json gappy.csv")
    assert written.out == "prediction\ndown\ndown\nup\n"


def test_predict_adds_ids_probabilities_and_formulas(run):
    out = run("predict team.json new.csv --id key --probabilities --formula").out
    header, *rows = csv.reader(io.StringIO(out))
    assert header == ["key", "prediction", "p_down", "p_up", "formula"]
    assert [(row[0], row[4]) for row in rows] == [("007", "a"), ("'=1+1", "b"), ("-5", "a")]
    assert float(rows[0][3]) == pytest.approx(1 / (1 + np.exp(-2)))


def test_a_projection_is_shown_and_applied(run):
    axes = parse("a + b"), parse("a/2")
    figures = {"score": 1.0, "separation": 0.5, "judges": {}}
    Projection(schema=SCHEMA, classes=np.array([0, 1]), axes=axes, **figures).save("p.json")
    assert run("predict p.json new.csv").out == "axis1,axis2\n4.0,1.5\n4.0,0.5\n-3.0,-0.5\n"
    assert "axis1  a + b" in run("show p.json").out
    assert "gives no labels" in run("predict p.json new.csv --formula", 1).err


def test_show_picks_from_the_front(run):
    assert "on 2 columns" in run("show team.json").out
    assert "on 1 column." in run("show team.json --columns 1").out


def test_a_model_is_picked_by_its_length(run):
    short, long = (load("team.json").front[at] for at in (0, 1))
    Front([replace(long, rank=1), replace(short, rank=0)])[0].save("ranked.json")
    assert "on 2 columns" in run("show ranked.json --length 2").out
    assert "on 1 column." in run("show ranked.json --length 2 --columns 1").out
    assert run("predict team.json new.csv --length 1").out == "prediction\nup\nup\ndown\n"
    assert '"b"' not in run("export team.json --to sql --length 1").out
    assert "on 1 column" in run("score team.json train.csv --target class --length 1").out
    assert "Ask for 1 or more" in run("show team.json --length 0", 1).err


def test_fit_leaves_the_small_print_to_show_whose_text_loads(run):
    fitted, shown = run(f"{FIT} --out o --max-length 2").out, run("show o").out
    assert "score = " in fitted
    for small_print in ("A missing cell counts as", "The risk of"):
        assert small_print in shown
        assert small_print not in fitted
    Path("shown.txt").write_text(shown)
    Path("gaps.csv").write_text("a,b,c\n1,,0\n,1,0\n0.2,0.1,\n")
    saved, printed = (
        run(f"predict {path} gaps.csv --probabilities") for path in ("o", "shown.txt")
    )
    assert saved.out == printed.out
    assert max(model.length for model in load("o/model.json").front) == 2


def test_directions_reach_the_estimator(run):
    run(f"{FIT} --out o --increasing A --decreasing b --decreasing c")
    page = html.unescape(Path("o/report.html").read_text("utf-8"))
    assert "monotonic_cst={'a': 1, 'b': -1, 'c': -1}" in page
    assert "--increasing A --decreasing b --decreasing c" in page


def test_users_text_stays_text(run):
    save_team("odd.json", ["@[/bold]\x1b[2J", "[red]up"])
    assert run("predict odd.json new.csv").out.splitlines()[1:3] == [
        "[red]up",
        "'@[/bold]\\u{1b}[2J",
    ]
    shown = run("show odd.json").out + run("show '[/b]\x1b[2J'", 1).err
    assert "\x1b" not in shown
    assert all(text in shown for text in ("[red]up", "[/bold]", "[/b]"))


def test_the_demos_commands_can_be_typed_again(run):
    out = run("demo --generations 3").out
    fit, predict = (it[len("$ handful ") :] for it in out.splitlines() if it.startswith("$ "))
    first = Path("handful-demo/model.json").read_bytes()
    run(f"{fit} --overwrite")
    assert Path("handful-demo/model.json").read_bytes() == first
    truth = [line.split(",")[-1] for line in Path("handful-demo/test.csv").read_text().split()]
    right = sum(a == b for a, b in zip(run(predict).out.split(), truth, strict=True))
    assert f"{right} of the 143 rows" in out


@pytest.mark.parametrize(
    ("command", "barred"),
    [
        ("--help", {"numpy"}),
        ("show team.json", {"numba", "sklearn"}),
        ("predict team.json new.csv", {"numba", "sklearn"}),
    ],
)
def test_light_commands_import_nothing_heavy(command, barred):
    words = [sys.executable, "-X", "importtime", "-m", "handful", *command.split()]
    lines = subprocess.run(words, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "typer" in imported
    assert not imported & barred


@pytest.mark.parametrize(("terms", "needs_all"), [("linear", True), ("pairs", False)])
def test_only_a_model_of_row_totals_is_said_to_need_every_count(run, terms, needs_all):
    rows = np.random.default_rng(0).poisson(50, (30, 3))
    lines = [f"{a},{b},{c},{'up' if a > b else 'down'}\n" for a, b, c in rows]
    Path("train.csv").write_text("a,b,c,class\n" + "".join(lines))
    written = run(f"{FIT} --normalize cpm --terms {terms} --jobs 1 --out o")
    assert ("will need all 3 count columns" in written.out) == needs_all

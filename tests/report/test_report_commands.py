import html
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from study.cases import planted

from handful import load
from handful.cli.app import main

FIT = "fit 'my data.csv' --target y --out o --generations 20 --search classic --cv 2"
PAGE = Path("o/report.html")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, y = planted(45, 5)
    X.assign(y=y).to_csv("my data.csv", index=False)

    def run(command, status=0):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(command))
        written = capsys.readouterr()
        assert stop.value.code == status, written.err
        return written.out + written.err

    return run


def test_the_command_on_the_page_gives_the_same_page(run, tmp_path):
    assert str(PAGE) in run(f"{FIT} --drop c3 --drop c4 --seed 7")
    first = PAGE.read_text("utf-8")
    assert str(tmp_path) not in first
    assert sys.prefix + os.sep + "lib" not in first
    command = html.unescape(re.search('id="command">handful (.*?)</code>', first)[1])
    PAGE.unlink()
    run(f"{command} --overwrite")
    assert PAGE.read_text("utf-8") == first


def test_the_commands_to_copy_work(run):
    run(FIT.replace("--cv 2", "--cv 0"))
    blocks = map(html.unescape, re.findall("(?s)<pre><code>(.*?)</code>", PAGE.read_text("utf-8")))
    offered = list(blocks)[:4]  # those of the narrowest model
    assert "--columns" in offered[0]
    predicted = run(offered[0].removeprefix("handful ")).split()[1:46]
    for command in offered[1:3]:
        run(command.removeprefix("handful "))
    exec(offered[3], scope := {"frame": (frame := planted(45, 5)[0])})
    assert scope["model"].predict(frame).tolist() == predicted


def test_an_earlier_report_is_not_silently_lost(run):
    PAGE.parent.mkdir()
    PAGE.write_text("mine")
    assert "earlier result" in run(FIT, 1)
    assert PAGE.read_text() == "mine"


@pytest.mark.parametrize(("fault", "status"), [(ZeroDivisionError, 1), (KeyboardInterrupt, 130)])
def test_a_failed_report_keeps_the_model_and_the_earlier_result(run, monkeypatch, fault, status):
    def fail(*_, **__):
        raise fault

    PAGE.parent.mkdir()
    PAGE.write_text("of another model")
    monkeypatch.setattr("handful.report.page.write", fail)
    kept = Path(re.search(r"model is in (\S+json)", run(f"{FIT} --overwrite", status))[1])
    assert load(kept).columns
    assert kept.parent != PAGE.parent
    assert PAGE.read_text() == "of another model"


def test_using_a_model_loads_nothing_of_the_report(run):
    run(f"{FIT} --cv 0")
    script = """
import sys
from handful.cli.app import app
for words in ["predict", "o", "my data.csv"], ["show", "o"], ["export", "o", "--to", "latex"]:
    app(words, standalone_mode=False)
assert not {"plotly", "jinja2", "numba"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)

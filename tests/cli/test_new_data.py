"""The commands that use a model: the check of new data, and another prevalence."""

import shlex

import numpy as np
import pandas as pd
import pytest
from model.fitting import frozen

from handful.cli.app import main

SICK = np.arange(100) % 10 == 0
ROWS = pd.DataFrame({"mass": np.random.default_rng(0).normal(4000 + 900 * SICK, 300).round()})
ROWS["status"] = np.where(SICK, "case", "control")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frozen(ROWS[["mass"]], ROWS.status, "0.01*mass - 44.5", "0").save("model.json")
    ROWS.to_csv("g.csv", index=False)
    ROWS.assign(mass=ROWS.mass / 1000).to_csv("kg.csv", index=False)

    def run(command, status=0):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(command))
        written = capsys.readouterr()
        assert stop.value.code == status, written.err
        return written

    return run


@pytest.mark.parametrize(
    "command", ["predict model.json kg.csv", "score model.json kg.csv --target status"]
)
def test_another_scale_is_refused_before_anything_is_written(run, command):
    written = run(command, 1)
    assert (written.out, "'mass'" in written.err, "--as-is" in written.err) == ("", True, True)
    written = run(f"{command} --as-is")
    assert "control" in written.out
    assert "100 of 100" in written.err


@pytest.mark.parametrize("held", [30, 1000])
def test_the_verdict_is_on_the_file_and_not_on_a_block(run, monkeypatch, held):
    monkeypatch.setattr("handful.io.reading.BLOCK_CELLS", 20)
    monkeypatch.setattr("handful.cli.commands.HELD_ROWS", held)
    for odd, status in [(4, 0), (40, 1)]:
        mass = ROWS.mass.mask(ROWS.index >= 100 - odd, 4.2)
        ROWS.assign(mass=mass).to_csv("tail.csv", index=False)
        written = run("predict model.json tail.csv", status)
        assert "'mass'" in written.err
        assert status or (written.out.count("\n"), "4 of 100" in written.err) == (101, True)


@pytest.mark.parametrize("share", ["0.01", "1%", "case=0.01", "case=1%,control=99%"])
def test_another_prevalence(run, share):
    assert "p = 1% is its share" in run(f"show model.json --prevalence {share}").out


def test_a_prevalence_changes_the_risks_of_every_command_and_no_label(run):
    before, after = (
        [
            line.split(",")
            for line in run(f"predict model.json g.csv --probabilities {it}").out.split()
        ]
        for it in ("", "--prevalence 0.01")
    )
    assert [row[0] for row in before] == [row[0] for row in after]
    odds = [float(rows[1][1]) / float(rows[1][2]) for rows in (before, after)]
    assert odds[1] / odds[0] == pytest.approx((1 / 99) / (10 / 90))
    assert "p = 1% is" in run("score model.json g.csv --target status --prevalence 0.01").out
    assert "mass" in run("export model.json --to sql --prevalence 0.01").out
    assert "Give a share" in run("show model.json --prevalence rare", 1).err

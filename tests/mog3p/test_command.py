from io import StringIO

import pandas as pd
import pytest
from mog3p.problems import blobs

from handful import FormulaProjector, load
from handful.cli.app import main


def test_project_show_and_predict(tmp_path, monkeypatch, capsys):
    def run(command):
        with pytest.raises(SystemExit) as stop:
            main(command.split())
        return stop.value.code, capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    X, y = blobs(20, 4, n_classes=2)
    frame = pd.DataFrame(X.round(2), columns=list("abcd"))
    frame.assign(kind=y).to_csv("train.csv", index=False)
    command = "project train.csv --target kind --out out --search classic --generations 1 --cv 0"
    status, printed = run(f"{command} --axes 3 --max-columns 3 --seed 5")
    model = load("out/model.json")
    assert status == 0
    assert str(model).rsplit("\n\n", 1)[0] in printed  # all but the small print
    expected = FormulaProjector(3, 3, search="classic", max_generations=1, random_state=5)
    assert model.axes == expected.fit(frame, y).model_.axes
    assert "separation" in run("show out")[1]
    points = pd.read_csv(StringIO(run("predict out train.csv")[1]))
    assert points.to_numpy() == pytest.approx(model.transform(frame))
    assert run(command)[0] == 1  # the earlier result is kept

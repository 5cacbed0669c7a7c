import os
import sys
from pathlib import Path

import pytest
from plotly.graph_objects import Figure

from docs import stand_ins
from handful.estimators import base
from handful.study import rows as plan

GENERATIONS = 2  # in place of a search's own budget
FOLDS = 2  # where an example gives no number


@pytest.fixture
def reader(tmp_path, monkeypatch):
    """A folder that holds the stand-ins alone. Searches are short, and no browser opens."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setattr(sys, "path", ["", *sys.path])  # as at Python's prompt
    monkeypatch.setattr(Figure, "show", lambda _: None)
    monkeypatch.setattr(plan, "DEFAULT_FOLDS", FOLDS)
    job = base.Job

    def short_job(*fields):
        asked = job(*fields)
        return asked._replace(max_generations=asked.max_generations or GENERATIONS)

    monkeypatch.setattr(base, "Job", short_job)
    stand_ins.write_all()

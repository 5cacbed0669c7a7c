"""The docstrings that the site shows name every parameter, and their examples run."""

import doctest
import inspect
import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import handful

DOCS = Path(__file__).parents[2] / "docs"
PUBLIC = runpy.run_path(str(DOCS / "site" / "public.py"))
NAMES = PUBLIC["NAMES"] | PUBLIC["REPORT"]


def documented():
    """Each public name, method and property. One that is inherited comes once."""
    found = {}
    for path, owner in NAMES.items():
        found[owner] = path
        for name, member in PUBLIC["members"](owner).items():
            found.setdefault(member, f"{path}.{name}")
    return {path: it for it, path in found.items()}


DOCUMENTED = documented()


def parameters(it):
    if not callable(it) or it is handful.HandfulError:
        return set()
    return set(inspect.signature(it).parameters) - {"self"}


def described(it):
    """The names that head an entry, as in `X, y : array`."""
    entries = re.findall(r"^(\w+(?:, \w+)*)(?: :.*)?\n    ", inspect.getdoc(it), re.MULTILINE)
    return {name for entry in entries for name in entry.split(", ")}


def test_everything_public_has_a_docstring():
    assert not [path for path, it in DOCUMENTED.items() if not it.__doc__]


def test_docstrings_describe_every_parameter():
    missing = {
        path: parameters(it) - described(it) for path, it in DOCUMENTED.items() if it.__doc__
    }
    assert not {path: names for path, names in missing.items() if names}


def test_the_reference_lists_every_name():
    page = (DOCS / "python.md").read_text(encoding="utf-8")
    assert not [name for name in handful.__all__ if f"`{name}`" not in page]


def names_for_examples():
    """What an example may use without making it."""
    data = handful.read("patients.csv", target="died")
    X = pd.read_csv("patients.csv")
    y = X.pop("died")
    random = np.random.default_rng(0)
    amounts = pd.Series(random.normal(X["age"] / 10), name="stay")
    times = random.exponential(1000 / X["age"])
    outcomes = pd.DataFrame({"event": times < 30, "time": np.minimum(times, 30)})
    study = handful.validate(handful.TeamClassifier(4, random_state=0), X, y)
    projector = handful.FormulaProjector(max_columns=3, random_state=0).fit(X, y)
    regressor = handful.FormulaRegressor(3, random_state=0).fit(X, amounts)
    return {name: getattr(handful, name) for name in [*handful.__all__, "report"]} | {
        "handful": handful,
        "np": np,
        "pd": pd,
        "data": data,
        "X": X,
        "y": y,
        "new_rows": X.tail(50),
        "amounts": amounts,
        "outcomes": outcomes,
        "study": study,
        "classifier": study.estimator,
        "model": study.model,
        "team": study.model,
        "card": handful.TeamClassifier(3, terms="points", random_state=0).fit(X, y).model_,
        "projector": projector,
        "projection": projector.model_,
        "regressor": regressor,
        "regression": regressor.model_,
        "survival": handful.FormulaSurvival(3, random_state=0).fit(X, outcomes).model_,
    }


@pytest.mark.usefixtures("reader")
def test_the_examples_run(subtests):
    given = names_for_examples()
    for path, it in DOCUMENTED.items():
        examples = doctest.DocTestParser().get_examples(it.__doc__ or "")
        with subtests.test(path):
            exec(compile("".join(line.source for line in examples), path, "exec"), dict(given))

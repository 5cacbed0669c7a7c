import numpy as np
import pytest

from handful.formula.parsing import parse
from handful.schema.schema import Input, Schema
from handful.tasks.classification.model import Bid, Team


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes to a file of this name, and returns its path."""

    def write(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def cells():
    """A Dataset's columns by name, as lists with None for missing cells."""

    def cells(data):
        columns = data.X.columns(range(data.X.n_columns))
        return {
            data.X.name(at): [None if cell != cell else cell for cell in column.tolist()]
            for at, column in enumerate(columns)
        }

    return cells


@pytest.fixture(scope="session")
def team_of():
    """A team that says "yes" where a formula is above 0. Its inputs are given as name=kind."""

    def team_of(formula, **kinds):
        inputs = tuple(Input(name, at, kind) for at, (name, kind) in enumerate(kinds.items()))
        return Team(
            schema=Schema(inputs, len(inputs), named=True),
            classes=np.array(["no", "yes"]),
            bids=(Bid(0, parse("0"), 0.5, 1.0), Bid(1, parse(formula), 0.5, 1.0)),
            score=1.0,
            temperature=1.0,
        )

    return team_of

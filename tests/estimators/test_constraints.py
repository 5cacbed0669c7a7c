"""What an estimator hands its search of `max_length` and `monotonic_cst`, and what it refuses."""

import numpy as np
import pandas as pd
import pytest

from handful import FormulaProjector, FormulaRegressor, TeamClassifier
from handful.errors import HandfulError
from handful.estimators.base import decisive_parameters

ROWS = np.arange(30)
X = pd.DataFrame({"site": list("abc") * 10, "age": ROWS, "income": ROWS % 7})
TWO, THREE = ROWS % 2, ROWS % 3


class Handed(Exception):
    pass


def job_of(**parameters):
    class Unsearched(TeamClassifier):
        def _search(self, job):
            raise Handed(job)

    with pytest.raises(Handed) as caught:
        Unsearched(**parameters).fit(X, TWO)
    return caught.value.args[0]


@pytest.mark.parametrize("given", [{"age": 1, "income": -1, "site": 0}, {1: 1, 2: -1}, [0, 1, -1]])
def test_directions_come_in_scikit_learns_forms(given):
    assert job_of(monotonic_cst=given).signs == {1: 1, 2: -1}


def test_only_the_default_limit_on_columns_may_be_passed():
    default, fixed = job_of(), job_of(max_columns=50, max_length=3)
    assert (default.max_columns, default.is_auto, default.max_length) == (50, True, None)
    assert (fixed.max_columns, fixed.is_auto, fixed.max_length) == (50, False, 3)


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (TeamClassifier(monotonic_cst={"site": 1}), TWO, "categories or text"),
        (TeamClassifier(monotonic_cst={"incom": 1}), TWO, "not in the data.*income"),
        (TeamClassifier(monotonic_cst={"age": 2}), TWO, "Give 1, 0 or -1"),
        (TeamClassifier(monotonic_cst=[1, 0]), TWO, "each of the 3 columns"),
        (TeamClassifier(monotonic_cst={"age": 1}), THREE, "for two classes"),
        (TeamClassifier(monotonic_cst={"age": 1}, terms="pairs"), TWO, "pairs cannot"),
        (TeamClassifier(monotonic_cst={"age": 1}, search="classic"), TWO, "classic"),
        (TeamClassifier(max_length=2, search="classic"), TWO, "classic"),
        (FormulaProjector(max_length=2, search="classic"), TWO, "classic"),
        (TeamClassifier(max_length=0), TWO, "max_length"),
        (TeamClassifier(max_length=1, terms="pairs"), TWO, "2 or more"),
        (TeamClassifier(max_length=3, require=["site", "age"]), TWO, "Allow 4 or more"),
        (FormulaRegressor(terms="markers"), ROWS, "raised in a class"),
    ],
)
def test_what_cannot_be_followed_is_refused(estimator, y, message):
    with pytest.raises(HandfulError, match=message):
        estimator.fit(X, y)


def test_resuming_sees_every_direction_of_a_long_array():
    signs = np.eye(2, 5000, k=2000)
    first, second = (decisive_parameters(TeamClassifier(monotonic_cst=row)) for row in signs)
    assert first != second

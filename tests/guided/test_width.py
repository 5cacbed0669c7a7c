import numpy as np
import pytest
from guided.parts import normal
from scipy.special import expit

from handful.guided.teams.width import HeldOut, Validation, checked_widths

X = normal(2000, 8)
Y = 1 * (np.random.default_rng(1).random(2000) < expit(2 * X[:, :3].sum(axis=1)))


def validation(scores):
    """Given the second class's bid on each row, at each width."""
    bids = np.array([[np.zeros(2000), it] for it in scores])
    return Validation(range(len(bids)), [HeldOut(Y, np.ones(2000), np.arange(2000), bids)])


def test_checked_widths_run_from_none_to_the_limit():
    assert checked_widths(20) == [0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 19, 20]


def test_the_choice_stops_where_columns_stop_helping_and_the_front_where_they_harm():
    weights = np.array([2, 2, 2, 0.01, 0.01, 3, 3, 3])
    found = validation([X[:, :width] @ weights[:width] for width in range(9)])
    assert (found.narrowest(), found.widest()) == (3, 5)


def test_the_temperature_undoes_overconfidence():
    found = validation([6 * X[:, :width].sum(axis=1) for width in range(4)])
    assert found.temperature(3) == pytest.approx(3, rel=0.15)

import numpy as np
import pytest
from scipy.special import expit
from search.parts import normal

from handful.search.search import EVOLVED, STEPWISE
from handful.search.selection import checked_widths
from handful.tasks.classification.search import Bids, TeamSelector

X = normal(2000, 8)
Y = 1 * (np.random.default_rng(1).random(2000) < expit(2 * X[:, :3].sum(axis=1)))


def validation(evolved, stepwise=None):
    """Given the second class's bid on each row, at each width."""
    bids = np.array(
        [[[np.zeros(2000), bid] for bid in path] for path in (evolved, stepwise or evolved)]
    )
    return TeamSelector(range(len(evolved)), [Bids(Y, np.ones(2000), np.arange(2000), bids)])


def path(*weights):
    return [X[:, :width] @ np.array(weights[:width]) for width in range(len(weights) + 1)]


def test_checked_widths_run_from_none_to_the_limit():
    assert checked_widths(22, 1000) == [0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 22]
    assert checked_widths(10**12, 7) == [0, 1, 2, 3, 4, 5, 6, 8]
    assert checked_widths(10**12, 160)[-3:] == [100, 150, 200]


def test_the_choice_stops_where_columns_stop_helping_and_the_front_where_they_harm():
    found = validation(path(2, 2, 2, 0.01, 0.01, 3, 3, 3))
    assert found.best_width(proven=1) == 3
    assert [width for width in range(9) if found.harms(width)] == [6, 7, 8]


def test_a_fold_that_missed_some_columns_does_not_overrule_the_main_search():
    found = validation(path(2, 2, -1, -1), stepwise=path(0, 0, -3, -3))
    assert found.harms(4)
    assert (found.harms(4, proven=4), found.best_width(proven=4)) == (False, 4)


def test_no_width_is_chosen_on_noise():
    assert (
        validation([normal(2000, seed=5 + width) for width in range(9)]).best_width(proven=4) == 0
    )


def test_the_evolved_path_is_trusted_only_where_it_is_better():
    found = validation(path(2, 2, 2, 3), stepwise=path(2, 2, 0, 0))
    assert [found.place(width)[0] for width in (2, 3)] == [STEPWISE, EVOLVED]


def test_the_temperature_undoes_overconfidence():
    assert validation(path(6, 6, 6)).temperature(3) == pytest.approx(3, rel=0.15)


def test_constant_bids_that_differ_by_rounding_give_even_chances():
    labels, bids = np.arange(600) % 6, np.zeros((2, 1, 6, 600))
    bids[:, :, 1:5], bids[:, :, 5] = -1e-9, -0.2
    found = TeamSelector([0], [Bids(labels, np.ones(600), np.arange(600), bids)])
    assert found.temperature(0) > 1

"""The rule of choice, on held-out losses that are made by hand."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit
from search.parts import normal

from handful.search.search import Paths
from handful.search.seeds import checked_sizes
from handful.search.selection import Pick, Selector, undominated
from handful.tasks.classification.freezing import temperature_of

X = normal(2000, 8)
Y = 1 * (np.random.default_rng(1).random(2000) < expit(2 * X[:, :3].sum(axis=1)))


def path(*weights):
    """The score of each width on each row."""
    return [X[:, :width] @ np.array(weights[:width]) for width in range(len(weights) + 1)]


def selector(cautious, bold=None):
    scores = np.array([*cautious, *(bold or cautious)])
    losses = np.logaddexp(0, scores) - Y * scores
    return Selector(range(len(cautious)), losses, np.ones(2000), np.arange(2000))


def models(count):
    return [SimpleNamespace(sizes=(n, n), width=n, length=n) for n in range(count)]


def picks(count):
    return [Pick(fitted, fitted.width) for fitted in models(count)[1:]]


def test_checked_sizes_run_from_none_to_the_limit():
    assert checked_sizes(22) == [*range(13), 15, 20, 22]
    assert checked_sizes(160)[-3:] == [100, 150, 160]


def test_the_choice_stops_where_columns_stop_helping_and_the_front_where_they_harm():
    found = selector(path(2, 2, 2, 0, 0, 3, 3, 3))
    assert found.choice(picks(9), floor=0.5).place == 3
    ranked = found.ranked([Paths(models(9), models(9))])
    assert [pick.fitted.width for pick in ranked] == [0, 1, 2, 3, 4, 5]


def test_the_shortest_is_chosen_on_noise():
    found = selector([normal(2000, seed=5 + width) for width in range(9)])
    assert found.choice(picks(9), floor=0.5).place == 1


def test_a_longer_model_must_save_more_than_a_little():
    assert selector(path(2, 2, 0.03)).choice(picks(4), floor=0.5).place == 2
    assert selector(path(2, 2, 0.5)).choice(picks(4), floor=0.5).place == 3


def test_formulas_that_read_alone_are_chosen_unless_others_are_much_better():
    first, alone, last = picks(4)
    offered = [first, alone._replace(reads_alone=True), last]
    assert selector(path(2, 2, 0.3)).choice(offered, floor=0.5).place == 2
    assert selector(path(2, 2, 2)).choice(offered, floor=0.5).place == 3


def test_formulas_that_read_alone_outrank_others_as_short_unless_those_are_much_better():
    first, alone, last = picks(4)
    offered = [first, alone._replace(reads_alone=True), last._replace(fitted=alone.fitted)]
    assert [pick.place for pick in selector(path(2, 2, 0.3)).promoted(offered, floor=0.5)] == [
        1,
        3,
        2,
    ]
    assert selector(path(2, 2, 2)).promoted(offered, floor=0.5) == offered


def test_the_bold_path_is_trusted_only_where_it_is_better():
    cautious, bold = models(5), models(5)
    ranked = selector(path(2, 2, 0, 0), path(2, 2, 2, 0)).ranked([Paths(cautious, bold)])
    assert ranked[2].fitted is cautious[2]
    assert ranked[3].fitted is bold[3]


def test_a_model_stays_unless_a_better_one_is_as_narrow_and_as_short():
    sizes = [(0, 0), (9, 1), (3, 3), (4, 4), (8, 2), (4, 3)]
    assert undominated(sizes, chosen=5) == [0, 1, 2, 4, 5]
    assert undominated([*sizes, (4, 4)], chosen=3) == [0, 1, 2, 3, 4, 5]


def test_the_temperature_undoes_overconfidence():
    bids = np.array([np.zeros(2000), path(6, 6, 6)[3]])
    assert temperature_of(bids, Y, np.ones(2000), 1.0) == pytest.approx(3, rel=0.15)


def test_constant_bids_that_differ_by_rounding_give_even_chances():
    labels, bids = np.arange(600) % 6, np.zeros((6, 600))
    bids[1:5], bids[5] = -1e-9, -0.2
    assert temperature_of(bids, labels, np.ones(600), 1.0) > 1

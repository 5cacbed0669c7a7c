"""The compiled selection against the paper's definitions, written out plainly."""

from functools import partial

import numpy as np
import pytest

from handful.papers.sbb.points import balance_points, keep_points, new_points, sample_points
from handful.papers.sbb.selection import rank, rank_points, rank_teams, record_outcomes
from handful.papers.sbb.streams import new_stream
from handful.papers.sbb.teams import auction, crossover


def plain_merits(vectors, order, keep):
    """For each individual: whether it is on the front, and its shared fitness."""
    front = []
    for at, one in enumerate(order):
        mine = vectors[one]
        dominated = any((other >= mine).all() and (other > mine).any() for other in vectors)
        repeated = any((vectors[earlier] == mine).all() for earlier in order[:at])
        front += [] if dominated or repeated else [one]
    sharers = vectors[front if len(front) >= keep else order].sum(axis=0)
    return [(one in front, (vectors[one] / (1 + sharers)).sum()) for one in range(len(order))]


def assert_best_survive(ranking, merits, keep):
    assert sorted(ranking) == list(range(len(merits)))
    worst_kept = min(merits[one] for one in ranking[:keep])
    for on_front, score in (merits[one] for one in ranking[keep:]):
        assert (on_front, score * (1 - 1e-5)) <= worst_kept


def bitsets(G):
    outcomes = np.empty((len(G), -(-G.shape[1] // 64)), np.uint64)
    for row, bits in zip(G, outcomes, strict=True):
        record_outcomes(row.astype(np.int64), np.ones(G.shape[1], np.int32), bits)
    return outcomes


@pytest.mark.parametrize("seed", range(40))
def test_selection_of_teams_and_of_points_is_the_paper_s(seed):
    generator = np.random.default_rng(seed)
    n_teams, n_points = generator.choice([3, 9, 30, 70]), generator.choice([3, 8, 64, 90])
    G = generator.random((n_teams, n_points)) < generator.choice([0.02, 0.5, 0.9, 1])
    if seed % 2:  # with duplicates
        G = G[generator.integers(0, n_teams, n_teams)][:, generator.integers(0, n_points, n_points)]
    distinctions = (G[:, None, :] > G[None, :, :]).reshape(-1, n_points).T
    of_teams, of_points = (
        partial(rank_teams, bitsets(G), n_points),
        partial(rank_points, bitsets(G)),
    )
    for ranking, vectors in ((of_teams, G), (of_points, distinctions)):
        order, keep = generator.permutation(len(vectors)), int(generator.integers(1, len(vectors)))
        assert_best_survive(ranking(order, keep), plain_merits(vectors, order, keep), keep)


@pytest.mark.parametrize("n", [0, 1, 2, 7, 90, 1000])
def test_rank_is_a_stable_sort(n):
    scores, order = np.random.default_rng(n).integers(0, 9, n).astype(float), np.empty(n, np.int64)
    scores[scores == 0] = -np.inf
    rank(scores, order)
    assert order.tolist() == sorted(range(n), key=lambda at: -scores[at])


@pytest.mark.parametrize("size", [3, 4])
def test_the_auction_goes_to_the_highest_bid_and_then_the_earlier_class(size):
    generator = np.random.default_rng(0)
    bids, actions = generator.integers(0, 3, (9, 96)).astype(float), generator.integers(0, 4, 9)
    members, winners = np.array([7, 2, 5, 0][:size], np.int32), np.zeros(96, np.int64)
    auction(members, bids, actions, np.empty(96), winners)
    expected = [min((-bids[it, k], actions[it]) for it in members)[1] for k in range(96)]
    assert winners.tolist() == expected


@pytest.mark.parametrize("seed", range(30))
def test_crossover_shares_what_parents_share_and_deals_out_the_rest(seed):
    generator = np.random.default_rng(seed)
    mother, father = (
        generator.permutation(9)[: generator.integers(2, 7)].astype(np.int32) for _ in "ab"
    )
    children, sizes = np.zeros((2, 6), np.int32), np.zeros(2, np.int64)
    crossover(mother, father, children, sizes, marked := np.zeros(9, bool), new_stream(seed))
    assert not marked.any()
    one, other = (set(child[:size]) for child, size in zip(children, sizes, strict=True))
    assert (one & other, one | other) == (set(mother) & set(father), set(mother) | set(father))
    assert [len(one), len(other)] == sizes.tolist()
    assert min(sizes) >= 2


def test_points_are_distinct_and_drawn_by_class_then_by_weight():
    labels = np.repeat([0, 1, 2], [900, 97, 3]).astype(np.int32)
    weights = np.where(np.arange(1000) < 450, 3.0, 1.0)
    weights /= np.bincount(labels, weights)[labels]
    points, stream, drawn = new_points(30, labels, weights), new_stream(0), []
    for _ in range(300):
        sample_points(points, 0, stream)
        assert len(set(points.rows)) == 30
        drawn += points.rows.tolist()
        keep_points(points, np.arange(30), 0, np.empty((30, 2), np.int64))
    shares = np.histogram(drawn, [0, 450, 900, 997, 1000])[0] / len(drawn)
    np.testing.assert_allclose(shares, [0.45 * 0.75, 0.45 * 0.25, 0.45, 0.1], atol=0.02)


def test_each_class_keeps_its_share_of_the_points():
    labels = np.repeat([0, 1], 4).astype(np.int32)
    points = new_points(8, labels, np.ones(8))
    points.labels[:] = labels
    assert balance_points(points, np.arange(8), 4).tolist() == [0, 1, 4, 5, 2, 3, 6, 7]

from itertools import islice
from random import Random

import numpy as np
import pytest
from search.parts import normal, random_sums, team_moves, two_bids

from handful.search.fitter import Fitter
from handful.search.terms import SMOOTH, Has, Plain, Product, Step
from handful.search.vocabulary import Vocabulary
from handful.tasks.projection.loss import PictureLoss
from handful.tasks.projection.search import PictureMoves

X = normal(600, 12)
NOISE = 0.3 * normal(600, seed=1)


def start(y, *terms, X=X):
    moves = team_moves(X, y)
    parent = moves.fitter.fit(two_bids(moves.fitter, *terms), effort=5)
    moves.proposer.refresh(parent)
    return moves, parent


def best_child(move, parent, tries=12):
    return min(
        (child for _ in range(tries) for child in move(parent)), key=lambda child: child.cost
    )


def terms_of(moves, fitted):
    return [moves.basis.terms[slot] for slot in fitted.sums.slots[1:]]


def test_adding_a_column_takes_the_one_that_is_missing():
    moves, parent = start(X[:, 0] + X[:, 7] > NOISE, 0)
    assert best_child(moves.add_column, parent).features == {0, 7}


def test_dropping_a_column_gives_up_the_idle_one():
    moves, parent = start(X[:, 0] + X[:, 7] > NOISE, 0, 3, 7)
    assert best_child(moves.drop_column, parent).features == {0, 7}
    assert moves.narrowed(parent, 2).features == {0, 7}


def test_swapping_puts_a_useful_column_in_place_of_an_idle_one():
    moves, parent = start(X[:, 0] + X[:, 7] > NOISE, 0, 3)
    assert best_child(moves.swap_column, parent).features == {0, 7}


def test_adding_a_term_finds_a_product_of_columns_already_read():
    moves, parent = start(X[:, 0] * X[:, 7] > NOISE, 0, 7)
    child = best_child(moves.add_term, parent)
    assert any(
        isinstance(term, Product) and set(term.columns) == {0, 7} for term in terms_of(moves, child)
    )
    assert child.features == parent.features


def test_dropping_a_term_gives_up_the_idle_one():
    moves, parent = start(X[:, 0] > NOISE, 0, Step(0, 2.0))
    assert terms_of(moves, best_child(moves.drop_term, parent)) == [Plain(0)]


def test_reshaping_finds_that_presence_matters_and_not_level():
    counts = np.exp(2 * X) * (normal(600, 12, seed=2) > -0.3)
    moves, parent = start(counts[:, 0] > 0, 0, X=counts)
    assert terms_of(moves, best_child(moves.reshape_term, parent)) == [Has(0)]


def test_a_class_of_two_parts_is_split_and_an_idle_bid_is_dropped():
    moves, parent = start(np.abs(X[:, 0]) > 1 + NOISE / 3, 0)
    split = best_child(lambda fitted: islice(moves.split_bid(fitted), 1), parent)
    assert split.sums.outputs.tolist() == [0, 1, 1]
    assert split.loss < parent.loss / 2
    moves, parent = start(X[:, 0] > NOISE, 0)
    spare = moves.fitter.fit(parent.sums.subset(np.array([0, 1, 1])))
    dropped = best_child(moves.drop_bid, spare)
    assert dropped.sums.outputs.tolist() == [0, 1]
    assert dropped.cost == pytest.approx(parent.cost, rel=0.01)


def test_no_move_changes_its_parent_or_passes_the_limit_on_bids():
    moves, rule = start(X[:, 0] * X[:, 1] * X[:, 2] + X[:, 0] ** 2 > 0.5, 0, 1, 2)
    split = moves.fitter.fit(random_sums(moves.fitter, terms_of(moves, rule), [0, 0, 1, 1]), 5)
    before = [field.copy() for field in (*rule.sums, *split.sums)]
    for move in dict.fromkeys(moves.repertoire()):
        children = [child for parent in [rule, split] * 10 for child in move(parent)]
        assert children, move
        assert all(
            set(child.sums.outputs) == {0, 1} and len(child.sums.outputs) <= 6 for child in children
        )
    assert all(map(np.array_equal, before, (*rule.sums, *split.sums)))


def test_moves_between_axes_part_the_classes_that_shared_one():
    y = 2 * (X[:, 0] > 0) + (X[:, 1] > 0)
    teams = team_moves(X, y).fitter
    fitter = Fitter(teams.basis, PictureLoss(2, 4), teams.penalties)
    moves = PictureMoves(fitter, Vocabulary(fitter.basis, Random(0), SMOOTH))
    sums = random_sums(fitter, [Plain(0), Plain(1), Plain(2)], [0, 1])
    parent = fitter.fit(sums.without(np.array([[0, 0, 0, 1], [0, 1, 1, 0]], bool)), effort=5)
    for move in (moves.rearrange, moves.move_term):
        assert best_child(move, parent).loss < 0.7 * parent.loss

"""The search runs with a loss and a kind of term that it has never heard of."""

from random import Random

import numpy as np
from search.parts import fitter_for, normal

from handful.engine.run import Control, run
from handful.formula.operators import Op
from handful.search.loss import Loss
from handful.search.moves import Moves
from handful.search.search import Search
from handful.search.settings import GuidedSettings
from handful.search.shortening import to_formulas
from handful.search.terms import Plain, Term
from handful.search.vocabulary import Vocabulary


class Poisson(Loss):
    def __init__(self, counts):
        self.counts = counts

    def evaluate(self, points, roles, outputs, gradients, hessians):
        counts, rates = self.counts[points.rows], np.exp(np.minimum(outputs[0], 20.0))
        gradients[0], hessians[0] = points.weights * (rates - counts), points.weights * rates
        deviance = counts * (np.log(np.maximum(counts, 1)) - outputs[0]) + rates - counts
        return float(points.weights @ deviance)


class Cosine(Term):
    surcharge = 1.0

    def express(self, algebra):
        return algebra.call(Op.COS, algebra.column(self.column))


def test_a_new_loss_and_a_new_term_find_their_formula():
    X = normal(1000, 20)
    X[:, 3] = 2 * X[:, 3] + 1
    truth = 1 + np.cos(X[:, 3]) + 0.5 * X[:, 11]
    counts = np.random.default_rng(1).poisson(np.exp(truth))
    fitter = fitter_for(X, np.arange(1000) % 2, Poisson(counts))
    moves = Moves(fitter, Vocabulary(fitter.basis, Random(0), (Plain, Cosine)))
    search = Search(moves, GuidedSettings().budget(max_columns=4))
    run(search, None, Control())
    sums = search.elites[2].sums
    assert {fitter.basis.terms[slot] for slot in sums.slots[1:]} == {Cosine(3), Plain(11)}
    found = fitter.basis.problem.evaluate(to_formulas(fitter, sums))[0]
    assert np.abs(found - truth).mean() < 0.05

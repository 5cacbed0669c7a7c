"""The search runs with a loss and a kind of term that it has never heard of."""

from dataclasses import dataclass
from random import Random

import numpy as np
from scipy.special import xlogy
from search.parts import budget, fitter_for, normal, team_moves, two_bids

from handful import FormulaRegressor, GuidedFormulaSettings
from handful.engine.run import Control, run
from handful.formula.operators import Op
from handful.search.fitter import WIDTH
from handful.search.loss import Loss, PointwiseLoss
from handful.search.moves import Moves
from handful.search.search import Search
from handful.search.shortening import to_formulas
from handful.search.single import fit_formula
from handful.search.terms import Plain, Term, TermSet
from handful.search.vocabulary import Vocabulary
from handful.tasks.regression.model import Regression


class Poisson(Loss):
    def __init__(self, counts):
        self.counts = counts

    def evaluate(self, sample, outputs, scores, gradients, hessians):
        counts, rates = self.counts[sample.rows], np.exp(np.minimum(scores[0], 20.0))
        gradients[0], hessians[0] = sample.weights * (rates - counts), sample.weights * rates
        deviance = counts * (np.log(np.maximum(counts, 1)) - scores[0]) + rates - counts
        return float(sample.weights @ deviance)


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
    moves = Moves(fitter, Vocabulary(fitter.basis, Random(0), TermSet((Plain, Cosine))))
    search = Search(moves, budget(4))
    run(search, None, Control())
    sums = search.elites[WIDTH][2].sums
    assert {fitter.basis.terms[slot] for slot in sums.slots[1:]} == {Cosine(3), Plain(11)}
    found = fitter.basis.problem.evaluate(to_formulas(fitter, sums))[0]
    assert np.abs(found - truth).mean() < 0.05


@dataclass(frozen=True)
class Triple(Term):
    others: tuple[int, int]

    @property
    def columns(self):
        return (self.column, *self.others)

    def express(self, algebra):
        x, y, z = map(algebra.column, self.columns)
        return algebra.call(Op.MUL, algebra.call(Op.MUL, x, y), z)


def test_a_term_of_three_columns_counts_and_pays_for_all_three():
    X = normal(600, 6)
    moves = team_moves(X, X[:, 0] * X[:, 2] * X[:, 4] > 0)
    fitter, triple = moves.fitter, Triple(0, (2, 4))
    fitted = fitter.fit(two_bids(fitter, triple))
    assert fitted.features == {0, 2, 4}
    assert moves.narrowed(fitted, 2).width == 0
    parent = fitter.fit(two_bids(fitter, 1))
    prices = moves.proposer._joining_prices(parent, np.array([fitter.basis.slot(triple)]))
    assert prices.tolist() == [3 * fitter.penalties.column]


class PointwisePoisson(PointwiseLoss):
    def pointwise(self, outcomes, scores):
        rates = np.exp(np.minimum(scores, 20.0))
        losses = xlogy(outcomes, outcomes) - outcomes * scores + rates - outcomes
        return losses, rates - outcomes, rates


def test_a_fit_of_one_formula_needs_only_a_loss_and_a_way_to_freeze():
    X = normal(800, 10)
    truth = 1 + 0.4 * X[:, 3] - 0.5 * X[:, 7]
    counts = np.random.default_rng(1).poisson(np.exp(truth))

    class Counts(FormulaRegressor):
        def _search(self, job):
            return fit_formula(job, GuidedFormulaSettings(), PointwisePoisson(job.problem), freeze)

    def freeze(found):
        return Regression(schema=found.schema, formula=found.formula, score=0.0)

    model = Counts(2, terms="linear", max_generations=1, random_state=0).fit(X, counts).model_
    assert np.abs(model.predict(X) - truth).mean() < 0.05

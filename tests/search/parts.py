"""Small searches, taken apart for the tests."""

from random import Random

import numpy as np

from handful import GuidedTeamSettings, TeamClassifier
from handful.schema.table import Table
from handful.search.candidate import Sums
from handful.search.fitter import new_fitter
from handful.search.loss import SoftmaxLoss
from handful.search.settings import Budget
from handful.search.terms import ANY, Cap, Floor, Has, Log, Plain, Product, Ratio, Step
from handful.search.vocabulary import Vocabulary
from handful.tasks.classification.moves import TeamMoves

TERMS = [
    Plain(0),
    Has(4),
    Log(1, 3.0),
    Step(2, 0.1),
    Floor(2, -0.5),
    Cap(3, 0.5),
    Product(0, 1, (0.5, -0.5)),
    Product(2, 2, (1.0, 1.0)),
    Ratio(0, 5),
]


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def noisy_classes(n_classes):
    """400 rows whose classes follow the first columns. Column 4 is sparse, and 5 positive."""
    generator = np.random.default_rng(0)
    X = generator.normal(size=(400, 6))
    X[:, 4] *= generator.random(400) < 0.3
    X[:, 5] = np.exp(X[:, 5] / 3)
    signal = X[:, :n_classes] * [0.8, 0.3, 0.5][:n_classes]
    return X, (signal + generator.gumbel(size=(400, n_classes))).argmax(axis=1)


def fitter_for(X, y, loss=None, class_weight=None, **settings):
    problem = TeamClassifier(class_weight=class_weight)._problem(Table(X), y, None, None)
    loss = loss or SoftmaxLoss(problem.n_classes)
    return new_fitter(problem, np.arange(len(y)), loss, GuidedTeamSettings(**settings), 0)


def budget(max_columns):
    return Budget(max_columns, turns=3, brood=60, patience=5, evolution=1e10, work=1e10)


def team_moves(X, y, **options):
    fitter = fitter_for(X, y, **options)
    return TeamMoves(fitter, Vocabulary(fitter.basis, Random(0), ANY), extra_bids=4)


def random_sums(fitter, terms, outputs):
    slots = np.array([0, *map(fitter.basis.slot, terms)])
    weights = 0.5 * normal(len(outputs), len(slots))
    return Sums(slots, weights, np.ones(weights.shape, bool), np.array(outputs))


def two_bids(fitter, *terms):
    """A constant bid, and one with these terms. A number stands for its plain column."""
    sums = Sums.constants(2)
    for term in terms:
        slot = fitter.basis.slot(Plain(term) if isinstance(term, int) else term)
        sums = sums.with_term(slot, np.array([False, True]))
    return sums

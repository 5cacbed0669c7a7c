"""Models with real summaries and risks, frozen from given formulas with no search."""

import numpy as np

from handful import TeamClassifier
from handful.formula.parsing import parse
from handful.papers.sbb.search import Member
from handful.schema.table import Table
from handful.tasks.classification.freezing import freeze_front


def frozen(X, y, *bids, temperature=1.0, sample_weight=None, **parameters):
    """`bids` has a formula for each class, or None where it makes no bid."""
    estimator = TeamClassifier(**parameters)
    problem = estimator._problem(Table.of(X), np.asarray(y), sample_weight, None)
    for column in range(problem.n_columns):
        problem.leaf(column)
    team = [Member(action, parse(text)) for action, text in enumerate(bids) if text]
    return freeze_front(problem, [team], [temperature])[0]

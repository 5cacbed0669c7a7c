"""Which columns may stand as a class's markers."""

from functools import partial

import numpy as np
from scipy import sparse

from handful.arrays import Floats, Ints
from handful.engine.problem import ClassProblem
from handful.search.folds import Style
from handful.search.terms import Has, Log, Plain, TermSet
from handful.search.vocabulary import Vocabulary

MARKERS = Style(partial(Vocabulary, term_set=TermSet((Plain, Has, Log))))

_SPECIFIC = 0.5  # as a share of how specific the class's best marker is


def marker_directions(problem: ClassProblem, rows: Ints) -> Floats:
    """For `Constraints`. Of two classes, only the positive one has a formula, and so a row."""
    specificities = _specificities(problem, rows)
    is_required = np.isin(problem.encoding.features, [*problem.required])
    specificities[:, is_required] = 0
    is_marker = specificities > _SPECIFIC * specificities.max(axis=1, keepdims=True, initial=0)
    directions = np.where(is_marker, np.float32(1), np.nan)
    directions[:, is_required] = 0
    return directions if problem.positive is None else directions[[problem.positive]]


def _specificities(problem: ClassProblem, rows: Ints) -> Floats:
    """(classes, columns) how far each class's mean is above the others', for the column's size.

    Size is measured from the column's floor, and not from its mean. So of two genes that tell a
    class equally well, the one that is off in the other classes is by far the more specific.
    """
    store, labels, weights = problem.store, problem.labels[rows], problem.sample_weights[rows]
    shares = np.zeros((problem.n_rows, problem.n_classes))
    shares[rows, labels] = weights / np.bincount(labels, weights)[labels]
    cells = sparse.csr_array(
        (store.values, store.rows, store.starts), (problem.n_columns, problem.n_rows)
    )
    means, squares = cells @ shares, cells.power(2) @ shares
    whole = store.whole[:, rows]
    whole -= whole.min(axis=1, keepdims=True)
    means[store.places >= 0], squares[store.places >= 0] = (
        whole @ shares[rows],
        whole**2 @ shares[rows],
    )
    gaps = means - means.mean(axis=1, keepdims=True)
    return (gaps / (np.sqrt(squares.mean(axis=1, keepdims=True)) + 1e-300)).T

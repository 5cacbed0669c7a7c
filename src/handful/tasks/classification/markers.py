"""Which columns may be a class's markers: those that are on in it, and mostly off in the rest."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from handful.arrays import Flags, Floats, Ints
from handful.engine.problem import ClassProblem
from handful.search.folds import Style
from handful.search.terms import Has, Log, Plain, TermSet
from handful.search.vocabulary import Vocabulary

MARKERS = Style(partial(Vocabulary, term_set=TermSet((Plain, Has, Log))))

_FOLD = 1.5  # the least fold change, in a table of counts
_ERRORS = 2  # standard errors, taken off a class's share of rows in which a column is on


def marker_directions(problem: ClassProblem, rows: Ints) -> Floats:
    """As `Constraints` takes them. Of two classes, only the positive has a formula, and a row.

    A class's markers are the columns that are over half as specific to it as the most specific is.
    """
    is_required = np.isin(problem.encoding.features, [*problem.required])
    specificities = _specificities(problem, rows).T * ~is_required
    is_marker = specificities > specificities.max(axis=1, keepdims=True) / 2
    directions = np.where(is_marker, np.float32(1), np.nan)
    directions[:, is_required] = 0
    return directions if problem.positive is None else directions[[problem.positive]]


def _specificities(problem: ClassProblem, rows: Ints) -> Floats:
    """(columns, classes) how much more often each column is on in the class than in the others.

    Being off in the others counts for most: a housekeeping gene may tell a class, but is on in all.
    """
    is_raised, on = _raised_and_on(problem, rows)
    sizes = np.bincount(problem.labels[rows], minlength=problem.n_classes).clip(1)
    errors = np.sqrt(np.abs(on - on**2) / sizes)
    gaps = (on - _ERRORS * errors - _of_others(on)).clip(0) * is_raised
    return gaps**2 / (on * np.sqrt(on.mean(axis=1, keepdims=True)) + 1e-12)


def _raised_and_on(problem: ClassProblem, rows: Ints) -> tuple[Flags, Floats]:
    """(columns, classes) whether the mean is above the others', and the share of rows that are on.

    A cell is on if it is nearer the highest of the classes' means than the lowest. In a table of
    mostly zeros, such as counts, the lowest is 0, and so a fold change has a meaning.
    """
    store, labels, weights = problem.store, problem.labels[rows], problem.sample_weights[rows]
    shares = np.zeros((len(rows), problem.n_classes))
    shares[np.arange(len(rows)), labels] = weights / np.bincount(labels, weights)[labels]
    is_whole, whole = store.places >= 0, store.whole[:, rows]
    shape = problem.n_columns, problem.n_rows
    entries = sparse.csr_array((store.values, store.rows, store.starts), shape)[:, rows]

    def by_class(whole: Any, entries: Any) -> Floats:
        means = entries @ shares
        means[is_whole] = whole @ shares
        return means

    means = by_class(whole, entries)
    is_raised, levels = means > _of_others(means), (means.min(axis=1) + means.max(axis=1)) / 2
    if np.count_nonzero(whole) + entries.nnz < problem.n_columns * len(rows) / 2:
        is_raised &= means > _FOLD * _of_others(means)
        # Or else every gene would be on in the class that was sequenced deepest.
        depths = 1 + abs(entries).sum(axis=0)  # without the whole columns, as one may be an age
        whole /= depths
        entries.data /= depths[entries.indices]
        levels = by_class(whole, entries).max(axis=1) / 2
    entries.data = 1.0 * (entries.data > np.repeat(levels, np.diff(entries.indptr)))
    return is_raised, by_class(whole > levels[is_whole, None], entries)


def _of_others(means: Floats) -> Floats:
    """(columns, classes) the mean over the other classes."""
    return (means.sum(axis=1, keepdims=True) - means) / (means.shape[1] - 1)

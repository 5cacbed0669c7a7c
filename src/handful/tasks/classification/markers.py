"""Which columns may be a class's markers: those that are on in it, and mostly off in the rest."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from handful.arrays import Flags, Floats, Ints
from handful.engine.problem import ClassProblem
from handful.search.folds import Style
from handful.search.terms import Has, Log, Plain, TermSet
from handful.search.vocabulary import Vocabulary
from handful.wording import listed

MARKERS = Style(partial(Vocabulary, term_set=TermSet((Plain, Has, Log))))

# How specific a marker must be, as a share of its class's best. In counts, lesser ones tell depth.
_IN_COUNTS, _OTHERWISE = 0.5, 0.2
_OWN = 10  # a column that is on so many times as often in the class is specific enough in any case
_FOLD = 1.5  # the least fold change, in a table of counts
_ERRORS = 2  # standard errors, taken off a class's share of rows in which a column is on


def marker_directions(problem: ClassProblem, rows: Ints) -> Floats:
    """As `Constraints` takes them. Of two classes, only the positive has a formula, and a row."""
    is_required = np.isin(problem.encoding.features, [*problem.required])
    marked = slice(None) if problem.positive is None else [problem.positive]
    is_marker = _is_marker(problem, rows, ~is_required).T[marked]
    lacking = problem.classes[marked][~is_marker.any(axis=1)]
    if lacking.size and len(rows) == problem.n_rows:  # inner folds need not repeat it
        remedy = (
            "Merge like classes"
            if problem.positive is None
            else "Make the other class the positive one"
        )
        warnings.warn(
            f"No column is clearly raised in {listed(lacking)}. {remedy}, or "
            "choose other terms than markers.",
            stacklevel=2,
        )
    directions = np.where(is_marker, np.float32(1), np.nan)
    directions[:, is_required] = 0
    return directions


def _is_marker(problem: ClassProblem, rows: Ints, is_free: Flags) -> Flags:
    """(columns, classes) whether it is nearly the class's own, or among the most specific to it.

    Being off in the others counts for most: a housekeeping gene may tell a class, but is on in all.
    """
    store = problem.store
    n_cells = np.count_nonzero(store.whole) + len(store.values)
    is_counts = bool(n_cells < problem.n_rows * problem.n_columns / 2)  # or the like: mostly zeros
    is_raised, on = _raised_and_on(problem, rows, is_counts)
    sizes = np.bincount(problem.labels[rows], minlength=problem.n_classes).clip(1)
    surely_on = (on - _ERRORS * np.sqrt(np.abs(on - on**2) / sizes)) * is_raised * is_free[:, None]
    gaps = (surely_on - _of_others(on)).clip(0)
    specificities = gaps**2 / (on * np.sqrt(on.mean(axis=1, keepdims=True)) + 1e-12)
    enough = (_IN_COUNTS if is_counts else _OTHERWISE) * specificities.max(axis=0)
    return (specificities > enough) | (surely_on > _OWN * _of_others(on))


def _raised_and_on(problem: ClassProblem, rows: Ints, is_counts: bool) -> tuple[Flags, Floats]:
    """(columns, classes) whether the mean is above the others', and the share of rows that are on.

    A cell is on if it is nearer the highest of the classes' means than the lowest. Counts are off
    at 0, so that is taken as their lowest, and a fold change has a meaning.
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
    if is_counts:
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

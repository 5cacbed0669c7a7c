"""Rows that are a series in time, where a row's neighbours give its outcome away."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from handful.io.dataset import Dataset
from handful.io.identifiers import is_clock
from handful.io.leaks import evidence
from handful.io.leaks.evidence import Array, is_date, rank_z, ranks, spread_out, z_needed
from handful.io.options import require_handled
from handful.io.raw import Raw

# One for each fold, so that few held-out rows have a neighbour in training.
_BLOCKS = [f"block {number}" for number in range(1, 6)]
_LEAST_TIMES = 20
_COLUMNS_SAMPLED = 50
_Z_OF_STEPS = 2.0
_DEPENDS = 0.3  # the correlation of one time with the next
_WANDERS = 0.8  # the same, where nothing but the cells says that the rows are in order of time


def with_blocks(raw: Raw, data: Dataset, inputs: list[int]) -> Dataset:
    """Grouped in blocks of time, if each outcome is like those just before it.

    Survival is left alone, as late entry shortens follow-up whatever the outcome.
    """
    if data.y is None or data.outcome == "survival" or sparse.issparse(raw.matrix):
        return data
    require_handled(data.outcome, "classes", "number")
    _, y, counts = np.unique(data.y, return_inverse=True, return_counts=True)
    series = y == counts.argmax() if data.outcome == "classes" else y
    sample = [at for at in spread_out(np.array(inputs), _COLUMNS_SAMPLED) if at not in raw.lookups]
    for at, name in enumerate(() if raw.is_measured else raw.names or ()):
        has_times = at not in raw.lookups and name != data.target and is_clock(name)
        if not has_times and not is_date(raw, at):
            continue
        times = evidence.clock_readings(raw, at)
        if _autocorrelation(series, times) < _DEPENDS or _is_sorted(y, times, data):
            continue
        # A curve over a number of days may be the very law that is sought.
        others = (raw.stored(other) for other in sample if other != at)
        if is_date(raw, at) or any(_autocorrelation(x, times) >= _DEPENDS for x in others):
            return _blocked(data, times, repr(name))
    rows = np.arange(len(y))
    if data.outcome == "number" and _wanders(y) and not _is_sorted(y, rows, data):
        n_wandering = sum(_wanders(raw.stored(at)) for at in sample)
        if n_wandering > max(1, len(sample) / 2):
            return _blocked(data, rows, "the file")
    return data


def only_drifts(outcomes: Array, predicted: Array, groups: Array) -> bool:
    """Granger and Newbold's spurious regression, in blocks of time.

    Two series that happen to drift the same way score well even on a held-out block. But then the
    errors wander too, and the steps of one series say nothing of the other's.
    """
    if not set(groups) <= set(_BLOCKS):
        return False
    is_inside = groups[1:] == groups[:-1]
    z = rank_z(np.diff(outcomes)[is_inside], np.diff(predicted)[is_inside])
    errors = outcomes - predicted
    for block in set(groups):
        errors[groups == block] -= errors[groups == block].mean()
    return z < _Z_OF_STEPS and _autocorrelation(errors, np.arange(len(errors))) > 1 / 2


def _wanders(x: Array) -> bool:
    """In small steps from row to row. A setting of an experiment stays put for many rows."""
    moves = 2 * np.count_nonzero(x[1:] != x[:-1]) > len(x)
    return bool(moves) and _autocorrelation(x, np.arange(len(x))) >= _WANDERS


def _autocorrelation(values: Array, times: Array) -> float:
    """Of ranks at one time with those at the next, about any steady trend; 0 if it may be luck."""
    _, steps, counts = np.unique(times, return_inverse=True, return_counts=True)
    if len(counts) < _LEAST_TIMES or not np.ptp(values := ranks(values)):
        return 0.0
    errors = values - np.polyval(np.polyfit(steps, values, 1), steps)
    means = np.bincount(steps, errors) / counts
    shared = means[1:] @ means[:-1]
    if errors.var() < 1e-9 or shared * np.sqrt(len(means)) <= z_needed(1) * (means @ means):
        return 0.0
    return float(shared / len(means) / errors.var())


def _is_sorted(y: Array, times: Array, data: Dataset) -> bool:
    """Whether the rows are merely in the order of their outcomes, perhaps in a few batches."""
    steps = np.diff(y[np.argsort(times, kind="stable")])
    if data.outcome == "classes":
        return bool(np.count_nonzero(steps) <= y.max())
    return bool(min(np.sum(steps > 0), np.sum(steps < 0)) <= 0.05 * np.count_nonzero(steps))


def _blocked(data: Dataset, times: Array, by: str) -> Dataset:
    blocks = (ranks(times) * len(_BLOCKS) // len(times)).astype(int)
    return replace(data, groups=np.array(_BLOCKS, dtype=object)[blocks], blocked_by=by)

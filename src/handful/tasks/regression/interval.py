"""A frozen formula's 90% interval, from the errors on rows that the inner folds held out."""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaincc, stdtrit
from scipy.stats import rankdata

from handful.arrays import Flags, Floats, Ints
from handful.engine.problem import Problem
from handful.formula.nodes import Builder, Column, Columns, Formula, evaluate, only_compared
from handful.formula.operators import LIMIT, Op
from handful.formula.printing import to_text
from handful.rounding import between, rounded, significant
from handful.schema.schema import Schema
from handful.search.basis import Sample
from handful.tasks.regression.model import Interval, Subgroup

TAIL = 0.05  # of the rows, on each side of an interval
_ENOUGH = round(1 / TAIL) - 1  # rows, for the most extreme of them to mark such a tail
_FEWEST, _MOST_SUBGROUPS = 4, 3  # rows in a subgroup; and subgroups that a reader can take in
_NOISIER = 2  # times the others' error, at which their interval holds 60% of a subgroup
_LUCK = 0.01  # the chance that even noise shows a subgroup


def errors_of(truth: Floats, predicted: Floats, relative: bool) -> Floats:
    return truth / np.maximum(predicted, 1 / LIMIT) if relative else truth - predicted


def noisy_subgroups(formula: Formula, cells: Columns, errors: Floats) -> list[Formula]:
    """Conditions on the formula's columns that mark larger errors, the plainest case last."""
    compared = only_compared([formula])  # a threshold would tie these to one scale
    leaves = [leaf for leaf in formula.leaves if leaf.name not in compared]
    sizes, rest = np.abs(errors - np.median(errors)), np.arange(len(errors))
    found: list[Formula] = []
    while leaves and len(rest) >= _ENOUGH + _FEWEST and len(found) < _MOST_SUBGROUPS:
        condition = _noisiest({leaf: cells[leaf][rest] for leaf in leaves}, sizes[rest])
        if condition is None:
            break
        meets = evaluate([condition], cells, len(errors))[0, rest] > 0
        inside, outside = (np.quantile(sizes[rest[side]], 0.75) for side in (meets, ~meets))
        if inside <= _NOISIER * outside:
            break
        found, rest = [condition, *found], rest[~meets]
    return found


def _noisiest(cells: Columns, sizes: Floats) -> Formula | None:
    """The end of a column whose errors rank highest, if that is more than luck.

    By Savage's scores, which are exponential under any even noise, so that their sum is gamma.
    """
    scores = -np.log1p(-rankdata(sizes) / (len(sizes) + 1))
    best, best_p, n_tests = None, 1.0, 0
    for leaf, values in cells.items():
        ascending = np.argsort(values)
        for order in ascending[::-1], ascending:
            counts = 1 + np.flatnonzero(np.diff(values[order]))
            counts = counts[(counts >= _FEWEST) & (counts <= len(sizes) - _ENOUGH)]
            p = gammaincc(counts, np.cumsum(scores[order])[counts - 1])
            n_tests += len(counts)
            if p.min(initial=1) < best_p:
                count, best_p = counts[p.argmin()], p.min()
                best = leaf, values[order[count - 1]], values[order[count]]
    return _condition(*best) if best and best_p * n_tests < _LUCK else None


def _condition(leaf: Column, inside: float, outside: float) -> Formula:
    builder = Builder()
    if leaf.is_flag and inside:
        return builder.formula(builder.add(leaf))
    sides = [builder.add(leaf), builder.constant(between(*sorted([inside, outside])))]
    return builder.formula(builder.call(Op.ABOVE, *(sides if inside > outside else sides[::-1])))


def interval_of(
    formula: Formula,
    conditions: Sequence[Formula],
    problem: Problem,
    schema: Schema,
    sample: Sample,
    held_out: Floats,
    relative: bool,
) -> Interval:
    """`held_out` has the sample's errors under the folds' formulas, which are not rounded."""
    cells = problem.cells([formula], sample.rows)
    predicted, *meets = evaluate([formula, *conditions], cells, len(sample.rows))
    own = errors_of(problem.outcomes[sample.rows], predicted, relative)
    lacks = _missing_cells(problem, schema, {leaf.name for leaf in cells}, sample.rows)
    rest, subgroups = np.ones(len(own), bool), list[Subgroup]()
    for condition, flags in zip(conditions[::-1], meets[::-1], strict=True):
        rows, rest = rest & (flags > 0), rest & (flags == 0)
        # The folds took a subgroup's far rows for outliers, and this formula does not.
        shift = np.median(own[rows] - held_out[rows])
        ends = _ends(held_out[rows] + shift, own[rows], sample.weights[rows], relative)
        subgroups.insert(0, Subgroup(to_text(condition), *ends))
    complete = rest & ~np.any([*lacks.values(), np.zeros_like(rest)], axis=0)
    rows = complete if complete.sum() >= _ENOUGH else rest
    plain = Interval(*_ends(held_out[rows], own[rows], sample.weights[rows], relative), relative)

    gaps = []
    for feature in schema.inputs:
        read = (leaf for leaf in cells if leaf.name == feature.name and not leaf.missing)
        fills = dict.fromkeys(read, np.full(len(own), feature.fill))
        if not fills or feature.kind == "word":
            continue
        (filled,) = evaluate([formula], cells | fills, len(own))
        moves = errors_of(predicted, filled, relative)
        moves = np.where(lacks.get(feature.name, False), held_out, moves)
        if relative:
            moves = np.log(moves, out=np.zeros_like(moves), where=moves > 0)
        reach = significant(np.quantile(np.abs(moves), 1 - 2 * TAIL), 2)
        if reach > plain.half / 10:
            gaps.append((feature.name, reach))
    return Interval(plain.low, plain.high, relative, tuple(subgroups), tuple(gaps))


def _missing_cells(
    problem: Problem, schema: Schema, names: set[str], rows: Ints
) -> dict[str, Flags]:
    """For each of these inputs that the training rows lack at times, which of these rows do."""
    read = [
        feature for feature in schema.inputs if feature.name in names and feature.kind != "word"
    ]
    lacking = [feature for feature in read if feature.summary and feature.summary.missing]
    cells = schema.cells(problem.table, lacking)
    return {name: column.missing[rows] for name, column in cells.items()}


def _ends(held_out: Floats, own: Floats, weights: Floats, relative: bool) -> tuple[float, float]:
    """Never narrower than the frozen formula's `own` errors, on rows that it has seen."""
    ends = np.r_[_tails(held_out, weights), _tails(own, weights)]
    if 1 < (n_rows := len(own)) < _ENOUGH:  # Student's interval reaches past the extremes
        reach = stdtrit(n_rows - 1, 1 - TAIL) * held_out.std(ddof=1) * np.sqrt(1 + 1 / n_rows)
        ends = np.r_[ends, held_out.mean() - reach, held_out.mean() + reach]
    ends = ends.clip(0 if relative else -LIMIT, LIMIT)
    return rounded(ends.min(), np.ptp(ends) / 200), rounded(ends.max(), np.ptp(ends) / 200)


def _tails(errors: Floats, weights: Floats) -> Floats:
    """The quantiles, each a row further out, as a new row would be."""
    order = np.argsort(errors)
    shares = weights[order] / weights.sum(dtype=float)
    below = (np.cumsum(shares) + (1 / len(shares) - shares) / 2) * len(shares) / (len(shares) + 1)
    return np.interp([TAIL, 1 - TAIL], below, errors[order])

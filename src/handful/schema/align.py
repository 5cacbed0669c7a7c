"""Aligning: mapping a new cohort's columns to their training scale, within the formulas.

`find_maps` matches each column's mean and spread to those that training would have had at the
cohort's mix of classes. `substituted` then writes the maps into a formula.
"""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np

from handful.arrays import Floats
from handful.errors import HandfulError
from handful.formula.algebra import tidied
from handful.formula.nodes import Builder, Call, Column, Columns, Constant, Formula, Node, evaluate
from handful.formula.operators import Op
from handful.formula.simplify import Simplifier
from handful.rounding import with_digits
from handful.schema.summary import FEWEST_ROWS, HIGHEST_LOG, PERCENTILES, Summary, skew

FEWEST_COHORT_ROWS = 8  # the mean of fewer is off by over a third of a standard deviation
_LONG_TAIL = 0.5  # a skew at which the upper half is three times as wide as the lower
_CLEARLY = 0.15  # less skew to explain than a straight line leaves, on average
_RANGE_IN_SPREADS = 3.3  # of a normal column, from the 5th to the 95th percentile
_RIDGE = 0.01  # settles the training mix where the columns cannot tell classes apart
_ROUNDING = 0.01  # of a formula's standard deviation on the cohort
_NEED_A_SIGN = {Op.LOG, Op.LOG1P, Op.DIV, Op.SQRT}


@dataclass(frozen=True)
class Scale:
    """Numbers as they are or, given a unit, as log1p(x/unit)."""

    unit: float | None = None

    def of(self, values: Any) -> Any:
        return np.log1p(np.maximum(values, 0) / self.unit) if self.unit else values

    def back(self, values: Any) -> Any:
        return self.unit * np.expm1(np.minimum(values, 300)) if self.unit else values

    def moments(self, centres: Floats, spreads: Floats) -> tuple[Floats, Floats]:
        """Means and standard deviations on this scale, taking amounts to be log-normal."""
        if not self.unit:
            return centres, spreads
        variances = np.log1p((spreads / (centres + self.unit)) ** 2)
        return self.of(centres) - variances / 2, np.sqrt(variances)

    def moments_back(self, centres: Floats, spreads: Floats) -> tuple[Floats, Floats]:
        if not self.unit:
            return centres, spreads
        means = self.back(centres + spreads**2 / 2)
        return means, (means + self.unit) * np.sqrt(np.expm1(np.minimum(spreads**2, 100)))


def is_amount(quantiles: Floats) -> bool:
    """Whether a column starts near 0 and has a long tail, so that 0 means none."""
    return bool(quantiles[0] >= 0 and (quantiles[1] == 0 or skew(quantiles) > _LONG_TAIL))


def log_scale(values: Floats) -> Scale:
    """Its unit is 1, as for counts, unless smaller amounts were measured."""
    if values.min() < 0:
        return Scale()
    smallest = values[values > 0].min(initial=1)
    return Scale(10.0 ** math.floor(math.log10(max(smallest, 1e-100))))


@dataclass(frozen=True)
class AffineMap:
    """A straight line from the cohort's column to the training one, each on its own scale."""

    new: Scale
    old: Scale
    slope: float
    offset: float
    # Where the cohort has no zeros to match those of training, what counts as present.
    present_above: float | None = None

    def back(self, value: float) -> float:
        """The cohort's value that stands for this training value."""
        return float(self.new.back((self.old.of(value) - self.offset) / self.slope))


class Classes(NamedTuple):
    """One column's mean and standard deviation in each training class."""

    centres: Floats
    spreads: Floats

    @classmethod
    def of(cls, summary: Summary, labels: Sequence[str]) -> Self:
        """A class with too few rows is taken to be like the whole column."""
        _, low, _, median, _, high, _ = summary.quantiles
        whole = median, (high - low) / _RANGE_IN_SPREADS
        known = {label: (centre, spread) for label, centre, spread in summary.classes}
        return cls(*np.transpose([known.get(label, whole) for label in labels]))

    def mixed(self, shares: Floats) -> tuple[float, float]:
        """The mean and standard deviation of a cohort with these shares of the classes."""
        mean = shares @ self.centres
        deviation = np.sqrt(shares @ (self.spreads**2 + (self.centres - mean) ** 2))
        # A column may be constant in one class, but a slope of 0 could not be undone.
        return float(mean), max(float(deviation), float(np.ptp(self.centres)) / 100, 1e-150)


def training_shares(summaries: Sequence[Summary], labels: Sequence[str]) -> Floats:
    """Of the classes. A model does not keep them, but they give each column its training mean."""
    even = np.full(len(labels), 1 / len(labels))
    offsets, misses = np.zeros((len(labels), len(summaries))), np.zeros(len(summaries))
    for at, summary in enumerate(summaries):
        classes = Classes.of(summary, labels)
        mean, deviation = classes.mixed(even)
        offsets[:, at] = (classes.centres - mean) / deviation
        misses[at] = (_mean(summary) - mean) / deviation
    change = np.linalg.solve(offsets @ offsets.T + _RIDGE * np.eye(len(labels)), offsets @ misses)
    shares = np.maximum(even + change, 0.01 * even)
    return shares / shares.sum()


def _mean(summary: Summary) -> float:
    """From the quantiles, joined by straight lines on a normal probability plot."""
    end = min(_clipped_share(summary), 0.04)
    scores = np.vectorize(NormalDist().inv_cdf)
    knots = scores(np.clip(np.divide(PERCENTILES, 100), end, 1 - end))
    return float(np.interp(scores(np.arange(0.001, 1, 0.002)), knots, summary.quantiles).mean())


def find_maps(
    cohort: Mapping[str, Floats],
    summaries: Mapping[str, Summary],
    refused: Container[str],
    mix: Mapping[str, float],
) -> dict[str, AffineMap]:
    """For the columns that the check `refused`, and any others that are off the training scale."""
    if not cohort:
        return {}
    shares = np.array(list(mix.values()))
    columns = [_clipped(name, cohort[name], summaries[name]) for name in cohort]
    scales = _choose_scales(columns, [summaries[name] for name in cohort])
    maps = {}
    for name, values, (new, old) in zip(cohort, columns, scales, strict=True):
        summary = summaries[name]
        classes = Classes.of(summary, list(mix))
        if name in refused or _has_shifted(values, summary, classes, shares):
            target = Classes(*old.moments(*classes)).mixed(shares)
            maps[name] = _matching_map(values, summary, new, old, *target)
    return maps


def _clipped(name: str, values: Floats, summary: Summary) -> Floats:
    """The known values, with as large a share of the ends held in as the summary had."""
    values, share = values[~np.isnan(values)], _clipped_share(summary)
    if len(values) < FEWEST_COHORT_ROWS:
        raise HandfulError(
            f"Too few rows to align: {name!r} has a value in {len(values)}, and needs "
            f"{FEWEST_COHORT_ROWS} or more. Align to a larger cohort, or fit with --terms pairs."
        )
    return values.clip(*np.quantile(values, [share, 1 - share]))


def _clipped_share(summary: Summary) -> float:
    return (FEWEST_ROWS - 1) / max(summary.rows, 2 * FEWEST_ROWS)


def _choose_scales(
    columns: Sequence[Floats], summaries: Sequence[Summary]
) -> list[tuple[Scale, Scale]]:
    """Each column's scale in the cohort and in training. One side may be the log of the other.

    That is a property of a whole table, so the columns decide it together, by their skew.
    """
    new = [np.percentile(column, PERCENTILES) for column in columns]
    old = [np.array(summary.quantiles) for summary in summaries]
    plain = [(Scale(), Scale())] * len(new)
    new_logged = [(log_scale(column), Scale()) for column in columns]
    old_logged = [(Scale(), log_scale(quantiles)) for quantiles in old]

    def mismatch(scales: list[tuple[Scale, Scale]]) -> float:
        pairs = zip(scales, new, old, strict=True)
        return float(np.mean([abs(skew(a.of(x)) - skew(b.of(y))) for (a, b), x, y in pairs]))

    choices = [(plain, 0.0)]
    for scales, logged, other in ((new_logged, new, old), (old_logged, old, new)):
        if np.max(logged) > HIGHEST_LOG >= np.max(np.abs(other)):
            choices.append((scales, 0.0))
        elif np.mean([skew(quantiles) for quantiles in logged]) > _LONG_TAIL:
            choices.append((scales, _CLEARLY))  # another mix of classes changes the skew too
    return min(choices, key=lambda choice: mismatch(choice[0]) + choice[1])[0]


def _has_shifted(values: Floats, summary: Summary, classes: Classes, shares: Floats) -> bool:
    """Whether a mean and a spread of its own fit a column better than training's, by the BIC."""
    mean, deviation = classes.mixed(shares)
    scores = (values - mean) / deviation
    spread = scores.std()
    error = np.sqrt(1 / len(values) + np.sum(shares**2) * len(shares) / max(summary.rows, 1))
    shift = scores.mean() / max(spread, 1)
    # A spread is less sure than a mean, and the more so the longer the column's tail.
    kurtosis = np.mean(((scores - scores.mean()) / (spread + 1e-9)) ** 4)
    stretch = np.log((spread + 0.25) / 1.25) / max(np.sqrt(kurtosis) / 2, 1.5)
    return bool((shift**2 + stretch**2) / error**2 > 2 * np.log(len(values)))


def _matching_map(
    values: Floats, summary: Summary, new: Scale, old: Scale, mean: float, deviation: float
) -> AffineMap:
    """The line that gives the cohort's values this mean and standard deviation."""
    scaled, trained = new.of(values), np.array(summary.quantiles)
    quantiles = np.percentile(values, PERCENTILES)
    has_zeros = quantiles[0] == trained[0] == 0
    keeps_zero = is_amount(quantiles) and is_amount(trained) and (has_zeros or new == old)
    if not scaled.any():  # never detected, which says nothing of its scale
        return AffineMap(new, old, 1.0, 0.0 if trained[0] == 0 else mean)
    if keeps_zero:  # by the root mean square, which the background near 0 hardly maps
        return AffineMap(
            new, old, np.hypot(mean, deviation) / np.hypot(scaled.mean(), scaled.std()), 0
        )
    slope = deviation / scaled.std() if np.ptp(scaled) else 1.0
    offset = mean - slope * scaled.mean()
    return AffineMap(new, old, slope, offset, None if has_zeros else float(new.back(scaled.mean())))


def substituted(
    formula: Formula, maps: Mapping[str, AffineMap], lows: Mapping[str, float]
) -> Formula:
    """`lows` has each column's lowest training value."""
    signed = _under(formula, _NEED_A_SIGN)
    floors = {name: lows[name] for name in signed & maps.keys() if lows[name] >= 0}
    rewritten = _Rewriter(maps, floors).rewrite(formula)
    return formula if rewritten == formula else tidied(rewritten)


def shortened(formula: Formula, columns: Columns, n_rows: int, kept: Formula) -> Formula:
    """With as few digits as keep its values on these rows. The constants of `kept` stay."""
    (exact,) = evaluate([formula], columns, n_rows)
    for digits in range(3, 16):
        short = with_digits(formula, digits, kept.nodes)
        if np.abs(evaluate([short], columns, n_rows) - exact).max() <= _ROUNDING * exact.std():
            return short
    return formula


def _under(formula: Formula, operators: set[Op]) -> set[str]:
    """The columns that any of these operators depends on."""
    builder = Builder()
    builder.include(formula)
    calls = (at for at, node in enumerate(builder.nodes) if getattr(node, "op", None) in operators)
    return {leaf.name for at in calls for leaf in builder.formula(at).leaves}


class _Rewriter(Simplifier):
    """Puts each column's map in its place."""

    def __init__(self, maps: Mapping[str, AffineMap], floors: Mapping[str, float]) -> None:
        super().__init__()
        self.maps, self.floors = maps, floors

    def rewrite(self, formula: Formula) -> Formula:
        results: list[int] = []
        for node in formula.nodes:
            if isinstance(node, Call):
                result = self._at_a_knot(node.op, [formula.nodes[at] for at in node.operands])
                if result is None:
                    result = self.call(node.op, *(results[at] for at in node.operands))
            elif isinstance(node, Column) and not node.is_flag and node.name in self.maps:
                result = self._mapped(node, self.add(node))
            else:
                result = self.add(node)
            results.append(result)
        return self.formula(results[-1])

    def _mapped(self, column: Column, node: int) -> int:
        """The training value of `node`, which is on the cohort's scale of this column."""
        affine = self.maps[column.name]
        if column.name in self.floors and affine.offset < 0:
            node = self.call(Op.MAX, node, self.constant(affine.back(self.floors[column.name])))
        if affine.new.unit:
            node = self.call(Op.LOG1P, self._line(1 / affine.new.unit, node))
        line = self._line(affine.slope, node, affine.offset)
        if affine.old.unit:
            return self._line(affine.old.unit, self.call(Op.EXP, line), -affine.old.unit)
        return line

    def _at_a_knot(self, op: Op, operands: Sequence[Node]) -> int | None:
        """Where a column meets a constant, it is the constant that moves."""
        if any(isinstance(operand, Column) and operand.is_flag for operand in operands):
            return None
        match op, *operands:
            case Op.HAS, Column(name) as x if name in self.maps:
                if (knot := self.maps[name].present_above) is None:
                    return self.call(op, self.add(x))
                return self.call(Op.ABOVE, self.add(x), self.constant(knot))
            case Op.ABOVE, Constant(knot), Column(name) as x if name in self.maps:
                return self.call(op, self.constant(self.maps[name].back(knot)), self.add(x))
            case Op.ABOVE | Op.MAX | Op.MIN, Column(name) as x, Constant(knot) if name in self.maps:
                node = self.call(op, self.add(x), self.constant(self.maps[name].back(knot)))
                return node if op is Op.ABOVE else self._mapped(x, node)
        return None

    def _line(self, slope: float, node: int, offset: float = 0.0) -> int:
        term = self.call(Op.MUL, self.constant(slope), node)
        return self.call(Op.ADD, term, self.constant(offset))

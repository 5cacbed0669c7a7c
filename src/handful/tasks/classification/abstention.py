"""Which rows a team should call unknown: those that are uncertain, or unlike every class.

A row is in doubt as far as it wins narrowly, wins with a value that is low for its class, and lies
far from that class in the model's columns. Each sign misses kinds of stranger that another sees.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from handful.arrays import Floats
from handful.formula.operators import LIMIT
from handful.rounding import rounded_for_range
from handful.schema.align import Classes, Scale, is_amount, log_scale
from handful.schema.schema import Cells, Input
from handful.schema.summary import Number, Summary

UNKNOWN = "unknown"

_NARROW_SHARE, _DOUBTFUL_SHARE = 0.015, 0.045  # of known rows; they overlap, and make about 5%
_MOST_CREDIT = 1.0  # spreads: a row that wins by miles may still be like no class
_PRIOR_ROWS = 3  # with which a class's figures are drawn towards those of all rows
_TAILS = 8  # degrees of freedom: one wild cell must not decide a row's distance


class Signs(NamedTuple):
    """Each array is (rows,)."""

    winners: NDArray[np.intp]  # places among the classes
    margins: Floats  # over the next class
    bids: Floats
    distances: Floats

    @classmethod
    def of(
        cls,
        highest: Floats,
        names: Sequence[str],
        inputs: Sequence[Input],
        cells: Mapping[str, Cells],
    ) -> Self:
        """`highest` is each class's highest bid: shape (classes, rows)."""
        winners = highest.argmax(axis=0)
        distances = _distances(winners, names, inputs, cells)
        return cls(winners, margins(highest), highest.max(axis=0), distances)


class Usual(Struct, frozen=True, array_like=True):
    centre: Number
    spread: Number

    @classmethod
    def of(cls, values: Floats, everyone: Floats) -> Self:
        """Rounded, and never those of a single row."""
        values = values if len(values) >= _PRIOR_ROWS else everyone
        variance = (np.var(values) * len(values) + np.var(everyone) * _PRIOR_ROWS) / (
            len(values) - 1 + _PRIOR_ROWS
        )
        spread = float(np.sqrt(variance))
        return cls(rounded_for_range(values.mean(), spread), rounded_for_range(spread, spread))


class Abstention(Struct, frozen=True, forbid_unknown_fields=True):
    """What the signs usually are in rows of a known class, and where doubt begins."""

    margin: Usual
    bids: tuple[Usual, ...]  # by class
    distances: tuple[Usual, ...]
    least_margin: Number = 0.0
    most_doubt: Number = 0.0

    @classmethod
    def fit(cls, signs: Signs, n_classes: int, held_out: Floats | None = None) -> Self:
        """From training rows, and `held_out` margins as `_as_if_new` takes them."""

        def by_class(values: Floats) -> tuple[Usual, ...]:
            return tuple(Usual.of(values[signs.winners == at], values) for at in range(n_classes))

        margin = Usual.of(signs.margins, signs.margins)
        usual = cls(margin, by_class(signs.bids), by_class(signs.distances))
        expected = usual._as_if_new(signs, held_out)
        least = np.quantile(expected.margins, _NARROW_SHARE, method="lower")
        most = np.quantile(usual.doubts(expected), 1 - _DOUBTFUL_SHARE, method="weibull")
        # Outwards, since many rows may tie at a limit, as where formulas count conditions.
        least, most = np.maximum(least - margin.spread / 20, 0), most + 0.05
        return structs.replace(
            usual,
            least_margin=rounded_for_range(float(least), margin.spread),
            most_doubt=rounded_for_range(float(most), 1),
        )

    def _as_if_new(self, signs: Signs, held_out: Floats | None) -> Signs:
        """Training rows win by more than new rows will, and lie nearer to their class.

        `held_out` has the margins of rows that inner folds left out, in spreads from the mean
        margin of the rows that they kept. Each training row falls to the one of its rank.
        """
        falls = np.zeros(len(signs.margins))
        if held_out is not None:
            ranks = (signs.margins.argsort().argsort() + 0.5) / len(falls)
            scores = _scores(signs.margins, [self.margin], 0)
            like = np.interp(ranks, np.linspace(0, 1, len(held_out)), np.sort(held_out))
            falls = np.maximum(scores - like, 0)
        spreads = np.array([usual.spread for usual in self.bids])[signs.winners]
        rows = np.maximum(np.bincount(signs.winners)[signs.winners], _PRIOR_ROWS)
        return signs._replace(
            margins=signs.margins - falls * self.margin.spread,
            bids=signs.bids - falls * spreads,
            distances=signs.distances * (rows + 1) / (rows - 1),
        )

    def doubts(self, signs: Signs) -> Floats:
        """The three signs added up, each in spreads from what is usual."""
        scores = [
            -_scores(signs.margins, [self.margin], 0),
            -_scores(signs.bids, self.bids, signs.winners),
            _scores(signs.distances, self.distances, signs.winners),
        ]
        return np.maximum(scores, -_MOST_CREDIT).sum(axis=0)

    def is_unknown(self, signs: Signs) -> NDArray[np.bool_]:
        return (signs.margins < self.least_margin) | (self.doubts(signs) > self.most_doubt)


def with_unknown(labels: NDArray[Any], is_unknown: NDArray[np.bool_]) -> NDArray[Any]:
    """Labels that are not text keep their type, in an array of objects."""
    return np.where(
        is_unknown, UNKNOWN, labels if labels.dtype.kind == "U" else labels.astype(object)
    )


def margins(highest: Floats) -> Floats:
    second, first = np.sort(highest, axis=0)[-2:]
    return np.where(np.isfinite(second), first - second, 0.0)


def _scores(values: Floats, usuals: Sequence[Usual], places: Any) -> Floats:
    centres, spreads = np.array([(usual.centre, usual.spread) for usual in usuals])[places].T
    return (values - centres) / np.where(spreads > 0, spreads, np.inf)


def _distances(
    winners: NDArray[np.intp],
    names: Sequence[str],
    inputs: Sequence[Input],
    cells: Mapping[str, Cells],
) -> Floats:
    """How far each row is from its class, on average over the cells that it has."""
    total, count = np.zeros(len(winners)), np.zeros(len(winners))
    for column in inputs:
        if column.summary and len(set(column.summary.quantiles)) > 1 and column.kind != "date":
            scale, centres, spreads = _class_shapes(column.summary, tuple(names))
            scores = (scale.of(cells[column.name].values) - centres[winners]) / spreads[winners]
            total += np.fmax(np.log1p(np.minimum(abs(scores), LIMIT) ** 2 / _TAILS), 0)
            count += ~np.isnan(scores)
    return total / np.maximum(count, 1)


@lru_cache(maxsize=1024)  # the models of a front share their columns
def _class_shapes(summary: Summary, names: tuple[str, ...]) -> tuple[Scale, Floats, Floats]:
    """A column's scale, and on it each class's centre and spread."""
    quantiles = np.array(summary.quantiles)
    scale = log_scale(quantiles) if is_amount(quantiles) else Scale()
    centres, spreads = scale.moments(*Classes.of(summary, names))
    # A class's own spread comes from few rows, so it is drawn towards that of all classes.
    within = np.mean(spreads**2)
    pooled = within + (within + centres.var()) / 100 + 1e-302
    return scale, centres, np.sqrt((spreads**2 + pooled) / 2)

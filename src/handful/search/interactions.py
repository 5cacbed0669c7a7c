"""A score test of every pair or triple of columns, for those that act only together.

Each column has two contrasts: its slope, and its ends against its middle. For genotypes of 0, 1
and 2, the products of those span every pattern that no fewer columns show.
"""

import math
from collections.abc import Iterator
from itertools import chain, product, takewhile

import numpy as np
from scipy.special import chdtri

from handful.arrays import Floats, Ints
from handful.search.basis import scaled_columns
from handful.search.conditions import Side
from handful.search.fitter import Fitted, by_cost
from handful.search.moves import Moves, open_part
from handful.search.screening import best_places
from handful.search.seeds import Stop
from handful.search.settings import TUNED
from handful.search.terms import Term

_CLIP = 2.5  # deviations, so that no one row makes a product seem of use
_BLOCK = 256  # columns whose pairs are tested at once
_RETESTED = 50  # groups whose statistic is worked out exactly

Group = tuple[int, ...]


def together(moves: Moves, parent: Fitted, work: float, should_stop: Stop) -> Iterator[Fitted]:
    """Add the best few terms of each group that is found. `work` is the search's budget."""
    for size in (1, 2, 3) if moves.may_join else (1, 2):
        for group in _groups(moves, parent, size, work, should_stop)[: TUNED.groups]:
            child, slots = parent, list(dict.fromkeys(map(moves.basis.slot, _terms(moves, group))))
            before = parent
            for _ in range(2**size):  # the first may not pay without the others
                if not should_stop() and (offers := moves.proposer.offers(child, slots)):
                    yield (child := moves.accept(child, offers[0]))
                    parent = min(parent, child, key=by_cost)
            if parent is before:
                break  # the other groups are weaker still


def _groups(moves: Moves, fitted: Fitted, size: int, work: float, should_stop: Stop) -> list[Group]:
    """All are scanned on as many rows as the work allows, if those are enough to find one."""
    basis, loss, screen = moves.basis, moves.fitter.loss, moves.vocabulary.screen
    store, rows = basis.problem.store, basis.sample.rows
    derivatives = open_part(loss, moves.fitter.residuals(fitted).derivatives)
    residuals = derivatives.gradients[np.square(derivatives.gradients).sum(axis=1).argmax()]
    if size == 1:
        return [(column,) for column in screen.bent(residuals)]
    columns = np.flatnonzero(screen.is_common)
    share = TUNED.scan_all if size == 2 and fitted.width <= TUNED.few_columns else TUNED.scan
    n_rows = min(len(rows), int(share * work * size / (2 * len(columns) + 1) ** size))
    unexplained = loss.loss_scale(basis.sample, fitted.loss) * n_rows / len(rows)
    if TUNED.interaction * unexplained <= size * np.log(len(columns) + 1):
        if size > 2:
            return []
        # Then only those that are best alone, and no more than the rows can tell apart.
        merit, n_rows = screen.gains(derivatives, 1.0).sum(axis=0)[columns], len(rows)
        columns = columns[best_places(merit, min(n_rows // 2, TUNED.contenders))]
    part = np.linspace(0, len(rows) - 1, n_rows).astype(int)
    cells = scaled_columns(store, columns, rows[part], np.full(n_rows, 1 / n_rows))
    found = interacting(contrasts_of(cells), residuals[part], size, should_stop)
    return [tuple(columns[list(group)].tolist()) for group in found]


def _terms(moves: Moves, group: Group) -> list[Term]:
    """Their products, and with rows enough, every way to put a coarse condition on some of them."""
    vocabulary, thresholds = moves.vocabulary, moves.vocabulary.thresholds
    terms = [vocabulary.product(x, y) for x, y in product(group, group)]
    terms += chain(*map(vocabulary.transforms, group))
    if moves.may_join:
        options: list[list[Side | None]] = []
        for column in group:
            count = len((bins := thresholds.bins(column)).knots)
            thirds = product((count // 3, count * 2 // 3), (False, True))
            options.append([None, *(bins.side(column, is_above, at) for at, is_above in thirds)])
        chosen = ([side for side in sides if side] for sides in product(*options))
        terms += (thresholds.term(sides) for sides in chosen if sides)
    return terms


def contrasts_of(columns: Floats) -> Floats:
    """Standardised columns (columns, rows) as contrasts: float32 of shape (2, columns, rows)."""
    contrasts = np.empty((2, *columns.shape), np.float32)
    for start in range(0, len(columns), _BLOCK):
        slopes = _centred(columns[start : start + _BLOCK].clip(-_CLIP, _CLIP))
        bends = _centred(np.abs(slopes))
        bends -= slopes * _mean(bends * slopes) / (_mean(slopes**2) + 1e-6)
        bends /= np.sqrt(_mean(bends**2) + 1e-3)  # a column of two values has no bend
        contrasts[:, start : start + _BLOCK] = slopes, _centred(bends.clip(-_CLIP, _CLIP))
    return contrasts


def chi_squares(contrasts: Floats, residuals: Floats, groups: Ints) -> Floats:
    """(groups,) each one's statistic, which by chance has 2^size degrees of freedom at most."""
    products = np.ones((len(groups), 1, len(residuals)), np.float32)
    for columns in groups.T:
        products = np.hstack([products * contrast[columns, None] for contrast in contrasts])
    products = _centred(products)
    slopes = (products @ residuals)[..., None]
    spreads = products @ products.transpose(0, 2, 1) + np.eye(products.shape[1])
    return (slopes * np.linalg.solve(spreads, slopes)).sum(axis=(1, 2)) / residuals.var()


def interacting(contrasts: Floats, residuals: Floats, size: int, should_stop: Stop) -> list[Group]:
    """The groups of this size that beat what the luckiest of all would reach, strongest first."""
    n_groups = math.comb(contrasts.shape[1], size)
    if not n_groups or not residuals.var() > 0:
        return []
    luck = chdtri(2**size, 0.5 / n_groups)
    scaled = _centred(residuals) / (residuals.std() * len(residuals) ** 0.5)
    blocks = takewhile(lambda _: not should_stop(), _rough(contrasts, scaled[None], size, 0, luck))
    if not (groups := [group for _, group in sorted(chain(*blocks), reverse=True)[:_RETESTED]]):
        return []
    exact = chi_squares(contrasts, scaled, np.array(groups))
    return [groups[at] for at in best_places(np.where(exact > luck, exact, -np.inf))]


def _rough(
    contrasts: Floats, weights: Floats, size: int, first: int, luck: float
) -> Iterator[list[tuple[float, Group]]]:
    """The best groups of each block from the `first` column on, as if columns were independent.

    A triple is a pair against the residuals times each contrast of a third column.
    """
    for start in range(first, contrasts.shape[1] - 1, _BLOCK if size == 2 else 1):
        if size > 2:
            inner = np.concatenate(weights[:, None] * contrasts[:, start])
            for block in _rough(contrasts, inner, size - 1, start + 1, luck):
                yield [(score, (start, *group)) for score, group in block]
            continue
        left = weights[:, None, None, None] * contrasts[:, None, start : start + _BLOCK]
        slopes = left @ contrasts[:, start:].transpose(0, 2, 1)
        scores = np.square(slopes, out=slopes).sum(axis=(0, 1, 2))
        passed = np.argwhere(scores > luck / 2)  # clipping has made some too small
        passed = passed[passed[:, 0] < passed[:, 1]]
        best = passed[best_places(scores[*passed.T], _RETESTED)].tolist()
        yield [(float(scores[x, y]), (start + x, start + y)) for x, y in best]


def _mean(values: Floats) -> Floats:
    return values.mean(axis=-1, keepdims=True)


def _centred(values: Floats) -> Floats:
    return values - _mean(values)

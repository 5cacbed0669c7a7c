"""The numbers of a tree: fitted by Levenberg-Marquardt, made simple where they can be, rounded."""

import math
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np

from handful.arrays import Floats
from handful.formula.operators import LIMIT, Op
from handful.rounding import rounded
from handful.search.building.trees import (
    FREE,
    MENTION,
    SIMPLE,
    Cells,
    Factor,
    Product,
    Site,
    Tree,
    alone,
    numbers,
    presented,
    price,
    renumbered,
    replaced,
    tidied,
    trace,
)

_EXACT = 1e-8  # of the response's variance. A smaller error counts as none
_WORK_A_ROW, _WORK_A_NUMBER = 30, 55_000  # as multiply-adds, with the derivatives and Python
_NUDGE = 1 + 1e-9
_CONVERGED = 0.05  # nats
_TARGETS, _PRICES = np.array([[0.0, *SIMPLE], [0.0, *SIMPLE.values()]])


class Fit(NamedTuple):
    tree: Tree
    sites: list[Site]
    residuals: Floats  # (rows,) each times the root of its weight
    error: float  # their sum of squares


class Tangent(NamedTuple):
    """How a tree changes with its free numbers."""

    places: list[int]  # among its numbers
    jacobian: Floats  # (free, rows) each row of length 1
    lengths: Floats  # (free,) that the rows had
    # (free,) whether it is a weight in a bracket, or on more free numbers. Such a weight must
    # follow the others over many powers of ten, so it is stepped by its log.
    is_scale: list[bool]


class LeastSquares:
    """Fits trees to a response, with a weight for each row.

    Unless it `fits_noise`, the weights are a loss's Hessians, so that half the error is in nats.
    """

    def __init__(self, cells: Cells, response: Floats, weights: Floats, fits_noise: bool) -> None:
        self.cells, self.response, self.roots = cells, response, np.sqrt(weights)
        self.n_rows, self.fits_noise = len(response), fits_noise
        self.null_error = weights @ np.square(response - np.average(response, weights=weights))
        self.work = 0.0

    def at(self, tree: Tree) -> Fit:
        value, sites = trace(tree, self.cells)
        values = numbers(sites)
        self.work += len(values) * (_WORK_A_ROW * self.n_rows + _WORK_A_NUMBER)
        residuals = self.roots * (self.response - value)
        error = float(residuals @ residuals)
        is_sound = error < math.inf and sum(map(abs, values)) < LIMIT
        return Fit(tree, sites, residuals, error if is_sound else math.inf)

    def misfit(self, error: Any, n_free: int = 0) -> Any:
        """In nats. Each free number takes a row, as it must be given as finely as the noise."""
        if not self.fits_noise:
            return error / 2
        return max(self.n_rows - 1 - n_free, 0.5) / 2 * np.log(error / self.null_error + _EXACT)

    def cost(self, fit: Fit) -> float:
        n_free = sum(number not in SIMPLE for number in numbers(fit.sites))
        tree = fit.tree
        if any([factor.function for factor in factors] == [Op.LOG] for _, factors in tree):
            tree = tuple(part for part in tree if part.factors)  # the constant only gives the units
        return self.misfit(fit.error, n_free) + price(tree)

    def unexplained(self, rows: list[Floats], columns: list[Floats]) -> Floats:
        """What a plain sum of these columns leaves of each row, as weighted residuals."""
        known = np.linalg.qr((np.array([np.ones(self.n_rows), *columns]) * self.roots).T)[0]
        weighted = np.array(rows) * self.roots
        return weighted - weighted @ known @ known.T

    def tangent(self, fit: Fit, held: Collection[int] = ()) -> Tangent:
        places, rows, is_scale, place = [], [], [], 0
        for site in fit.sites:
            (weight, factors), pull = site.product, self.roots * (site.slope * site.shape)
            if weight not in SIMPLE and place not in held:
                places.append(place)
                rows.append(pull)
                is_open = any(p not in SIMPLE or type(b) is tuple for b, p, _ in factors)
                is_scale.append(is_open or (len(site.path) > 1 and site.within is None))
            for at, (factor, base) in enumerate(zip(factors, site.bases, strict=True), place + 1):
                if factor.power not in SIMPLE and at not in held:
                    places.append(at)
                    rows.append(pull * weight * np.log(base))
                    is_scale.append(False)
            place += 1 + len(factors)
        jacobian = np.array(rows).reshape(-1, self.n_rows)
        jacobian[~np.isfinite(jacobian)] = 0  # as for the power of a cell that is 0
        lengths = np.sqrt(np.einsum("ij,ij->i", jacobian, jacobian))
        is_lost = (lengths < 1e-140) | (lengths > 1e140)
        jacobian[is_lost], lengths[is_lost] = 0, 1
        return Tangent(places, jacobian / lengths[:, None], lengths, is_scale)

    def fitted(self, tree: Tree, steps: int = 12, held: Collection[int] = ()) -> Fit:
        """With better free numbers, but for those at the `held` places."""
        fit, damping, has_moved = self.at(tree), 1e-7, True
        for _ in range(steps if fit.error < math.inf else 0):
            if has_moved:
                tangent = self.tangent(fit, held)
                gram, pull = tangent.jacobian @ tangent.jacobian.T, tangent.jacobian @ fit.residuals
            step = np.linalg.solve(gram + damping * np.eye(len(gram)), pull)
            if not step @ pull > 2 * _CONVERGED * self._variance(fit):
                break
            trial = self.at(renumbered(fit.tree, iter(_moved(fit, tangent, step))))
            # In a curved valley, a long step lands on the slope: come down before judging it.
            for _ in range(2):
                if fit.error < trial.error < math.inf:
                    stiff = gram + max(damping, 1e-4) * np.eye(len(gram))
                    step = np.linalg.solve(stiff, tangent.jacobian @ trial.residuals)
                    trial = self.at(renumbered(fit.tree, iter(_moved(trial, tangent, step))))
            if has_moved := trial.error < fit.error:
                fit, damping = trial, max(damping / 8, 1e-12)
            else:
                damping = max(damping * 20, 1e-6)
        return fit

    def loosened(self, tree: Tree, is_deep: bool = True) -> Tree:
        """With every number nudged off its simple value, and so free, where it may be any other.

        Unless it `is_deep`, the columns inside brackets and functions keep their powers.
        """
        new = []
        for path, (weight, factors), _, bases, _, within in self.at(tree).sites:
            # One weight in a bracket, or one power in a log, would only repeat the weight outside.
            is_anchor = len(path) > 1 and path[-1] == 0 and within in (None, Op.LOG)
            new.append(weight if is_anchor else weight * _NUDGE)
            for (base, power, function), cells in zip(factors, bases, strict=True):
                is_held = function or np.min(cells) < 0 or (within is Op.LOG and abs(power) == 1)
                is_held = is_held or (not is_deep and len(path) > 1 and isinstance(base, int))
                new.append(power if is_held else power * _NUDGE)
        return renumbered(tree, iter(new))

    def settled(self, tree: Tree) -> Fit:
        """Fitted afresh, and then made simpler for as long as that lowers the cost."""
        fit = self.fitted(self.loosened(tidied(tree), is_deep=False), steps=16)
        cost, failed = self.cost(fit), set[tuple[int, bool]]()
        while fit.error < math.inf:
            for change, tree in self._simpler(fit, failed):
                trial = self.fitted(tidied(tree), steps=6)
                if (lower := self.cost(trial)) < cost - 1e-6:
                    if len(numbers(trial.sites)) != len(numbers(fit.sites)):
                        failed.clear()
                    fit, cost = trial, lower
                    break
                failed.add(change)
            else:
                break
        return fit

    def thinned(self, fit: Fit) -> Tree:
        """Without the part that the rows would miss least."""
        tangent, covariance = self._covariance(fit := self.at(self.loosened(fit.tree)))
        values = np.array(numbers(fit.sites))[tangent.places]
        surprise = np.square(values * tangent.lengths) / covariance.diagonal()
        surprise[tangent.is_scale] = np.inf
        return tidied(_pinned(fit, tangent, covariance, int(surprise.argmin()), 0.0))

    def rounded(self, fit: Fit) -> Tree:
        """Each free number to within its standard error, with the others then fitted again."""
        fit, held = self.at(presented(fit.tree)), set[int]()
        # The weights outside come last, to make up for the rest.
        for place in reversed(self.tangent(fit).places if fit.error < math.inf else []):
            tangent, covariance = self._covariance(fit, held)
            held.add(place)
            if place not in tangent.places:
                continue
            at, value = tangent.places.index(place), numbers(fit.sites)[place]
            error = min(math.sqrt(abs(covariance[at, at])) / tangent.lengths[at], abs(value) / 20)
            for tolerance in error, error / 30, error / 1000:
                tree = _pinned(fit, tangent, covariance, at, rounded(value, tolerance))
                trial = self.fitted(tree, 6, held)
                if self.misfit(trial.error) < self.misfit(fit.error) + 1:
                    fit = trial
                    break
        return fit.tree

    def _variance(self, fit: Fit) -> float:
        """Of a row's noise."""
        return float(fit.error + _EXACT * self.null_error) / self.n_rows if self.fits_noise else 1.0

    def _covariance(self, fit: Fit, held: Collection[int] = ()) -> tuple[Tangent, Floats]:
        tangent = self.tangent(fit, held)
        gram = tangent.jacobian @ tangent.jacobian.T + 1e-11 * np.eye(len(tangent.places))
        return tangent, self._variance(fit) * np.linalg.inv(gram)

    def _simpler(
        self, fit: Fit, failed: Collection[tuple[int, bool]]
    ) -> Iterator[tuple[tuple[int, bool], Tree]]:
        """Trees that should cost less. First, by a Wald test, with a number made simple or 0."""
        tangent, covariance = self._covariance(fit)
        values = np.array(numbers(fit.sites))[tangent.places]
        gaps = np.square(values[:, None] - _TARGETS)
        saved = FREE + self.misfit(fit.error, 1) - self.misfit(fit.error)
        profits = saved - _PRICES - gaps * (tangent.lengths**2 / covariance.diagonal() / 2)[:, None]
        profits[:, 0] += MENTION
        # Near values go first, and weights last, since much of their error is the powers'.
        weights = np.cumsum([0, *(1 + len(site.bases) for site in fit.sites)])
        order = profits - 5 * np.minimum(gaps, 2) - 100 * np.isin(tangent.places, weights)[:, None]
        for flat in np.argsort(-order, axis=None, kind="stable"):
            at, target = divmod(int(flat), len(_TARGETS))
            if (
                profits[at, target] > 0
                and (change := (tangent.places[at], not target)) not in failed
            ):
                yield change, _pinned(fit, tangent, covariance, at, float(_TARGETS[target]))
        for tree in _regrouped(self.at(alone(Factor(fit.tree)))):
            if price(tree := tidied(tree)) < price(fit.tree) - 1e-6:
                yield (-1, False), tree


def _moved(fit: Fit, tangent: Tangent, step: Floats) -> list[float]:
    new = numbers(fit.sites)
    changes = (step / tangent.lengths).tolist()
    for place, change, is_scale in zip(tangent.places, changes, tangent.is_scale, strict=True):
        if is_scale and new[place]:
            new[place] *= math.exp(min(max(change / new[place], -200), 200))
        else:
            new[place] += change
    return new


def _pinned(fit: Fit, tangent: Tangent, covariance: Floats, at: int, value: float) -> Tree:
    """With one free number set to a value, and the others moved to make up for that."""
    gap = value - (old := numbers(fit.sites)[tangent.places[at]])
    if tangent.is_scale[at] and value * old > 0:
        gap = old * math.log(value / old)
    new = _moved(fit, tangent, covariance[at] / covariance[at, at] * gap * tangent.lengths[at])
    new[tangent.places[at]] = value
    return renumbered(fit.tree, iter(new))


def _regrouped(fit: Fit) -> Iterator[Tree]:
    """The same sum with a square multiplied out, a weight put in a log, or a factor taken out."""
    for site in fit.sites:
        for place, (inside, power, function) in enumerate(site.product.factors):
            if isinstance(inside, int):
                continue
            if function is Op.LOG and len(site.product.factors) == 1:
                weight = site.product.weight
                log = Factor(alone(Factor(inside, weight)), power, function)
                yield replaced(fit.tree, site.path, Product(1.0, (log,)))
            if function is None and power == 2:
                square = tuple(a.times(*b.factors, weight=b.weight) for a in inside for b in inside)
                yield replaced(fit.tree, site.path, site.product.with_factor(place, Factor(square)))
            for shared in dict.fromkeys(factor for part in inside for factor in part.factors):
                inverse = shared._replace(power=-shared.power)
                divided = tuple(part.times(inverse) for part in inside)
                if function is None:
                    product = site.product.with_factor(place, Factor(divided, power))
                    outside = shared._replace(power=shared.power * power)
                    yield replaced(fit.tree, site.path, product.times(outside))
                having = tuple(part.times(inverse) for part in inside if shared in part.factors)
                others = (part for part in inside if shared not in part.factors)
                gathered = (Product(1.0, (shared, Factor(having))), *others)
                product = site.product.with_factor(place, Factor(gathered, power, function))
                yield replaced(fit.tree, site.path, product)

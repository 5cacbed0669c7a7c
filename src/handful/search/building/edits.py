"""The trees to start from, and the edits to try next.

An edit brings in an atom: a short product of columns, or a function of one. All atoms are ranked
at once by a score test, which is how well the edit's derivative goes with the residuals, apart
from what the tree's own numbers could do.
"""

import math
from collections.abc import Iterator
from functools import cache
from itertools import combinations, product
from typing import Any

import numpy as np

from handful.arrays import Floats
from handful.formula.operators import Op
from handful.search.building.fitting import Fit, LeastSquares
from handful.search.building.trees import (
    FREE,
    Factor,
    Product,
    Site,
    Tree,
    bracketed,
    price,
    replaced,
    trace,
)

_MONOMIALS = 600  # the most products of columns to the power 1 or -1, from the shortest up
_CYCLES = np.arange(1, 8.1, 0.5)  # over a column's range, of the waves that are tried
_LEVELS = 12  # values that a column needs to show a wave
_START = 4  # atoms in a first sum
_TRIED = 5  # edits of one tree
_SMALL = 1e-9

Atom = tuple[Factor, ...]
Edit = tuple[float, Iterator[Tree]]  # the nats that it should save, and the ways to make it


class Editor:
    def __init__(self, squares: LeastSquares) -> None:
        self.squares, cells = squares, squares.cells
        self.positive = [column for column in cells if cells[column].min() > 0]
        value = cache(lambda factor: trace((Product(1.0, (factor,)),), cells)[0])
        atoms, ones = list(self._atoms(value)), np.ones(squares.n_rows)
        values = np.array([math.prod(map(value, atom), start=ones) for atom in atoms])
        sizes = np.abs(values).max(axis=1)
        kept = np.flatnonzero((sizes > 0) & np.isfinite(sizes))
        self.atoms, self.sizes = [atoms[at] for at in kept], sizes[kept]
        self.values = values[kept] / self.sizes[:, None]  # (atoms, rows) the first is 1
        self.prices = np.array([price((Product(math.pi, atom),)) for atom in self.atoms])
        squares.work += 100 * values.size

    def _atoms(self, value: Any) -> Iterator[Atom]:
        cells, monomials = self.squares.cells, list[Atom]()
        powers = {
            column: [Factor(column), Factor(column, -1.0)][: 1 + (column in self.positive)]
            for column in cells
        }
        for size in range(len(cells) + 1):
            more = [atom for some in combinations(powers.values(), size) for atom in product(*some)]
            if len(monomials) + len(more) <= _MONOMIALS:
                monomials += more
            else:
                break
        yield from monomials
        angles: list[Tree] = []
        for atom in monomials:
            if 0 < len(atom) <= 2:
                yield tuple(Factor(column, 2 * power) for column, power, _ in atom)
                if any(factor.power > 0 for factor in atom):
                    angles += [(Product(1.0, atom),), (Product(2.0, atom),)]
                if atom[0].power > 0:
                    yield (Factor((Product(1.0, atom),), 1.0, Op.LOG),)
        for pair in combinations(cells, 2):
            angles.append(
                gap := (Product(1.0, (Factor(pair[0]),)), Product(-1.0, (Factor(pair[1]),)))
            )
            yield from [(Factor(gap),), (Factor(gap, 2.0),)]
        angles = [angle for angle in angles if 1 < np.ptp(value(Factor(angle))) < 50]
        for column in cells:
            if len(np.unique(cells[column])) >= _LEVELS:
                rates = (2 * math.pi / np.ptp(cells[column]) * _CYCLES).tolist()
                angles += [(Product(rate, (Factor(column),)), Product(_SMALL)) for rate in rates]
        if self.squares.n_rows >= 2 * _LEVELS:
            yield from (
                (Factor(angle, 1.0, wave),) for angle in angles for wave in (Op.SIN, Op.COS)
            )

    def starts(self) -> Iterator[list[Tree]]:
        """A power law and its log, a plain sum, and short sums for y, 1/y, y^2 and log(y)."""
        cells, roots, response = self.squares.cells, self.squares.roots, self.squares.response
        sign = math.copysign(1.0, np.median(response))
        size = np.where(sign * response > 0, sign * response, np.abs(response).max())
        trust = roots * (sign * response > 0)
        logs = [np.log(cells[column]) for column in self.positive]
        level, *powers = _solved(logs, np.log(size), trust * np.sqrt(size))
        law = Product(sign * float(np.exp(level)), tuple(map(Factor, self.positive, powers)))
        yield [(law,), (law, Product(_SMALL))]
        level, *powers = _solved(logs, response, roots)
        if scale := max(powers, key=abs, default=0):
            inside = Product(
                1.0, tuple(Factor(c, p / scale) for c, p in zip(self.positive, powers, strict=True))
            )
            yield [(Product(scale, (Factor((inside,), 1.0, Op.LOG),)), Product(level))]
        level, *weights = _solved(list(cells.values()), response, roots)
        yield [
            (
                *(Product(w, (Factor(c),)) for w, c in zip(weights, cells, strict=True)),
                Product(level),
            )
        ]
        yield list(self._short_sums(response, roots))
        for power in (-1.0, 2.0):
            sums = self._short_sums(size**power, trust * size ** (1 - power))
            yield [(Product(sign, (Factor(total, 1 / power),)),) for total in sums]
        sums = self._short_sums(np.log(size), trust * size)
        yield [(Product(sign, (Factor(total, 1.0, Op.EXP),)),) for total in sums]

    def _short_sums(self, response: Floats, roots: Floats) -> Iterator[Tree]:
        """By forward selection of atoms."""
        chosen = [0]
        for _ in range(min(_START, self.squares.n_rows // 4)):
            known = np.linalg.qr((self.values[chosen] * roots).T)[0]
            residuals = roots * response - known @ (known.T @ (roots * response))
            error = residuals @ residuals
            falls = self._falls(roots, residuals, known)[0]
            costs = self.squares.n_rows / 2 * np.log(np.maximum(1 - falls / error, _SMALL))
            chosen.append(int(np.argmin(costs + self.prices + 1e9 * (falls == 0))))
            weights = _solved(list(self.values[chosen[1:]]), response, roots) / self.sizes[chosen]
            yield tuple(map(Product, weights.tolist(), (self.atoms[at] for at in chosen)))

    def edits(self, parent: Fit) -> list[Edit]:
        """The most promising, best first."""
        squares = self.squares
        fit = squares.at(squares.loosened(squares.at(bracketed(parent.tree))))
        vectors, lengths, _ = np.linalg.svd(squares.tangent(fit).jacobian.T, full_matrices=False)
        known = vectors[:, lengths > 1e-7]
        residuals = fit.residuals - known @ (known.T @ fit.residuals)
        error, edits = residuals @ residuals, []

        def gain(fall: Any) -> Any:
            return squares.misfit(error) - squares.misfit(np.maximum(error - fall, 0))

        def best(slope: Floats, count: int, n_atoms: int | None = None) -> Iterator[Any]:
            falls, weights = self._falls(slope, residuals, known, n_atoms)
            profits = gain(falls) - self.prices[:n_atoms]
            for at in np.argsort(-profits, kind="stable")[:count]:
                yield profits[at], at, float(weights[at] / self.sizes[at])

        singles = sum(len(atom) < 2 for atom in self.atoms[: 1 + 2 * len(squares.cells)])
        for site in fit.sites:
            weight, factors = site.product
            slope = _finite(squares.roots * site.slope)
            pull = slope * weight * site.shape
            if site.path[-1] == 0:
                for profit, at, size in best(slope, 2):
                    added = Product(size, self.atoms[at])
                    edits.append(
                        (profit, iter([replaced(fit.tree, site.path, site.product, added)]))
                    )
            if factors or len(fit.sites) == 1:
                for profit, at, size in best(pull, 2):
                    edits.append((profit - 2, self._multiplied(fit, site, at, size)))
            for place, factor in enumerate(factors):
                signs = (1.0, -1.0) if factor.function is Op.EXP else (1.0,)
                for sign in signs if factor.function or isinstance(factor.base, int) else ():
                    inner = site.bases[place] ** sign
                    for profit, at, size in best(pull * factor.power * sign / inner, 1, singles):
                        inside = Product(1.0, (factor._replace(power=sign),))
                        bracket = Factor(
                            (inside, Product(size, self.atoms[at])), factor.power * sign
                        )
                        wrapped = site.product.with_factor(place, bracket)
                        edits.append((profit - 2, iter([replaced(fit.tree, site.path, wrapped)])))
            if absent := [c for c in self.positive if all(c != f.base for f in factors)]:
                slopes = np.array([pull * np.log(squares.cells[column]) for column in absent]).T
                slopes -= known @ (known.T @ slopes)
                fall = (
                    residuals @ slopes @ np.linalg.lstsq(_finite(slopes), residuals, rcond=1e-7)[0]
                )
                wider = site.product.times(*(Factor(column, _SMALL) for column in absent))
                edits.append(
                    (gain(fall) - FREE - len(absent), iter([replaced(fit.tree, site.path, wider)]))
                )
        return sorted((edit for edit in edits if edit[0] > 0), key=lambda edit: -edit[0])[:_TRIED]

    def _falls(
        self, slope: Floats, residuals: Floats, known: Floats, n_atoms: int | None = None
    ) -> tuple[Floats, Floats]:
        """For each atom times this slope: how far the error would fall, and at what weight.

        `known` is an orthonormal basis (rows, free) of what the tree can do already.
        """
        values = self.values[:n_atoms]
        products = values @ (slope[:, None] * np.column_stack([residuals, known]))
        whole = np.einsum("ij,ij,j->i", values, values, slope**2)
        novel = whole - np.square(products[:, 1:]).sum(axis=1)
        self.squares.work += values.size * (6 + known.shape[1] / 2)
        weights = np.where(novel > 1e-11 * whole, products[:, 0] / novel, 0)
        return _finite(weights * products[:, 0]), weights

    def _multiplied(self, fit: Fit, site: Site, at: int, weight: float) -> Iterator[Tree]:
        """A product times 1 + weight*atom, or another factor that starts out like that."""
        atom, values, squares = self.atoms[at], self.values[at] * self.sizes[at], self.squares
        reach = weight * values
        one = Product(1.0)
        options: list[Atom] = [
            (Factor((one, Product(weight, atom))),),
            (Factor((one, Product(-weight / (1 + max(reach.max(), 0)), atom)), -1.0),),
            (Factor((Product(weight / (1 + np.abs(reach).max() / 3), atom),), 1.0, Op.EXP),),
        ]
        if values.min() < 0 or not all(isinstance(factor.base, int) for factor in atom):
            options.append(atom)
        else:
            options.append((Factor((Product(1 / values.mean(), atom),), 1.0, Op.TANH),))
        pull = squares.roots * site.slope * site.product.weight * site.shape
        for factors in options:
            new = pull * trace((Product(1.0, factors),), squares.cells)[0]
            scale = float(new @ (pull + fit.residuals) / (new @ new))
            yield replaced(fit.tree, site.path, site.product.times(*factors, weight=scale))


def _solved(columns: list[Floats], response: Floats, roots: Floats) -> list[float]:
    """The intercept and the weights of least squares."""
    rows = _finite(np.array([response, np.ones(len(response)), *columns]) * roots)
    sizes = np.abs(rows[1:]).max(axis=1) + 1e-300
    return (np.linalg.lstsq(rows[1:].T / sizes, rows[0])[0] / sizes).tolist()


def _finite(values: Floats) -> Floats:
    return np.nan_to_num(values, posinf=0, neginf=0)

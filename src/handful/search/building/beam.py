"""A beam search for trees: those to start from, and the edits to try next.

An edit brings in an atom: a short product of columns, or a function of one. All atoms are ranked
at once by a score test, which is how well the edit's derivative goes with the residuals, apart
from what the tree's own numbers could do.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import combinations, product
from typing import Any

import numpy as np

from handful.arrays import Floats
from handful.formula.operators import Op
from handful.search.building.fitting import Fit, LeastSquares
from handful.search.building.trees import (
    BRACKET,
    FREE,
    SIMPLE,
    Factor,
    Product,
    Site,
    Tree,
    alone,
    bracketed,
    mentions,
    numbers,
    price,
    renumbered,
    replaced,
    trace,
)

_MONOMIALS = 750  # the most products of columns to the power 1 or -1, from the shortest up
_RATES, _HALF_WAVES = (-16, -6, -2, 2, 6), range(2, 17)  # over a column's range
_LEVELS = 12  # values that a column needs to show a wave
_START = 4  # atoms in a first sum
_TRIED = 5  # edits of one tree
_BEAM = 3  # trees that a step edits
_SETTLED = 28  # numbers in all, of those edits of a tree that are fitted in full
_PATIENCE = 2  # steps without a clear gain
_LEAP = 0.1  # the share of the error that is one
_LENGTHS = 10, 5  # each gets a search of its own, if the best so far is longer
_SMALL = 1e-9  # as good as 0, but free
CLEAR = 5.0  # nats: a gain that is no accident

Atom = tuple[Factor, ...]
Edit = tuple[float, Iterable[Tree]]  # the nats that it should save, and the ways to make it


class Editor:
    def __init__(self, squares: LeastSquares) -> None:
        self.squares, cells = squares, squares.cells
        self.positive = [column for column in cells if cells[column].min() > 0]
        value = cache(lambda factor: trace(alone(factor), cells)[0])
        atoms, ones = list(self._atoms(value)), np.ones(squares.n_rows)
        values = np.array([math.prod(map(value, atom), start=ones) for atom in atoms])
        sizes = np.abs(values).max(axis=1)
        kept = np.flatnonzero((sizes > 0) & np.isfinite(sizes))
        self.atoms, self.sizes = [atoms[at] for at in kept], sizes[kept]
        self.values = values[kept] / self.sizes[:, None]  # (atoms, rows) the first is 1
        self.prices = np.array([price((Product(math.pi, atom),)) for atom in self.atoms])
        self.is_monomial = np.array([all(type(f.base) is int for f in atom) for atom in self.atoms])
        squares.work += 100 * values.size

    def _atoms(self, value: Any) -> Iterator[Atom]:
        cells, monomials = self.squares.cells, list[Atom]()
        powers = {
            column: [Factor(column), Factor(column, -1.0)][: 1 + (column in self.positive)]
            for column in cells
        }
        for size in range(len(cells) + 1):
            more = [atom for some in combinations(powers.values(), size) for atom in product(*some)]
            if len(monomials) + len(more) > _MONOMIALS:
                break
            monomials += more
        yield from monomials
        angles: list[Tree] = []
        for atom in (atom for atom in monomials if 0 < len(atom) <= 2):
            yield tuple(Factor(column, 2 * power) for column, power, _ in atom)
            if any(factor.power > 0 for factor in atom):
                angles += [alone(*atom), (Product(2.0, atom),)]
            if atom[0].power > 0:
                yield (Factor(alone(*atom), 1.0, Op.LOG),)
        for one, other in combinations(map(Factor, cells), 2):
            angles.append(gap := (Product(1.0, (one,)), Product(-1.0, (other,))))
            yield from [(Factor(gap),), (Factor(gap, 2.0),)]
        angles = [angle for angle in angles if 1 < np.ptp(value(Factor(angle))) < 50]  # radians
        for column in cells:
            share = Product(float(1 / np.ptp(cells[column])), (Factor(column),))  # of its range
            yield from ((Factor((share.times(weight=rate),), 1.0, Op.EXP),) for rate in _RATES)
            if len(np.unique(cells[column])) >= _LEVELS:
                angles += [(share.times(weight=math.pi * n), Product(_SMALL)) for n in _HALF_WAVES]
        for angle in angles if self.squares.n_rows >= 2 * _LEVELS else ():
            yield from [(Factor(angle, 1.0, Op.SIN),), (Factor(angle, 1.0, Op.COS),)]

    def starts(self) -> Iterator[list[Tree]]:
        """A power law, the log of one, a plain sum, and short sums for y, 1/y, y^2 and log(y)."""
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
            inside = alone(*map(Factor, self.positive, [power / scale for power in powers]))
            yield [(Product(scale, (Factor(inside, 1.0, Op.LOG),)), Product(level))]
        weights = _solved(list(cells.values()), response, roots)
        yield [tuple(map(Product, weights, [(), *((Factor(column),) for column in cells)]))]
        yield list(self._short_sums(response, roots))
        for power, is_plain in product((-1.0, 2.0), (True, False)):
            sums = self._short_sums(size**power, trust * size ** (1 - power), is_plain)
            yield [(Product(sign, (Factor(total, 1 / power),)),) for total in sums]
        sums = self._short_sums(np.log(size), trust * size)
        yield [(Product(sign, (Factor(total, 1.0, Op.EXP),)),) for total in sums]

    def _short_sums(
        self, response: Floats, roots: Floats, is_plain: bool = False
    ) -> Iterator[Tree]:
        """By forward selection of atoms. A plain sum has just one, without a function."""
        chosen, barred = [0], is_plain & ~self.is_monomial
        for _ in range(min(1 if is_plain else _START, self.squares.n_rows // 4)):
            known = np.linalg.qr((self.values[chosen] * roots).T)[0]
            residuals = roots * response - known @ (known.T @ (roots * response))
            error = residuals @ residuals
            falls = self._falls(roots, residuals, known)[0]
            costs = self.squares.n_rows / 2 * np.log(np.maximum(1 - falls / error, _SMALL))
            chosen.append(int(np.argmin(costs + self.prices + 1e9 * (barred | (falls == 0)))))
            weights = _solved(list(self.values[chosen[1:]]), response, roots) / self.sizes[chosen]
            yield tuple(map(Product, weights.tolist(), (self.atoms[at] for at in chosen)))

    def edits(self, parent: Fit) -> list[Tree]:
        """The most promising, of those that should earn their price."""
        squares = self.squares
        fit = squares.at(squares.loosened(bracketed(parent.tree)))
        vectors, lengths, _ = np.linalg.svd(squares.tangent(fit).jacobian.T, full_matrices=False)
        known = vectors[:, lengths > 1e-7]
        edits = [edit for site in fit.sites for edit in self._edits_at(site, fit, known)]
        edits.sort(key=lambda edit: -edit[0])
        return [tree for profit, trees in edits[:_TRIED] if profit > 0 for tree in trees]

    def _edits_at(self, site: Site, fit: Fit, known: Floats) -> Iterator[Edit]:
        squares, (weight, factors) = self.squares, site.product
        residuals = fit.residuals - known @ (known.T @ fit.residuals)
        error, slope = residuals @ residuals, _finite(squares.roots * site.slope)
        pull = slope * weight * site.shape

        def gain(fall: Any) -> Any:
            return squares.misfit(error) - squares.misfit(np.maximum(error - fall, 0))

        def best(slope: Floats, count: int, n_atoms: int | None = None) -> Iterator[Any]:
            falls, weights = self._falls(slope, residuals, known, n_atoms)
            profits = gain(falls) - self.prices[:n_atoms]
            for at in np.argsort(-profits, kind="stable")[:count]:
                yield profits[at], Product(float(weights[at] / self.sizes[at]), self.atoms[at])

        # Add a product to the sum.
        for profit, added in best(slope, 2) if site.path[-1] == 0 else ():
            yield profit, [replaced(fit.tree, site.path, site.product, added)]
        # Multiply the product by a new factor.
        for profit, added in best(pull, 2) if factors else ():
            yield profit - BRACKET, self._multiplied(fit, site, added)
        # Put a factor in a bracket, with a constant or a column. Of exp, 1/exp may go there too.
        for place, factor in enumerate(factors):
            signs = (1.0, -1.0) if factor.function is Op.EXP else (1.0,)
            for sign in signs if factor.function or isinstance(factor.base, int) else ():
                power, inside = factor.power * sign, alone(factor._replace(power=sign))
                change = pull * power / site.bases[place] ** sign
                for profit, added in best(change, 1, 1 + len(squares.cells) + len(self.positive)):
                    wrapped = site.product.with_factor(place, Factor((*inside, added), power))
                    yield profit - BRACKET, [replaced(fit.tree, site.path, wrapped)]
        # Multiply the product by a power of each column that it lacks. Settling drops most again.
        if absent := [column for column in self.positive if all(column != f.base for f in factors)]:
            slopes = np.array([pull * np.log(squares.cells[column]) for column in absent]).T
            slopes = _finite(slopes - known @ (known.T @ slopes))
            fall = residuals @ slopes @ np.linalg.lstsq(slopes, residuals, rcond=1e-7)[0]
            wider = site.product.times(*(Factor(column, _SMALL) for column in absent))
            yield gain(fall) - FREE - len(absent), [replaced(fit.tree, site.path, wider)]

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

    def _multiplied(self, fit: Fit, site: Site, added: Product) -> Iterator[Tree]:
        """A product times 1 + `added`, or times another factor that starts out like that."""
        squares, (weight, atom), one = self.squares, added, Product(1.0)
        values = trace(alone(*atom), squares.cells)[0] * np.ones(squares.n_rows)
        reach = weight * values
        options: list[Atom] = [
            (Factor((one, added)),),
            (Factor((one, Product(-weight / (1 + max(reach.max(), 0)), atom)), -1.0),),
            (Factor((Product(weight / (1 + np.abs(reach).max() / 3), atom),), 1.0, Op.EXP),),
        ]
        if values.min() < 0 or not all(isinstance(factor.base, int) for factor in atom):
            options.append(atom)
        else:
            options.append((Factor((Product(1 / values.mean(), atom),), 1.0, Op.TANH),))
        pull = squares.roots * site.slope * site.product.weight * site.shape
        for factors in options:
            new = pull * trace(alone(*factors), squares.cells)[0]
            scale = float(new @ (pull + fit.residuals) / (new @ new))
            yield replaced(fit.tree, site.path, site.product.times(*factors, weight=scale))


class Beam:
    """Edits the least costly trees that it has not yet edited, a few at a time.

    `hazard` adds to a tree's price.
    """

    def __init__(
        self,
        squares: LeastSquares,
        hazard: Callable[[Tree], float],
        should_stop: Callable[[], bool],
    ) -> None:
        self.squares, self.editor = squares, Editor(squares)
        self.hazard, self.should_stop = hazard, should_stop
        self._found: dict[Tree, tuple[float, Fit]] = {}  # by form, which is without free numbers
        self._edited: set[Tree] = set()

    def search(self, known: list[Tree], is_fresh: bool, longest: int, work: float) -> list[Tree]:
        """The least costly tree within each length, rounded, from short to long."""
        for trees in [*([tree] for tree in known), *(self.editor.starts() if is_fresh else ())]:
            self._consider([*trees, *map(self.squares.loosened, trees)], 1, longest)
            if any(map(self._is_final, self._ranked(longest)[:1])):
                break
        self._improve(longest, 0.7 * work)
        for form in self._ranked(longest)[:1]:
            self._consider(list(_swapped(self._found[form][1])), 2, longest)
        for length in _LENGTHS:
            for form in self._ranked(2 * length)[:1]:
                if len(mentions(form)) > length:
                    self._consider([self._found[form][1].tree], 1, length)
                    self._improve(length, self.squares.work + 0.15 * work)
        forms = dict.fromkeys(form for n in range(longest) for form in self._ranked(n + 1)[:1])
        trees = [self.squares.rounded(self._found[form][1]) for form in forms]
        return [tree for tree in trees if self.hazard(tree) < math.inf]

    def _ranked(self, length: int) -> list[Tree]:
        short = (form for form in self._found if len(mentions(form)) <= length)
        return sorted(short, key=lambda form: self._found[form][0])

    def _is_final(self, form: Tree) -> bool:
        """Whether it is a product of simple powers that no edit should improve."""
        is_simple = len(form) == 1 and all(type(b) is int and p for b, p, _ in form[0].factors)
        return is_simple and not self.editor.edits(self._found[form][1])

    def _improve(self, length: int, work: float) -> None:
        # On the way to a law the error falls by leaps. Small gains only fit a noisy table closer.
        stalled, gain = 0, max(CLEAR, self.squares.fits_noise * self.squares.n_rows * _LEAP / 2)
        while stalled < _PATIENCE and (ranked := self._ranked(length)):
            least = self._found[ranked[0]][0]
            fresh = [form for form in ranked if form not in self._edited]
            # One place is for the simplest with the same columns: the others may be past mending.
            columns = set(mentions(ranked[0]))
            others = [form for form in fresh[_BEAM - 1 :] if columns <= set(mentions(form))]
            for form in fresh[: _BEAM - 1] + sorted(others, key=price)[:1]:
                if self.squares.work > work or self.should_stop():
                    return
                self._edited.add(form)
                edits = self.editor.edits(parent := self._found[form][1])
                self._consider(edits, max(2, _SETTLED // len(numbers(parent.sites))), length)
                self._consider([self.squares.thinned(parent)], 1, length)
                self._consider([self.squares.loosened(parent.tree)], 1, length)
                stalled += not edits and form == ranked[0]  # what is left looks like noise
            stalled = 0 if self._found[self._ranked(length)[0]][0] < least - gain else stalled + 1

    def _consider(self, trees: list[Tree], count: int, length: int) -> None:
        """Fit all roughly, then settle the best, and thin those until they are short enough."""
        squares = self.squares
        fits = [squares.fitted(tree, steps=5) for tree in trees if not self.should_stop()]
        fits.sort(key=lambda fit: squares.misfit(fit.error) + price(fit.tree) / 2)
        for fit in fits[:count]:
            for _ in mentions(fit.tree):
                fit = squares.settled(fit.tree)
                if fit.error == math.inf or not mentions(fit.tree) or self.should_stop():
                    break
                cost = squares.cost(fit) + self.hazard(fit.tree)
                form = renumbered(fit.tree, (n * (n in SIMPLE) for n in numbers(fit.sites)))
                if cost < self._found.get(form, (math.inf,))[0]:
                    self._found[form] = cost, fit
                if len(mentions(form)) <= length:
                    break
                fit = squares.fitted(squares.thinned(fit), steps=7)


def _swapped(fit: Fit) -> Iterator[Tree]:
    """With (1 + a)^p for exp(p*a), or the other way: each is a limit of the other."""
    for site in fit.sites:
        for place, (inside, power, function) in enumerate(site.product.factors):
            if isinstance(inside, int):
                continue
            *varying, (level, others) = inside
            if function is Op.EXP:
                new = site.product.with_factor(place, Factor((*inside, Product(1.0))))
                yield replaced(fit.tree, site.path, new)
            elif function is None and not others and level > 0:
                exponent = tuple(part.times(weight=power / level) for part in varying)
                new = site.product.with_factor(place, Factor(exponent, 1.0, Op.EXP))
                yield replaced(fit.tree, site.path, new.times(weight=np.power(level, power)))


def _solved(columns: list[Floats], response: Floats, roots: Floats) -> list[float]:
    """The intercept and the weights of least squares."""
    rows = _finite(np.array([response, np.ones(len(response)), *columns]) * roots)
    sizes = np.abs(rows[1:]).max(axis=1) + 1e-300
    return (np.linalg.lstsq(rows[1:].T / sizes, rows[0])[0] / sizes).tolist()


def _finite(values: Floats) -> Floats:
    return np.nan_to_num(values, posinf=0, neginf=0)

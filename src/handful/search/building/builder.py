"""A beam search for trees, and how the guided search calls it for any loss.

A sum is rebuilt by weighted least squares on the loss's working response, as in a step of Newton's
method. The search then fits and prices the new terms as it does any others.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, combinations_with_replacement
from typing import Any

import numpy as np

from handful.arrays import Flags, Floats
from handful.formula.operators import Op
from handful.search.building.edits import Editor
from handful.search.building.fitting import Fit, LeastSquares
from handful.search.building.trees import (
    MENTION,
    SIMPLE,
    Factor,
    Product,
    Tree,
    express,
    mentions,
    numbers,
    price,
    renumbered,
    tidied,
    trace,
)
from handful.search.candidate import Sums
from handful.search.fitter import Fitted, Fitter
from handful.search.moves import Moves
from handful.search.settings import TUNED
from handful.search.terms import Algebra, Plain, Term, on_arrays

_COLUMNS, _ROWS = 10, 1000  # the most that a build works on
_LENGTHS = 20, 10, 5  # each gets a search of its own, if the best so far is longer
_BEAM, _SETTLED, _PATIENCE = 3, 2, 2
_CLEAR = 5.0  # nats: a gain that is no accident
NOTABLE = 0.05  # the share of a loss that is worth a longer formula
_WORK, _WORK_IF_NOISY = 0.8, 0.05  # of the search's own. Labels and times say less than numbers


@dataclass(frozen=True)
class Built(Term):
    """A product of powers, of columns or of functions of sums"""

    factors: tuple[Factor, ...]

    @property
    def tree(self) -> Tree:
        return (Product(1.0, self.factors),)

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(mentions(self.tree)))

    @property
    def mentions(self) -> int:
        return len(mentions(self.tree))

    @property
    def surcharge(self) -> float:
        return _CLEAR + price(self.tree) - MENTION * len(self.columns)  # those have their own price

    def express(self, algebra: Algebra) -> Any:
        return express(self.tree, algebra)


class Response:
    """What some entries of one sum should add up to; or where the sum is a log, exp of that."""

    def __init__(
        self, fitter: Fitter, sums: Sums, row: int, own: Flags, columns: list[int]
    ) -> None:
        basis, self.loss = fitter.basis, fitter.loss
        scores = fitter.scores(sums)
        derivatives = np.empty((2, *scores.shape), np.float32)
        self.loss.evaluate(basis.sample, sums.outputs, scores, *derivatives)
        gradients, weights = derivatives[:, row].astype(float)
        weights += 1e-30 if self.loss.fits_noise else weights.mean() / 10 + 1e-30
        score = (sums.weights[row] * own) @ basis.values[sums.slots]
        self.values = self.loss.centre + self.loss.unit * (score - gradients / weights)
        self.weights = weights / self.loss.unit**2
        if self.loss.is_relative:
            amounts = np.exp(np.clip(self.loss.centre + score, -300, 300))
            self.values, self.weights = amounts * (1 - gradients / weights), weights / amounts**2
        self.error_a_row = np.mean(gradients**2 / weights)
        self.cells = {column: basis.column(column).astype(float) for column in columns}

    def squares(self, n_rows: int) -> LeastSquares:
        rows = np.random.default_rng(0).permutation(len(self.values))[:n_rows]
        cells = {column: cells[rows] for column, cells in self.cells.items()}
        return LeastSquares(cells, self.values[rows], self.weights[rows], self.loss.fits_noise)

    def hazard(self) -> Callable[[Tree], float]:
        """A price for what a tree does off the rows: infinite if it is singular or wild."""
        generator, box, near = np.random.default_rng(0), dict[int, Floats](), {}
        for column, cells in self.cells.items():
            low, first, third, high = np.quantile(cells, [0, 0.25, 0.75, 1])
            margin = (third - first) / 10
            ends = max(low - margin, 0.9 * low if low >= 0 else -math.inf), high + margin
            box[column] = generator.choice([*ends] * 32 + [*generator.choice(cells, 32)], 512)
            steps = generator.choice([-margin, margin], len(cells))
            near[column] = np.append(
                cells, np.clip(cells + steps, 0.9 * cells if low >= 0 else None, None)
            )
        middle, span = np.median(self.values), np.ptp(self.values)

        def hazard(tree: Tree) -> float:
            least = (values := trace(tree, box)[0]).min()
            # The language gives a number even where there is none, or where it would overflow.
            is_defined = (
                np.abs(express(tree, on_arrays(box.__getitem__)) - values).max() < span / 1000
            )
            is_tame = np.abs(trace(tree, near)[0] - middle).max() < 3 * span
            if not (is_defined and is_tame) or (least <= 0 and self.loss.is_relative):
                return math.inf
            return _CLEAR if least < 0 < self.values.min() else 0.0

        return hazard


class Beam:
    """Edits the least costly trees that it has not yet edited, a few at a time."""

    def __init__(self, response: Response, should_stop: Callable[[], bool]) -> None:
        self.squares, self.hazard = response.squares(_ROWS), response.hazard()
        self.editor, self.should_stop = Editor(self.squares), should_stop
        self.found: dict[Tree, tuple[float, Fit]] = {}  # by form, which is without free numbers
        self.edited: set[Tree] = set()

    def ranked(self, length: float) -> list[Tree]:
        short = (form for form in self.found if len(mentions(form)) <= length)
        return sorted(short, key=lambda form: self.found[form][0])

    def consider(self, trees: Iterable[Tree], count: int, length: int) -> None:
        """Fit all roughly, then settle the best, and thin those until they are short enough."""
        squares = self.squares
        fits = [squares.fitted(tree, steps=7) for tree in trees if not self.should_stop()]
        fits.sort(key=lambda fit: squares.misfit(fit.error) + price(fit.tree) / 2)
        for fit in fits[:count]:
            for _ in range(_COLUMNS):
                fit = squares.settled(fit.tree)
                if fit.error == math.inf or not mentions(fit.tree) or self.should_stop():
                    break
                cost = squares.cost(fit) + self.hazard(fit.tree)
                form = renumbered(fit.tree, (n * (n in SIMPLE) for n in numbers(fit.sites)))
                if cost < self.found.get(form, (math.inf,))[0]:
                    self.found[form] = cost, fit
                if len(mentions(form)) <= length:
                    break
                fit = squares.fitted(squares.thinned(fit), steps=7)

    def improve(self, length: int, work: float) -> None:
        stalled = 0
        while stalled < _PATIENCE and (ranked := self.ranked(length)):
            least = self.found[ranked[0]][0]
            for form in [form for form in ranked if form not in self.edited][:_BEAM]:
                if self.squares.work > work or self.should_stop():
                    return
                self.edited.add(form)
                edits = self.editor.edits(parent := self.found[form][1])
                self.consider((tree for _, trees in edits for tree in trees), _SETTLED, length)
                self.consider([self.squares.thinned(parent)], 1, length)
                stalled += not edits and form == ranked[0]  # what is left looks like noise
            stalled = 0 if self.found[self.ranked(length)[0]][0] < least - _CLEAR else stalled + 1

    def search(self, known: list[Tree], is_fresh: bool, longest: int, work: float) -> list[Fit]:
        """The least costly within each length, from short to long."""
        for trees in [*([tree] for tree in known), *(self.editor.starts() if is_fresh else ())]:
            self.consider(trees, 1, longest)
        lengths = [longest, *(length for length in _LENGTHS if length < longest)]
        for at, length in enumerate(lengths):
            if at:
                longer = self.ranked(lengths[at - 1])
                if not longer or len(mentions(longer[0])) <= length:
                    continue
                self.consider([self.found[longer[0]][1].tree], 1, length)
            self.improve(length, work * (0.7 + 0.3 * at / max(len(lengths) - 1, 1)))
        forms = (form for length in range(longest) for form in self.ranked(length + 1)[:1])
        return [self.found[form][1] for form in dict.fromkeys(forms)]


class Rebuilder:
    """Rebuilds a search's best model, while that keeps changing and there is work to spend."""

    def __init__(self, moves: Moves, work: float) -> None:
        self.moves, self.fitter, self.basis = moves, moves.fitter, moves.basis
        share = _WORK if self.fitter.loss.fits_noise else _WORK_IF_NOISY
        self._work = work * share * moves.vocabulary.term_set.has_interactions
        self._cost, self._read = math.inf, frozenset[int]()  # of the last model that was tried
        self.made: list[Fitted] = []  # all the children so far
        self._built: dict[int, tuple[list[int], list[Tree]]] = {}  # columns and trees, by output

    def is_due(self, parent: Fitted) -> bool:
        scale = self.fitter.loss.loss_scale(self.basis.sample, parent.loss)
        is_better = parent.cost < self._cost - max(_CLEAR, NOTABLE * scale)
        return self._work > 0 and (is_better or not parent.features <= self._read)

    @np.errstate(all="ignore")
    def children(self, parent: Fitted, should_stop: Callable[[], bool]) -> list[Fitted]:
        self._cost, self._read = parent.cost, self._read | parent.features
        sums, fitter = parent.sums, self.fitter
        row = self._neediest(parent)
        columns, output = self._columns(parent, row), int(sums.outputs[row])
        if not columns:
            return []
        if output not in self._built and not self._is_promising(self._response(sums, row, columns)):
            return []
        self.moves.proposer.refresh(parent)
        offers = [offer.slot for offer in self.moves.proposer.wider(parent) if offer.profit > -1]
        columns = self._usable([*columns, *self.basis.columns_of(np.array(offers[:3], int))])
        before, known = self._built.get(output, ([], []))
        known = [tree for tree in known if set(mentions(tree)) <= set(columns)]
        beam = Beam(self._response(sums, row, columns), should_stop)
        longest = int(min(fitter.constraints.max_length, _LENGTHS[0], 3 * len(columns) + 1))
        fits = beam.search(known, not set(columns) <= set(before), longest, 0.6 * self._work)
        trees = [beam.squares.rounded(fit) for fit in fits]
        trees = [tree for tree in trees if beam.hazard(tree) < math.inf]
        self._built[output] = columns, trees[-2:]
        self._work -= beam.squares.work
        rest = ~self._is_own(sums, columns)
        made = [child for tree in trees for child in self._with_tree(sums, row, rest, tree)]
        self.made += made
        if all(child.cost > parent.cost - _CLEAR for child in made):
            self._work /= 4
        return made

    def _neediest(self, parent: Fitted) -> int:
        """Of the sums that may take terms, one of those that err, drawn by how much."""
        first = self.fitter.loss.n_constant(len(parent.sums.outputs))
        if len(parent.sums.outputs) == first + 1:
            return first
        gradients = self.fitter.residuals(parent).derivatives.gradients[first:]
        return first + int(np.square(gradients).sum(axis=1).argmax())

    def _columns(self, parent: Fitted, row: int) -> list[int]:
        """Those of a sum's weightiest terms. A narrow table has so few that all can be tried."""
        slots = parent.sums.slots[np.argsort(-parent.saliency[row], kind="stable")]
        columns = [column for slot in slots.tolist() for column in self.basis.terms[slot].columns]
        n_columns = self.basis.problem.n_columns
        return self._usable([*columns, *range(n_columns if n_columns <= _COLUMNS else 0)])

    def _usable(self, columns: list[int]) -> list[int]:
        """The first few that are amounts, and not words, flags or categories."""
        basis = self.basis
        dense = (c for c in dict.fromkeys(columns) if basis.problem.store.places[c] >= 0)
        amounts = (c for c in dense if len(np.unique(basis.column(c)[:_ROWS])) > 3)
        most = min(_COLUMNS, self.fitter.constraints.max_columns + len(basis.required))
        return [column for _, column in zip(range(int(most)), amounts, strict=False)]

    def _is_own(self, sums: Sums, columns: list[int]) -> Flags:
        """(terms,) those that a tree of these columns stands in for."""
        return np.array(
            [set(self.basis.terms[slot].columns) <= set(columns) for slot in sums.slots]
        )

    def _response(self, sums: Sums, row: int, columns: list[int]) -> Response:
        return Response(self.fitter, sums, row, self._is_own(sums, columns), columns)

    def _is_promising(self, response: Response) -> bool:
        """Whether a plain sum is clearly beaten, by one of logs or with one product of two columns.

        For a number, it is enough that the table is narrow, or that the model in hand beats it.
        """
        self._work -= 5 * TUNED.step_work
        squares = response.squares(_ROWS)
        if squares.fits_noise and self.basis.problem.n_columns <= _COLUMNS:
            return True
        cells = list(squares.cells.values())
        scaled = [(column - column.mean()) / (column.std() or 1) for column in cells]
        products = [a * b for a, b in combinations_with_replacement(scaled, 2)]
        logs = [np.log(column) if column.min() > 0 else column for column in cells]
        residuals, *novel = squares.unexplained([squares.response, *products], scaled)
        error = residuals @ residuals
        errors = [error - (row @ residuals) ** 2 / (row @ row + 1e-300) for row in novel]
        errors.append(np.square(squares.unexplained([squares.response], logs)).sum())
        if squares.fits_noise:
            errors.append(response.error_a_row * squares.n_rows)
        gain = squares.misfit(error, len(cells)) - squares.misfit(max(min(errors), 0), len(cells))
        return gain > _CLEAR + math.log(len(errors))

    def _with_tree(self, sums: Sums, row: int, rest: Flags, tree: Tree) -> Iterator[Fitted]:
        """With the tree in the place of a sum's own terms, in the place of all, and beside them."""
        if self.fitter.loss.is_relative:
            tree = _log_of(tree)
        slots = [self.basis.slot(_term(factors)) for _, factors in tree if factors]
        if not self.basis.facts["scale"][slots].all():
            return
        is_row = np.arange(len(sums.outputs)) == row
        read = self.basis.features_of(np.array(slots)) | {
            *self.basis.problem.encoding.features[mentions(tree)].tolist()
        }
        features = self.basis.problem.encoding.features
        needed = np.array(
            [
                bool(self.basis.terms[slot].features(features) & (self.basis.required - read))
                for slot in sums.slots
            ]
        )
        for kept in dict.fromkeys(map(tuple, (needed, needed | rest, np.ones_like(rest)))):
            child = sums.without(is_row[:, None] & ~np.array(kept) & (sums.slots != 0))
            for slot in slots:
                child = child.with_term(slot, is_row)
            yield self.fitter.pruned(child, effort=3)


def _term(factors: tuple[Factor, ...]) -> Term:
    column = mentions((Product(1.0, factors),))[0]
    return Plain(column) if factors == (Factor(column),) else Built(column, factors)


def _log_of(tree: Tree) -> Tree:
    """As a sum, in which exp has cancelled."""
    (weight, factors), *others = tree
    exponents: list[Any] = [base for base, _, function in factors if function is Op.EXP]
    if others:
        return (Product(1.0, (Factor(tree, 1.0, Op.LOG),)),)
    rest = Product(math.copysign(1, weight), tuple(f for f in factors if f.function is not Op.EXP))
    return tidied((*chain(*exponents), Product(1.0, (Factor((rest,), 1.0, Op.LOG),))))

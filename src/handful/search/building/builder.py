"""How the guided search builds terms for any loss, and when the result counts as a law.

A sum is rebuilt by weighted least squares on the loss's working response, as in a step of Newton's
method. The search then fits and prices the new terms as it does any others.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations_with_replacement, islice
from typing import Any

import numpy as np

from handful.arrays import Flags, Floats
from handful.formula.nodes import Formula
from handful.formula.operators import Op
from handful.formula.simplify import Simplifier
from handful.search.basis import INTERCEPT
from handful.search.building import trees
from handful.search.building.beam import CLEAR, Beam
from handful.search.building.fitting import LeastSquares
from handful.search.building.trees import Factor, Product, Tree, alone, mentions, trace
from handful.search.candidate import Sums
from handful.search.fitter import Fitted, Fitter
from handful.search.moves import Moves
from handful.search.settings import TUNED
from handful.search.terms import Algebra, Plain, Term, on_arrays

_COLUMNS, _ROWS, _LONGEST = 10, 1000, 20  # the most that a build works on
_WORK, _WORK_IF_NOISY = 0.8, 0.05  # of the search's own. Labels and times say less than numbers
_NOTABLE = 0.05  # the share of a loss that is worth another build, or a longer law
_LAW = 0.9  # the share of the variance that a law explains
_PATCH = 15.0  # nats that other terms may gain on a law by luck, as they do on a few rows
_EFFORT = 10


@dataclass(frozen=True)
class Built(Term):
    """A product of powers, of columns or of functions of sums"""

    factors: tuple[Factor, ...]

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(mentions(alone(*self.factors))))

    @property
    def mentions(self) -> int:
        return len(mentions(alone(*self.factors)))

    @property
    def surcharge(self) -> float:
        """Its description, but for the columns, which the search prices itself."""
        return CLEAR + trees.price(alone(*self.factors)) - trees.MENTION * len(self.columns)

    def express(self, algebra: Algebra) -> Any:
        return trees.express(alone(*self.factors), algebra)


class Response:
    """What a tree of some columns should come to, in place of their terms in one of the sums.

    Where the sum is the log of the outcome, the tree is for the outcome itself.
    """

    def __init__(self, fitter: Fitter, sums: Sums, row: int, columns: list[int]) -> None:
        basis, self.loss, scores = fitter.basis, fitter.loss, fitter.scores(sums)
        self.cells = {column: basis.column(column).astype(float) for column in columns}
        self.is_own = np.array([{*basis.terms[slot].columns} <= {*columns} for slot in sums.slots])
        derivatives = np.empty((2, *scores.shape), np.float32)
        self.loss.evaluate(basis.sample, sums.outputs, scores, *derivatives)
        gradients, hessians = derivatives[:, row].astype(float)
        # A row that is not in doubt has no curvature, and would ask for an endless step.
        hessians += 1e-30 if self.loss.fits_noise else hessians.mean() / 10 + 1e-30
        own = (sums.weights[row] * self.is_own) @ basis.values[sums.slots]
        self.values, unit = self.loss.centre + self.loss.unit * own.astype(float), self.loss.unit
        if self.loss.is_relative:
            self.values = unit = np.exp(self.values.clip(-300, 300))
        self.values, self.weights = self.values - unit * gradients / hessians, hessians / unit**2
        self.error_a_row = np.mean(gradients**2 / hessians)  # of the sums as they are

    def squares(self, n_rows: int) -> LeastSquares:
        rows = np.random.default_rng(0).permutation(len(self.values))[:n_rows]
        cells = {column: cells[rows] for column, cells in self.cells.items()}
        return LeastSquares(cells, self.values[rows], self.weights[rows], self.loss.fits_noise)

    def hazard(self, tree: Tree) -> float:
        """A price for what a tree does off the rows: infinite if it is singular or runs away."""
        (box, near), span = self._probes, np.ptp(self.values)
        values = trace(tree, box)[0]
        # The language gives a number even where there is none, or where it would overflow.
        gaps = np.abs(trees.express(tree, on_arrays(box.__getitem__)) - values)
        reach = np.abs(trace(tree, near)[0] - self.values.mean())
        if not (gaps.max() < span / 1000 and reach.max() < 3 * span):
            return math.inf
        if self.loss.is_relative and values.min() <= 0:
            return math.inf
        return CLEAR if values.min() < 0 < self.values.min() else 0.0

    @cached_property
    def _probes(self) -> tuple[dict[int, Floats], dict[int, Floats]]:
        """Corners and edges of a box a little wider than the data; and the rows, a little moved."""
        generator, box, near = np.random.default_rng(0), {}, {}
        for column, cells in self.cells.items():
            low, first, third, high = np.quantile(cells, [0, 0.25, 0.75, 1])
            margin = (third - first) / 10
            below = np.maximum(cells - margin, 0.9 * cells) if low >= 0 else cells - margin
            ends = [below.min(), high + margin] * 32
            box[column] = generator.choice([*ends, *generator.choice(cells, 32)], 512)
            moved = np.where(generator.random(len(cells)) < 0.5, below, cells + margin)
            near[column] = np.append(cells, moved)
        return box, near


class Rebuilder:
    """Rebuilds a search's best model, while that keeps changing and there is work to spend."""

    def __init__(self, moves: Moves, work: float) -> None:
        self.moves, self.fitter, self.basis = moves, moves.fitter, moves.basis
        share = _WORK if self.fitter.loss.fits_noise else _WORK_IF_NOISY
        self.work = work * share * moves.vocabulary.term_set.has_interactions
        self._cost, self._read = math.inf, frozenset[int]()  # of the last model that was tried
        self.made: list[Fitted] = []  # all the children so far
        self._built: dict[int, tuple[set[int], list[Tree]]] = {}  # columns and trees, by output

    def is_due(self, parent: Fitted) -> bool:
        scale = self.fitter.loss.loss_scale(self.basis.sample, parent.loss)
        is_better = parent.cost < self._cost - max(CLEAR, _NOTABLE * scale)
        return self.work > 0 and (is_better or not parent.features <= self._read)

    @np.errstate(all="ignore")
    def children(self, parent: Fitted, should_stop: Callable[[], bool]) -> list[Fitted]:
        self._cost, self._read = parent.cost, self._read | parent.features
        sums, proposer = parent.sums, self.moves.proposer
        # Of the sums that may take terms, the one that errs most.
        first = self.fitter.loss.n_constant(len(sums.outputs))
        gradients = self.fitter.residuals(parent).derivatives.gradients[first:]
        row = first + int(np.square(gradients).sum(axis=1).argmax())
        output = int(sums.outputs[row])
        slots = sums.slots[np.argsort(-parent.saliency[row], kind="stable")].tolist()
        if output not in self._built and not self._is_promising(self._response(sums, row, slots)):
            return []
        proposer.refresh(parent)
        slots += [offer.slot for offer in proposer.wider(parent)[:3] if offer.profit > -1]
        response = self._response(sums, row, slots)
        columns, (before, known) = set(response.cells), self._built.get(output, (set(), []))
        known = [tree for tree in known if columns.issuperset(mentions(tree))]
        beam = Beam(response.squares(_ROWS), response.hazard, should_stop)
        longest = int(min(self.fitter.constraints.max_length, _LONGEST, 3 * len(columns) + 1))
        is_fresh = not (columns <= before or is_law(self.fitter, sums))
        found = beam.search(known, is_fresh, longest, 0.6 * self.work)
        if should_stop():  # a search that goes on must start this build again
            self._cost, columns = math.inf, set()
        self._built[output] = columns, found[-2:]
        made = [child for tree in found for child in self._with(tree, sums, row, response.is_own)]
        self.made += made
        self.work -= beam.squares.work
        if all(child.cost > parent.cost - CLEAR for child in made):
            self.work /= 4
        return made

    def _response(self, sums: Sums, row: int, slots: list[int]) -> Response:
        """For the first few columns of these terms that are amounts, and not words or flags."""
        basis, problem = self.basis, self.basis.problem
        columns = [column for slot in slots for column in basis.terms[slot].columns]
        if problem.n_columns <= _COLUMNS:
            columns += range(problem.n_columns)
        dense = (column for column in dict.fromkeys(columns) if problem.store.places[column] >= 0)
        amounts = (column for column in dense if len(np.unique(basis.column(column))) > 3)
        most = min(_COLUMNS, self.fitter.constraints.max_columns + len(basis.required))
        return Response(self.fitter, sums, row, list(islice(amounts, int(most))))

    def _is_promising(self, response: Response) -> bool:
        """Whether a plain sum is clearly beaten, by one of logs or with one product of two columns.

        For a number, it is enough that the table is narrow, or that the model in hand beats it.
        """
        self.work -= 5 * TUNED.step_work
        squares = response.squares(_ROWS)
        cells = list(squares.cells.values())
        if not cells or (squares.fits_noise and self.basis.problem.n_columns <= _COLUMNS):
            return bool(cells)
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
        return gain > CLEAR + math.log(len(errors))

    def _with(self, tree: Tree, sums: Sums, row: int, is_own: Flags) -> Iterator[Fitted]:
        """With the tree in place of all the sum's terms, in place of its own, and beside them."""
        basis, is_row = self.basis, np.arange(len(sums.outputs)) == row
        parts = _log_of(tree) if self.fitter.loss.is_relative else tree
        slots = [basis.slot(_term(factors)) for _, factors in parts if factors]
        if not basis.facts["scale"][slots].all():
            return
        features = basis.problem.encoding.features
        unread = basis.required - {*features[mentions(tree)].tolist()}
        stays = np.array(
            [bool(basis.terms[slot].features(features) & unread) for slot in sums.slots]
        )
        stays |= sums.slots == INTERCEPT
        for kept in dict.fromkeys(map(tuple, (stays, stays | ~is_own, np.ones_like(stays)))):
            child = sums.without(is_row[:, None] & ~np.array(kept))
            for slot in slots:
                child = child.with_term(slot, is_row)
            yield self.fitter.pruned(child, effort=3)

    def law(self, best: Fitted) -> Fitted | None:
        """The shortest law that costs about as little as any, and as the best of all models."""
        basis, most = self.basis, self.fitter.constraints.max_columns
        if basis.problem.groups is not None:
            return None  # a group's rows are less evidence than they seem, as only folds can tell
        slack = _NOTABLE * self.fitter.loss.loss_scale(basis.sample, 0)
        laws = {
            child: child.cost + trees.FREE * len(child.sums.slots)  # a weight is a free number
            for child in self.made
            if child.cost < best.cost + slack + _PATCH and child.width <= most
            if child.length <= best.length or child.cost < best.cost  # or else it is outdone
            if basis.reads_required(child.sums.slots) and is_law(self.fitter, child.sums)
        }
        good = [law for law, cost in laws.items() if cost <= min(laws.values()) + slack]
        return min(good, key=lambda law: (law.length, laws[law]), default=None)


def _term(factors: tuple[Factor, ...]) -> Term:
    column = mentions(alone(*factors))[0]
    return Plain(column) if factors == (Factor(column),) else Built(column, factors)


def _log_of(tree: Tree) -> Tree:
    """As a sum, in which exp has cancelled."""
    (weight, factors), *others = tree
    if others:
        return alone(Factor(tree, 1.0, Op.LOG))
    exponents: list[Any] = [base for base, _, function in factors if function is Op.EXP]
    rest = Product(math.copysign(1, weight), tuple(f for f in factors if f.function is not Op.EXP))
    return trees.tidied((*chain(*exponents), *alone(Factor((rest,), 1.0, Op.LOG))))


def is_law(fitter: Fitter, sums: Sums) -> bool:
    """Whether one sum was built whole, and explains nearly all of a number."""
    types = {type(fitter.basis.terms[slot]) for slot in sums.slots[1:].tolist()}
    if not (fitter.loss.fits_noise and Built in types and types <= {Built, Plain}):
        return False
    gain = fitter.fit(Sums.constants(1)).loss - fitter.fit(sums, _EFFORT).loss
    return gain > -math.log(1 - _LAW) * fitter.loss.loss_scale(fitter.basis.sample, 0)


@np.errstate(all="ignore")
def polished(fitter: Fitter, sums: Sums) -> Formula | None:
    """A law without shrinkage or a needless intercept, to the digits that the rows support."""
    sums = fitter.fit(sums, _EFFORT).sums
    basis, loss, slots = fitter.basis, fitter.loss, sums.slots[1:]
    weights = loss.unit * sums.weights[0, 1:] / basis.facts["scale"][slots]
    level = loss.centre + loss.unit * sums.weights[0, 0] - weights @ basis.facts["centre"][slots]
    terms = [basis.terms[slot] for slot in slots.tolist()]
    parts = (term.factors if isinstance(term, Built) else (Factor(term.column),) for term in terms)
    tree: Tree = (*map(Product, weights.tolist(), parts), Product(float(level)))
    if loss.is_relative:
        tree = alone(Factor(tree, 1.0, Op.EXP))
    columns = basis.columns_of(slots)
    response = Response(fitter, sums, 0, columns)
    squares = response.squares(10 * _ROWS)
    fit = squares.settled(tree)
    if fit.error == math.inf or set(mentions(fit.tree)) != set(columns):
        return None
    short = squares.rounded(fit)
    if response.hazard(short) == math.inf:
        return None
    builder = Simplifier()
    nodes = Algebra(lambda at: builder.add(basis.problem.leaf(at)), builder.constant, builder.call)
    return builder.formula(trees.express(short, nodes))

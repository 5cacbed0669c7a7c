"""A law: one built formula that explains nearly all of a number."""

import math
from collections.abc import Iterable

import numpy as np

from handful.formula.nodes import Formula
from handful.formula.operators import Op
from handful.formula.simplify import Simplifier
from handful.search.building.builder import NOTABLE, Built, Response
from handful.search.building.trees import FREE, Factor, Product, Tree, express, mentions
from handful.search.candidate import Sums
from handful.search.fitter import Fitted, Fitter
from handful.search.terms import Algebra, Plain

_LAW = 0.9  # the share of the variance that it explains
_PATCH = 15.0  # nats that other terms may gain on it by luck, as they do on a few rows
_ROWS, _EFFORT = 10_000, 10


def law_among(fitter: Fitter, models: Iterable[Fitted], best: Fitted) -> Fitted | None:
    """The shortest law that costs about as little as any, and as the best of all models."""
    basis, most = fitter.basis, fitter.constraints.max_columns
    slack = NOTABLE * fitter.loss.loss_scale(basis.sample, 0)
    laws = {
        model: model.cost + FREE * len(model.sums.slots)  # a weight is one more constant
        for model in models
        if model.cost < best.cost + slack + _PATCH and model.width <= most
        if basis.reads_required(model.sums.slots) and is_law(fitter, model.sums)
    }
    good = [law for law, cost in laws.items() if cost <= min(laws.values()) + slack]
    return min(good, key=lambda law: (law.length, laws[law]), default=None)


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
        tree = (Product(1.0, (Factor(tree, 1.0, Op.EXP),)),)
    columns = basis.columns_of(slots)
    response = Response(fitter, sums, 0, np.ones(len(sums.slots), bool), columns)
    squares = response.squares(_ROWS)
    fit = squares.settled(tree)
    if fit.error == math.inf or set(mentions(fit.tree)) != set(columns):
        return None
    short = squares.rounded(fit)
    if response.hazard()(short) == math.inf:
        return None
    builder = Simplifier()
    nodes = Algebra(lambda at: builder.add(basis.problem.leaf(at)), builder.constant, builder.call)
    return builder.formula(express(short, nodes))

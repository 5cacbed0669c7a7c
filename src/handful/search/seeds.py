"""The first generation: sums of every width, by forward selection and backward elimination."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from handful.arrays import Floats, Ints
from handful.search.basis import Basis, scaled_columns
from handful.search.candidate import Sums
from handful.search.fitter import Fitted, Fitter, Mode, by_cost
from handful.search.loss import OneAgainstRest
from handful.search.moves import Moves, open_part
from handful.search.screening import best_places
from handful.search.settings import TUNED
from handful.search.vocabulary import Vocabulary

_SIGNIFICANCE = 0.05
_NARROW, _FEW_WEIGHTS = 12, 60  # within either, a model of every width is kept

_LEAST_START = 3 * TUNED.usual_width  # columns, so that elimination has a choice under any limit

Stop = Callable[[], bool]
Grow = Callable[[Moves, Fitted, int, Stop], dict[int, Fitted]]  # its sums are by width


def simplest(fitter: Fitter, vocabulary: Vocabulary) -> Fitted:
    """A constant for each of the loss's outputs, with any required columns."""
    sums, problem = Sums.constants(fitter.loss.n_outputs), fitter.basis.problem
    is_open = np.arange(len(sums.outputs)) >= fitter.loss.n_references
    for column in np.flatnonzero(np.isin(problem.encoding.features, [*fitter.basis.required])):
        sums = sums.with_term(fitter.basis.slot(vocabulary.required(int(column))), is_open)
    return fitter.fit(sums, effort=3)


def significant_features(moves: Moves, bare: Fitted) -> frozenset[int]:
    """Those that would improve these sums by more than the luckiest could, each by itself."""
    fitter = moves.fitter
    gains = moves.vocabulary.screen.gains(fitter.residuals(bare).derivatives, 0.1)
    luck = fitter.penalties.column + np.log(fitter.loss.n_outputs / _SIGNIFICANCE)
    return frozenset(moves.basis.problem.encoding.features[gains.max(axis=0) > luck].tolist())


def forward(moves: Moves, start: Fitted, limit: int, should_stop: Stop) -> Iterator[Fitted]:
    """Add the best column each time, screening again whenever the width has grown by half."""
    fitted, next_screen, features = start, 0, moves.basis.features
    for step in range(limit):
        if step >= next_screen:
            moves.proposer.refresh(fitted)
            next_screen = step + 1 + step // 2
        offers = moves.proposer.wider(fitted)
        allowed = [
            offer for offer in offers if len(fitted.features | features[offer.slot]) <= limit
        ]
        if not allowed:
            return
        fitted = moves.accept(fitted, allowed[0])
        yield fitted
        if should_stop():
            return


def is_kept(width: int, sums: Sums) -> bool:
    """Large models are dear to finish, and one more column changes little: keep round widths."""
    is_small = width <= _NARROW or width * len(sums.outputs) <= _FEW_WEIGHTS
    return is_small or width % (5 if width <= 30 else 10) == 0


def usual_width(n_outputs: int) -> int:
    """Accurate and still readable. Many classes need a column each."""
    return max(TUNED.usual_width, n_outputs)


def forward_path(moves: Moves, start: Fitted, limit: int, should_stop: Stop) -> dict[int, Fitted]:
    """By forward selection alone, for terms that only their own screen can find."""
    heavy = _under(moves, mode=Mode.SELECTION, fixed_ridge=_heavy_ridge(moves.fitter))
    chosen = list(forward(heavy, heavy.fitter.fit(start.sums), limit, should_stop))
    kept = [
        fitted for fitted in chosen if is_kept(fitted.width, fitted.sums) or fitted is chosen[-1]
    ]
    return {fitted.width: moves.fitter.fit(fitted.sums, effort=2) for fitted in kept}


def stepwise_path(moves: Moves, start: Fitted, limit: int, should_stop: Stop) -> dict[int, Fitted]:
    """At each width, the less costly of forward selection and backward elimination."""
    light, usual = moves.fitter, usual_width(len(start.sums.outputs))
    path = forward_path(moves, start, min(limit, usual), should_stop)
    if not path or should_stop():
        return path
    strong = _under(moves, mode=Mode.ELIMINATION)
    fitted = _widened(strong, start, path[max(path)], max(limit, _LEAST_START))
    widest = min(limit, fitted.width)
    for width in range(widest, 0, -1):
        if (width == widest or is_kept(width, start.sums)) and not should_stop():
            fitted = strong.narrowed(fitted, width)
            greedy = path.get(fitted.width)
            if greedy is None or (
                greedy.features != fitted.features
                and fitted.cost < strong.fitter.fit(greedy.sums, effort=2).cost
            ):
                path[fitted.width] = light.fit(fitted.sums, effort=2)
    return dict(sorted(path.items()))


def _heavy_ridge(fitter: Fitter) -> float:
    return fitter.penalties.row * TUNED.heavy_ridge_rows


def _under(moves: Moves, **penalties: Any) -> Moves:
    return Moves(moves.fitter.but(moves.fitter.loss.for_shrinkage(), **penalties), moves.vocabulary)


def by_turns(moves: Moves, start: Fitted, n_turns: int, should_stop: Stop) -> list[Fitted]:
    """Models of each length, in which every class has chosen its own terms.

    At its turn, a class adds the term that best tells it from the rest, and then tries its terms in
    other shapes.
    """
    basis, vocabulary, n_classes = moves.basis, moves.vocabulary, len(start.sums.outputs)
    ridge = TUNED.turn_ridge + moves.fitter.penalties.n_rows / n_classes / 100
    joint = moves.fitter.but(mode=Mode.SELECTION, fixed_ridge=ridge)
    pools: list[dict[int, None]] = [{} for _ in range(n_classes)]
    fitted = joint.fit(start.sums)
    path: list[Fitted] = []
    while len(path) < n_turns and not should_stop():
        gains = vocabulary.screen.gains(joint.residuals(fitted).derivatives, ridge)
        bids = joint.scores(fitted.sums)
        parts = [fitted.sums.subset(np.array([output])) for output in range(n_classes)]
        for output, pool in enumerate(pools):
            for column in best_places(gains[output], TUNED.shortlist):
                pool |= dict.fromkeys(map(basis.slot, vocabulary.transforms(column)))
            own = Moves(joint.but(OneAgainstRest(basis.sample, output, bids)), vocabulary)
            own.proposer.pool = pool
            others = parts[:output] + parts[output + 1 :]
            taken = basis.features_of(np.concatenate([part.slots for part in others]))
            parts[output] = _take_turn(own, own.fitter.fit(parts[output]), taken).sums
            bids[output] = own.fitter.scores(parts[output])[0]
        fitted = joint.fit(Sums.stacked(parts))
        path.append(moves.fitter.fit(fitted.sums, effort=2))
    return path


def _take_turn(moves: Moves, fitted: Fitted, taken: frozenset[int]) -> Fitted:
    """`taken` are the features that the other classes read."""
    basis, limit = moves.basis, moves.fitter.constraints.max_columns

    read = taken | fitted.features
    offers = moves.proposer.wider(fitted)
    if allowed := [offer for offer in offers if len(read | basis.features[offer.slot]) <= limit]:
        longer = moves.accept(fitted, allowed[0])
        if not fitted.width or fitted.loss - longer.loss > TUNED.dead * moves.fitter.penalties.nat:
            fitted = longer
    for _ in range(2):
        fitted = min([fitted, *moves.reshape_term(fitted)], key=by_cost)
    return fitted


def _widened(moves: Moves, start: Fitted, greedy: Fitted, count: int) -> Fitted:
    """So many columns, from those of the greedy sums and those that are best alone."""
    fitter, basis, vocabulary = moves.fitter, moves.basis, moves.vocabulary
    derivatives = open_part(fitter.loss, fitter.residuals(start).derivatives)
    ridge = _heavy_ridge(fitter)
    gains = vocabulary.screen.gains(derivatives, ridge).sum(axis=0)
    found = basis.columns_of(greedy.sums.slots)
    others = best_places(np.where(gains > 0, gains, -np.inf), count + TUNED.contenders)
    kept = _eliminated(basis, np.union1d(found, others).astype(int), derivatives.gradients, count)
    options = [vocabulary.transforms(column) for column in kept if column not in found]
    merits = moves.proposer.best_terms(start, options, derivatives, ridge)
    added = [slot for slot, merit in merits.items() if merit > 0 and basis.features[slot]]
    sums = greedy.sums.over([*greedy.sums.slots.tolist(), *added])
    sums.used[-len(derivatives.gradients) :, len(greedy.sums.slots) :] = True
    return fitter.fit(sums, effort=2)


def _eliminated(basis: Basis, columns: Ints, gradients: Floats, count: int) -> list[int]:
    """Fit the gradients by ridge regression and drop the least weighty tenth, until so many remain.

    One Gram matrix serves every step, however many sums there are.
    """
    rows, weights = basis.sample.rows, basis.sample.weights
    # Like a log for large values, as the terms of such columns will be.
    cells = np.arcsinh(scaled_columns(basis.problem.store, columns, rows, basis.shares))
    cells -= (cells @ basis.shares.astype(np.float32))[:, None]
    gram = (cells * weights) @ cells.T + TUNED.heavy_ridge_rows * np.eye(len(cells))
    pulls, kept = cells @ gradients.T, np.arange(len(cells))
    while len(kept) > count:
        sizes = np.square(np.linalg.solve(gram[np.ix_(kept, kept)], pulls[kept])).sum(axis=1)
        kept = kept[best_places(sizes, max(count, len(kept) * 9 // 10))]
    return columns[kept].tolist()

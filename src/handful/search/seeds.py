"""The first generation: sums of every width, by forward selection and backward elimination."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from handful.arrays import Floats, Ints
from handful.search.basis import Basis, scaled_columns
from handful.search.candidate import Sums
from handful.search.fitter import Fitted, Fitter, Penalties
from handful.search.moves import Moves, open_part
from handful.search.screening import best_places
from handful.search.settings import TUNED
from handful.search.vocabulary import Vocabulary

_SIGNIFICANCE = 0.05
_NARROW, _FEW_WEIGHTS = 12, 60  # within either, a model of every width is kept

_LEAST_START = 3 * TUNED.usual_width  # columns, so that elimination has a choice under any limit

Stop = Callable[[], bool]
SteadyPath = Callable[[Moves, Fitted, int, Stop], dict[int, Fitted]]  # its sums are by width


def simplest(fitter: Fitter, vocabulary: Vocabulary) -> Fitted:
    """A constant for each of the loss's roles, with any required columns."""
    sums, problem = Sums.constants(fitter.loss.n_roles), fitter.basis.problem
    n_sums = len(sums.roles)
    is_open = np.arange(n_sums) >= n_sums - fitter.loss.freedom(n_sums)  # the rest are references
    for column in np.flatnonzero(np.isin(problem.encoding.sources, [*fitter.basis.required])):
        sums = sums.with_term(fitter.basis.slot(vocabulary.required(int(column))), is_open)
    return fitter.fit(sums, effort=3)


def sure_sources(moves: Moves, bare: Fitted) -> frozenset[int]:
    """Those that would improve these sums by more than the luckiest could, each by itself."""
    fitter = moves.fitter
    gains = moves.vocabulary.screen.gains(fitter.residuals(bare).derivatives, 0.1)
    luck = fitter.penalties.column + np.log(fitter.loss.n_roles / _SIGNIFICANCE)
    is_sure = gains.max(axis=0) > luck
    return frozenset(moves.basis.problem.encoding.sources[is_sure].tolist())


def forward(
    moves: Moves, start: Fitted, limit: int, should_stop: Callable[[], bool]
) -> Iterator[Fitted]:
    """Add the best column each time, screening again whenever the width has grown by half."""
    fitted, next_screen, sources = start, 0, moves.basis.sources
    for step in range(limit):
        if step >= next_screen:
            moves.proposer.refresh(fitted, pairs=step == 0 and not moves.fitter.penalties.heavy)
            next_screen = step + 1 + step // 2
        offers = moves.proposer.wider(fitted)
        allowed = [it for it in offers if len(fitted.sources | sources[it.slot]) <= limit]
        if not allowed:
            return
        fitted = moves.accept(fitted, allowed[0])
        yield fitted
        if should_stop():
            return


def backward(moves: Moves, fitted: Fitted, should_stop: Callable[[], bool]) -> Iterator[Fitted]:
    """Drop the least useful tenth each time, which keeps columns that help only together."""
    while fitted.width and not should_stop():
        yield fitted
        fitted = moves.narrowed(fitted, fitted.width - 1 - fitted.width // 10)


def is_kept(width: int, sums: Sums) -> bool:
    """Large models are dear to finish, and one more column changes little: keep round widths."""
    is_small = width <= _NARROW or width * len(sums.roles) <= _FEW_WEIGHTS
    return is_small or width % (5 if width <= 30 else 10) == 0


def usual_width(n_roles: int) -> int:
    """Accurate and still readable. Many classes need a column each."""
    return max(TUNED.usual_width, n_roles)


def forward_path(moves: Moves, start: Fitted, limit: int, should_stop: Stop) -> dict[int, Fitted]:
    """By forward selection alone, for terms that only their own screen can find."""
    heavy = _under(moves, moves.fitter.penalties.steady())
    chosen = list(forward(heavy, heavy.fitter.fit(start.sums), limit, should_stop))
    kept = [it for it in chosen if is_kept(it.width, it.sums) or it is chosen[-1]]
    return {it.width: moves.fitter.fit(it.sums, effort=2) for it in kept}


def steady_path(moves: Moves, start: Fitted, limit: int, should_stop: Stop) -> dict[int, Fitted]:
    """At each width, the less costly of forward selection and backward elimination."""
    light, usual = moves.fitter, usual_width(len(start.sums.roles))
    path = forward_path(moves, start, min(limit, usual), should_stop)
    if not path or should_stop():
        return path
    firmness = light.penalties.firmness * TUNED.firmer
    firm = _under(moves, replace(light.penalties, parsimony=0.0, firmness=firmness))
    fitted = _widened(firm, start, path[max(path)], max(limit, _LEAST_START))
    widest = min(limit, fitted.width)
    for width in range(widest, 0, -1):
        if (width == widest or is_kept(width, start.sums)) and not should_stop():
            fitted = firm.narrowed(fitted, width)
            rival = path.get(fitted.width)
            is_same = rival is not None and rival.sources == fitted.sources
            if not is_same and (rival is None or fitted.cost < firm.fitter.fit(rival.sums, 2).cost):
                path[fitted.width] = light.fit(fitted.sums, effort=2)
    return dict(sorted(path.items()))


def _under(moves: Moves, penalties: Penalties) -> Moves:
    fitter = Fitter(moves.basis, moves.fitter.loss.for_shrinkage(), penalties)
    return Moves(fitter, moves.vocabulary)


def _widened(moves: Moves, start: Fitted, greedy: Fitted, count: int) -> Fitted:
    """So many columns, from those of the greedy sums and those that are best alone."""
    fitter, basis, vocabulary = moves.fitter, moves.basis, moves.vocabulary
    derivatives = open_part(fitter.loss, fitter.residuals(start).derivatives)
    ridge = fitter.penalties.steady().ridge(count)
    gains = vocabulary.screen.gains(derivatives, ridge).sum(axis=0)
    found = basis.columns_of(greedy.sums.slots)
    rivals = best_places(np.where(gains > 0, gains, -np.inf), count + TUNED.rivals)
    kept = _eliminated(basis, np.union1d(found, rivals).astype(int), derivatives.gradients, count)
    options = [vocabulary.openings(it) for it in kept if it not in found]
    merits = moves.proposer.best_terms(options, derivatives, ridge)
    added = [slot for slot, merit in merits.items() if merit > 0 and basis.sources[slot]]
    sums = greedy.sums.over([*greedy.sums.slots.tolist(), *added])
    sums.used[-len(derivatives.gradients) :, len(greedy.sums.slots) :] = True
    return fitter.fit(sums, effort=2)


def _eliminated(basis: Basis, columns: Ints, gradients: Floats, count: int) -> list[int]:
    """Fit the gradients by ridge regression and drop the least weighty tenth, until so many remain.

    One Gram matrix serves every step, however many sums there are.
    """
    rows, weights = basis.points.rows, basis.points.weights
    # Like a log for large values, as the terms of such columns will be.
    cells = np.arcsinh(scaled_columns(basis.problem.store, columns, rows, basis.shares))
    cells -= (cells @ basis.shares.astype(np.float32))[:, None]
    gram = (cells * weights) @ cells.T + TUNED.steady_rows * np.eye(len(cells))
    pulls, kept = cells @ gradients.T, np.arange(len(cells))
    while len(kept) > count:
        sizes = np.square(np.linalg.solve(gram[np.ix_(kept, kept)], pulls[kept])).sum(axis=1)
        kept = kept[best_places(sizes, max(count, len(kept) * 9 // 10))]
    return columns[kept].tolist()

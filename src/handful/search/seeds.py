"""The first generation: sums of every width and of every length, by forward selection."""

from collections.abc import Callable, Iterator

import numpy as np

from handful.search.candidate import Sums
from handful.search.fitter import Fitted, Fitter, by_cost
from handful.search.loss import OneAgainstRest
from handful.search.moves import Moves
from handful.search.screening import best_places
from handful.search.settings import TUNED
from handful.search.vocabulary import Vocabulary

_SIGNIFICANCE = 0.05
_FEW_WEIGHTS = 40  # up to here, a model of every width is kept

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
    """Add the best columns each time, screening again whenever the width has grown by half."""
    fitted, added, next_screen = start, 0, 0
    while added < limit:
        if added >= next_screen:
            moves.proposer.refresh(fitted)
            next_screen = added + 1 + added // 2
        sums, read = fitted.sums, fitted.features
        goal = _next_width(fitted) if moves.fitter.penalties.is_cautious else fitted.width + 1
        for offer in moves.proposer.wider(fitted):
            wider = read | moves.basis.features[offer.slot]
            if len(read) < goal and len(read) < len(wider) <= limit:
                sums, read, added = sums.with_term(offer.slot, offer.joins), wider, added + 1
        if sums is fitted.sums:
            return
        yield (fitted := moves.fitter.pruned(sums))
        if should_stop():
            return


def _next_width(fitted: Fitted) -> int:
    """Under a heavy ridge one more column changes little, so wide sums grow by a fifth at once."""
    widths = range(fitted.width + 1, fitted.width + 2 + fitted.width // 5)
    return next((width for width in widths if is_kept(width, fitted.sums)), widths[-1])


def checked_sizes(largest: int) -> list[int]:
    """0, 1, 2, ..., and then in steps of about a third."""
    sizes = *range(13), 15, 20, 25, 30, 40, 50, 70, *range(100, largest, 50)
    return [*(size for size in sizes if size < largest), largest]


def is_kept(width: int, sums: Sums) -> bool:
    """Large models are dear to finish, and one more column changes little: keep round widths."""
    return width * len(sums.outputs) <= _FEW_WEIGHTS or width in checked_sizes(width + 1)


def cautious_path(moves: Moves, start: Fitted, limit: int, should_stop: Stop) -> dict[int, Fitted]:
    """Columns are chosen under a heavy ridge, and then fitted under the usual one.

    With few rows, some column always seems to mend the last errors. A heavy ridge leaves errors on
    every row, so that no few rows choose the next column: it must be of use by itself.
    """
    light, ridge = moves.fitter, moves.fitter.penalties.row * TUNED.heavy_ridge_rows
    heavy = light.but(light.loss.for_shrinkage(), is_cautious=True, fixed_ridge=ridge)
    chosen = list(
        forward(Moves(heavy, moves.vocabulary), heavy.fit(start.sums), limit, should_stop)
    )
    kept = [
        fitted for fitted in chosen if is_kept(fitted.width, fitted.sums) or fitted is chosen[-1]
    ]
    return {fitted.width: light.fit(fitted.sums, effort=2) for fitted in kept}


def by_turns(moves: Moves, start: Fitted, n_turns: int, should_stop: Stop) -> list[Fitted]:
    """Models of each length, in which every class has chosen its own terms.

    At its turn, a class adds the term that best tells it from the rest, and then tries a threshold
    in place of one of its terms.
    """
    basis, vocabulary, n_classes = moves.basis, moves.vocabulary, len(start.sums.outputs)
    pools: list[dict[int, None]] = [{} for _ in range(n_classes)]
    fitted, tallness = start, moves.fitter.penalties.n_rows / n_classes / 100
    path: list[Fitted] = []
    while len(path) < n_turns and not should_stop():
        ridge = TUNED.turn_ridge * max(1, len(path)) + tallness
        joint = moves.fitter.but(is_cautious=True, fixed_ridge=ridge)
        gains = vocabulary.screen.gains(joint.residuals(fitted).derivatives, ridge)
        # For each class, the pooled bids of those before it, and of those after it.
        bids = joint.scores(fitted.sums)
        before = np.full_like(bids[0], -np.inf)
        after = np.logaddexp.accumulate([before, *bids[:0:-1]])[::-1]
        parts = [fitted.sums.subset(np.array([output])) for output in range(n_classes)]
        for output, pool in enumerate(pools):
            for column in best_places(gains[output], TUNED.shortlist):
                pool |= dict.fromkeys(map(basis.slot, vocabulary.transforms(column)))
            loss = OneAgainstRest(basis.sample, output, np.logaddexp(before, after[output]))
            own = Moves(joint.but(loss), vocabulary)
            own.proposer.pool = pool
            others = parts[:output] + parts[output + 1 :]
            taken = basis.features_of(np.concatenate([part.slots for part in others]))
            parts[output] = _take_turn(own, own.fitter.fit(parts[output]), taken).sums
            before = np.logaddexp(before, own.fitter.scores(parts[output])[0])
        fitted = joint.fit(Sums.stacked(parts))
        path.append(moves.fitter.fit(fitted.sums, effort=2))
    return path


def _take_turn(moves: Moves, fitted: Fitted, taken: frozenset[int]) -> Fitted:
    """`taken` are the features that the other classes read."""
    basis, limit, nat = (
        moves.basis,
        moves.fitter.constraints.max_columns,
        moves.fitter.penalties.nat,
    )
    read, longer = taken | fitted.features, fitted
    offers = moves.proposer.wider(fitted)
    if allowed := [offer for offer in offers if len(read | basis.features[offer.slot]) <= limit]:
        longer = moves.accept(fitted, allowed[0])
    saved = (fitted.loss - longer.loss) / nat
    if fitted.width and saved < 2 * TUNED.threshold_price:  # no threshold could then earn its price
        return longer if saved > TUNED.dead else fitted
    return min([longer, *moves.reshape_term(longer, may_simplify=False)], key=by_cost)

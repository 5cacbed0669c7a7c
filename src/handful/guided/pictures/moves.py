"""The moves that only pictures have, between axes; and the picture that a search starts from."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np

from handful.guided.fitter import Fitted
from handful.guided.moves import Move, Moves
from handful.guided.sums import Sums
from handful.guided.terms import Family


class PictureMoves(Moves):
    def repertoire(self) -> list[Move]:
        return [*super().repertoire(), self.rearrange, self.move_term]

    def rearrange(self, parent: Fitted) -> Iterator[Fitted]:
        """Shake every term onto every axis, so that classes can pass each other; then prune."""
        sums, size = parent.sums, self.generator.choice((0.1, 0.5, 2.0))
        shake = np.array([self.generator.gauss(0, size) for _ in range(sums.weights.size)])
        weights = sums.weights + shake.reshape(sums.weights.shape)
        yield self.fitter.pruned(sums._replace(weights=weights, used=np.ones_like(sums.used)), 4)

    def move_term(self, parent: Fitted) -> Iterator[Fitted]:
        """Hand a term over from one axis to another."""
        sums = parent.sums
        if len(sums.slots) > 1:
            place = self.generator.randrange(1, len(sums.slots))
            used, weights = sums.used.copy(), sums.weights.copy()
            shift = self.generator.randrange(1, max(2, len(sums.roles)))
            used[:, place] = np.roll(used[:, place], shift)
            weights[:, place] = 0.1 * used[:, place]
            yield self.fitter.pruned(sums._replace(weights=weights, used=used), 2)


def first_axes(teams: Moves, team: Fitted, n_axes: int, max_columns: int) -> Sums:
    """Each axis starts as one column that joins this bare team: an empty axis has no gradient."""
    fitter, vocabulary, terms = teams.fitter, teams.vocabulary, []
    teams.proposer.refresh(team)
    for _ in range(min(n_axes, max_columns)):
        if offers := teams.proposer.wider(team):
            team = teams.accept(team, offers[0])
            terms.append(fitter.basis.terms[offers[0].slot])
    # With fewer columns than axes, other terms of the same ones must do.
    column = terms[0].column if terms else 0
    terms += [vocabulary.product(column, column), vocabulary.any(Family.THRESHOLD, column)]
    sums = Sums.constants(n_axes)
    for axis, term in zip(np.eye(n_axes, dtype=bool), cycle(terms)):
        sums = sums.with_term(fitter.basis.slot(term), axis)
    sums.weights[:, 1:] = sums.used[:, 1:]
    return sums


def main_axes(team: Sums, n_axes: int) -> Sums:
    """The directions in which a team's bids differ most, as axes over all its terms."""
    bids = team.weights[:, 1:] - team.weights[:, 1:].mean(axis=0)
    weights = np.pad(np.linalg.svd(bids)[2][:n_axes], ((0, 0), (1, 0)))
    return Sums(team.slots, weights, np.ones(weights.shape, bool), np.arange(n_axes))

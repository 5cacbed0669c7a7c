"""The guided search: SBB's teams, points and selection, over learners that are sums of terms."""

import random
from typing import NamedTuple

import numpy as np

from handful.engine.arrays import Ints
from handful.engine.problem import Problem
from handful.guided.evolution import Budget, Evolution, Move
from handful.guided.settings import GuidedTeamSettings
from handful.guided.start import new_workshop
from handful.guided.teams.breeding import TeamVariation
from handful.guided.workshop import Tuned

_NOTICEABLE = 0.005  # a share of the loss


class Ladder(NamedTuple):
    teams: list[Tuned]  # small to large
    proven: int  # the width up to which columns earn their price on the training rows alone


class GuidedSearch(Evolution):
    variation: TeamVariation

    def __init__(
        self, problem: Problem, rows: Ints, settings: GuidedTeamSettings, budget: Budget, seed: int
    ) -> None:
        workshop = new_workshop(problem, rows, settings, seed)
        max_bids = problem.n_classes + settings.extra_bids
        variation = TeamVariation(workshop, random.Random(seed), max_bids)
        super().__init__(variation, budget)
        self.problem, self.rows = problem, rows

    def moves(self) -> dict[Move, float]:
        return super().moves() | {
            self.variation.split_bid: 0.8,
            self.variation.split_many: 0.4,
            self.variation.drop_bid: 0.4,
        }

    def ladder(self) -> Ladder:
        """The elites that improve on narrower ones.

        Each fits better than the last does under the same shrinkage, and none makes clearly
        more errors than the best before it.
        """
        workshop, teams, savings = self.workshop, [self.elites[0]], [0.0]
        rival, fewest = teams[0], self._errors(teams[0])
        for _, team in sorted(self.elites.items())[1:]:
            rival = workshop.tune(rival.sums, ridge=workshop.ridge(team))
            entry = workshop.prices.columns(team.sources) - workshop.prices.columns(rival.sources)
            errors = self._errors(team)
            saving, mention = rival.cost - team.cost, workshop.prices.mention
            fits_better = saving + entry > min(mention, _NOTICEABLE * rival.loss)
            if fits_better and errors <= fewest + 2 * (fewest + 1) ** 0.5:
                teams.append(team)
                savings.append(savings[-1] + saving - mention)
                rival, fewest = team, min(fewest, errors)
        return Ladder(teams, proven=len(teams[int(np.argmax(savings))].sources))

    def _errors(self, team: Tuned) -> float:
        basis, winners = self.workshop.basis, self.workshop.outputs(team.sums).argmax(axis=0)
        return float(basis.weights @ (team.sums.actions[winners] != basis.labels))

"""The generations of the classic team search, and the formulas that survive them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from handful.arrays import Bits, Ints
from handful.engine.compile import kernel
from handful.engine.evaluator import COLUMN
from handful.engine.problem import ClassProblem
from handful.engine.store import Store
from handful.formula.nodes import Formula
from handful.papers.sbb.learners import (
    Learners,
    bid_on_new_points,
    delete_unreferenced,
    move_bids,
    move_columns,
    new_learners,
)
from handful.papers.sbb.points import Points, balance_points, keep_points, new_points, sample_points
from handful.papers.sbb.programs import bid, formula_of
from handful.papers.sbb.selection import n_words, rank, rank_points, rank_teams, record_outcomes
from handful.papers.sbb.settings import ClassicTeamSettings, survivors
from handful.papers.sbb.streams import new_stream, shuffled, uniform
from handful.papers.sbb.teams import (
    ColumnLimit,
    Teams,
    auction,
    breed,
    create_teams,
    excess_columns,
    keep_teams,
    new_limit,
    new_teams,
)
from handful.sampling import stratified_sample

GENERATIONS = 30_000
_CENSUS_ROWS = 500


class Member(NamedTuple):
    """A learner that has left the search."""

    action: int
    formula: Formula


class Learner(NamedTuple):
    """A `Member`, and its place among the search's programs."""

    action: int
    formula: Formula
    number: int


def count_columns(team: Sequence[Learner]) -> int:
    return len({leaf.name for member in team for leaf in member.formula.leaves})


class ClassicSearch:
    def __init__(
        self, problem: ClassProblem, settings: ClassicTeamSettings, max_columns: int, seed: int
    ) -> None:
        self.problem = problem
        self.generation = 0
        self.history: list[dict[str, float]] = []
        self._sample = stratified_sample(problem.labels, problem.weights, _CENSUS_ROWS, seed)
        n_points = min(settings.points, problem.n_rows)
        learners = new_learners(n_points, problem.n_columns, problem.n_classes, settings)
        self.population = Population(
            points=new_points(n_points, problem.labels, problem.weights),
            kept_points=survivors(n_points, settings.point_gap),
            teams=new_teams(len(learners.actions), settings),
            learners=learners,
            limit=new_limit(problem.encoding.features, max_columns),
            stream=new_stream(seed),
        )

    @property
    def stride(self) -> int:
        """A census costs several generations, so it grows rarer as change slows."""
        return 20 if self.generation < 100 else 100 if self.generation < 1_000 else 1_000

    def advance(self, generations: int) -> None:
        evolve(self.population, self.problem.store, self.generation, generations)
        self.generation += generations

    def progress(self) -> float:
        return self.generation / GENERATIONS

    def census(self) -> list[dict[str, Any]]:
        """The surviving teams. They are scored on fixed rows, since the points keep changing."""
        teams, learners = self.population.teams, self.population.learners
        rows, weights = self._sample
        labels = _labels(teams, learners, self.problem.store, rows.astype(np.int32))
        scores = (labels == self.problem.labels[rows]) @ weights / weights.sum()
        read, census = self._features_read(), []
        for team in np.lexsort((teams.sizes[: teams.kept], -scores)).tolist():
            members = teams.members[team, : teams.sizes[team]].tolist()
            columns = set().union(*(read[learner] for learner in members))
            census.append({"score": scores[team], "columns": columns, "learners": len(members)})
        return census

    def _features_read(self) -> dict[int, list[int]]:
        """By the effective code of each living learner."""
        learners, read = self.population.learners, defaultdict(list)
        living = learners.numbers[: learners.living[0]]
        code, lengths = learners.programs.code, learners.programs.code_lengths[living]
        places, lines = np.nonzero(np.arange(code.shape[1]) < lengths[:, None])
        owners, used = living[places], code[living[places], lines]
        is_column = used[:, 0] == COLUMN
        features = self.problem.encoding.features[used[is_column, 1]]
        for learner, feature in zip(owners[is_column].tolist(), features.tolist(), strict=True):
            read[learner].append(feature)
        return read

    def survivors(self) -> list[list[Learner]]:
        """The surviving teams, as formulas."""
        teams, learners = self.population.teams, self.population.learners
        members = {
            learner: Learner(
                int(learners.actions[learner]),
                formula_of(learners.programs, learner, self.problem.leaf),
                learner,
            )
            for learner in learners.numbers[: learners.living[0]].tolist()
        }
        return [
            [members[learner] for learner in teams.members[team, : teams.sizes[team]].tolist()]
            for team in range(teams.kept)
        ]


class Population(NamedTuple):
    points: Points
    kept_points: int
    teams: Teams
    learners: Learners
    limit: ColumnLimit
    stream: Bits


@kernel
def evolve(population: Population, store: Store, first: int, generations: int) -> None:
    points, kept_points, teams, learners, limit, stream = population
    moves = np.empty((len(points.rows), 2), np.int64)
    if first == 0:
        create_teams(teams, learners, stream)
    for generation in range(first, first + generations):
        first_new = kept_points if generation else 0
        sample_points(points, first_new, stream)
        bid_on_new_points(learners, store, points.rows, first_new)
        breed(teams, learners, store, points.rows, stream)
        excess = excess_columns(limit, teams.members, teams.sizes[:-1], learners.programs)
        outcomes = _evaluate(teams, excess, learners, points.labels)
        point_ranking = rank_points(outcomes, shuffled(len(points.rows), stream), kept_points)
        point_ranking = balance_points(points, point_ranking, kept_points)
        order = _smaller_first(teams, excess, stream)
        team_ranking = rank_teams(outcomes, len(points.rows), order, teams.kept)
        keep_teams(teams, team_ranking)
        delete_unreferenced(learners, teams.members, teams.sizes[: teams.kept], teams.marked)
        n_moves = keep_points(points, point_ranking, kept_points, moves)
        move_bids(learners, moves[:n_moves])
        move_columns(learners.columns, moves[:n_moves], kept_points)


@kernel
def _evaluate(teams: Teams, excess: Ints, learners: Learners, labels: Ints) -> Bits:
    """The (teams, words) sets of points solved. A team with too many columns solves nothing."""
    outcomes = np.zeros((len(excess), n_words(len(labels))), np.uint64)
    n_slots = learners.bids.shape[1]
    wanted = np.empty(n_slots, np.int64)
    for point in range(n_slots):
        wanted[point] = labels[point] if point < len(labels) else -1  # none solves the padding
    highest, winners = np.empty(n_slots), np.zeros(n_slots, np.int64)
    for team in range(len(outcomes)):
        if not excess[team]:
            members = teams.members[team, : teams.sizes[team]]
            auction(members, learners.bids, learners.actions, highest, winners)
            record_outcomes(winners, wanted, outcomes[team])
    return outcomes


@kernel
def _labels(teams: Teams, learners: Learners, store: Store, rows: Ints) -> Ints:
    """The (survivors, rows) actions that win."""
    bids = np.empty((learners.numbers[: learners.living[0]].max() + 1, len(rows)))
    for learner in learners.numbers[: learners.living[0]]:
        bid(learners.programs, learner, store, rows, bids[learner])
    highest, winners = np.empty(len(rows)), np.zeros((teams.kept, len(rows)), np.int64)
    for team in range(teams.kept):
        members = teams.members[team, : teams.sizes[team]]
        auction(members, bids, learners.actions, highest, winners[team])
    return winners


@kernel
def _smaller_first(teams: Teams, excess: Ints, stream: Bits) -> Ints:
    """The order that settles ties between teams. Without it they fill with idle members."""
    scores, order = np.empty(len(excess)), np.empty(len(excess), np.int64)
    for team in range(len(order)):
        scores[team] = uniform(stream) - teams.sizes[team] - excess[team] * teams.members.shape[1]
    rank(scores, order)
    return order

"""The classic search, as the run loop sees it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from handful.arrays import Bits, Flags, Ints
from handful.engine.compile import inline_kernel, kernel, lean_kernel
from handful.engine.problem import ClassProblem
from handful.engine.store import Store
from handful.formula.nodes import Formula
from handful.papers.sbb.bitsets import n_words
from handful.papers.sbb.learners import (
    MAX_TRIES,
    Learners,
    bid_on_new_points,
    create_learner,
    delete_unreferenced,
    move_bids,
    move_columns,
    new_learners,
    vary_learner,
)
from handful.papers.sbb.points import Points, balance_points, keep_points, new_points, sample_points
from handful.papers.sbb.programs import freeze
from handful.papers.sbb.selection import rank, rank_points, rank_teams, shuffled
from handful.papers.sbb.settings import ClassicTeamSettings, survivors
from handful.papers.sbb.streams import below, new_stream, other_than, shuffle, uniform
from handful.papers.sbb.teams import (
    ColumnLimit,
    auction,
    crossover,
    excess_columns,
    new_limit,
    record_outcomes,
    same_members,
)

GENERATIONS = 30_000


class Member(NamedTuple):
    """A learner that has left the search."""

    action: int
    formula: Formula


class ClassicSearch:
    def __init__(
        self, problem: ClassProblem, settings: ClassicTeamSettings, max_columns: int, seed: int
    ) -> None:
        self.problem = problem
        self.generation = 0
        rows = np.arange(len(problem.labels))
        n_points = min(settings.points, len(rows))
        learners = new_learners(n_points, problem.n_columns, problem.n_classes, settings)
        self.population = Population(
            points=new_points(n_points, rows, problem.labels, problem.weights),
            kept_points=survivors(n_points, settings.point_gap),
            teams=Teams(
                members=np.zeros((settings.teams + 1, settings.max_team_size), np.int32),
                sizes=np.zeros(settings.teams + 1, np.int64),
                kept=survivors(int(settings.teams), settings.team_gap),
                p_remove=float(settings.p_remove_learner),
                p_add=float(settings.p_add_learner),
                scratch=np.zeros(settings.max_team_size, np.int32),
                marked=np.zeros(len(learners.actions), np.bool_),
            ),
            learners=learners,
            limit=new_limit(problem.encoding.sources, max_columns),
            stream=new_stream(seed),
        )

    def advance(self, generations: int) -> None:
        evolve(self.population, self.problem.store, self.generation, generations)
        self.generation += generations

    def progress(self) -> float:
        return self.generation / GENERATIONS

    def survivors(self) -> list[list[Member]]:
        """The surviving teams, as formulas."""
        teams, learners = self.population.teams, self.population.learners
        frozen = {
            learner: Member(
                int(learners.actions[learner]),
                freeze(learners.programs, learner, self.problem.leaf),
            )
            for learner in learners.numbers[: learners.living[0]].tolist()
        }
        return [
            [frozen[learner] for learner in teams.members[team, : teams.sizes[team]].tolist()]
            for team in range(teams.kept)
        ]


def count_columns(team: Sequence[Member]) -> int:
    return len({leaf.name for member in team for leaf in member.formula.leaves})


class Teams(NamedTuple):
    members: Ints  # (teams + 1, max size) the spare row takes the odd child of a pair
    sizes: Ints  # (teams + 1,)
    kept: int  # the first this many are the survivors
    p_remove: float
    p_add: float
    scratch: Ints  # (max size,)
    marked: Flags  # (learners,) scratch, all False between uses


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
        _create_teams(teams, learners, stream)
    for generation in range(first, first + generations):
        first_new = kept_points if generation else 0
        sample_points(points, first_new, stream)
        bid_on_new_points(learners, store, points.rows, first_new)
        _breed(teams, learners, store, points.rows, stream)
        excess = excess_columns(limit, teams.members, teams.sizes[:-1], learners.programs)
        outcomes = _evaluate(teams, excess, learners, points.labels)
        point_ranking = rank_points(outcomes, shuffled(len(points.rows), stream), kept_points)
        point_ranking = balance_points(points, point_ranking, kept_points)
        order = _smaller_first(teams, excess, stream)
        team_ranking = rank_teams(outcomes, len(points.rows), order, teams.kept)
        _keep_teams(teams, team_ranking)
        delete_unreferenced(learners, teams.members, teams.sizes[: teams.kept], teams.marked)
        n_moves = keep_points(points, point_ranking, kept_points, moves)
        move_bids(learners, moves[:n_moves])
        move_columns(learners.columns, moves[:n_moves], kept_points)


@lean_kernel
def _create_teams(teams: Teams, learners: Learners, stream: Bits) -> None:
    for team in range(teams.kept):
        action = below(stream, learners.n_classes)
        other_action = other_than(stream, learners.n_classes, action)
        teams.members[team, 0] = create_learner(learners, action, stream)
        teams.members[team, 1] = create_learner(learners, other_action, stream)
        teams.sizes[team] = 2


@lean_kernel
def _breed(teams: Teams, learners: Learners, store: Store, rows: Ints, stream: Bits) -> None:
    members, sizes, marked = teams.members, teams.sizes, teams.marked
    for first in range(teams.kept, len(sizes) - 1, 2):
        one = below(stream, teams.kept)
        other = other_than(stream, teams.kept, one)
        mother, father = members[one, : sizes[one]], members[other, : sizes[other]]
        pair = slice(first, first + 2)
        crossover(mother, father, members[pair], sizes[pair], marked, stream)
        for child in range(first, first + 2):
            team = members[child, : sizes[child]]
            is_copy = same_members(team, mother, marked) or same_members(team, father, marked)
            for _ in range(MAX_TRIES if is_copy else 1):
                if mutate_team(teams, child, learners, store, rows, stream):
                    break


@inline_kernel
def mutate_team(
    teams: Teams, team: int, learners: Learners, store: Store, rows: Ints, stream: Bits
) -> bool:
    """Remove some members, then add changed copies of some, removed or not. True if any did."""
    members, before = teams.members[team], teams.scratch[: teams.sizes[team]]
    for at in range(len(before)):
        before[at] = members[at]
    shuffle(stream, before)
    size = removed = 0
    for learner in before:
        if len(before) - removed > 2 and uniform(stream) < teams.p_remove:
            removed += 1
        else:
            members[size] = learner
            size += 1
    for learner in before:
        if size < len(members) and uniform(stream) < teams.p_add:
            members[size] = vary_learner(learners, learner, store, rows, stream)
            size += members[size] >= 0
    teams.sizes[team] = size
    return removed > 0 or size > len(before)


@kernel
def _evaluate(teams: Teams, excess: Ints, learners: Learners, labels: Ints) -> Bits:
    """The (teams, words) sets of points solved. A team with too many columns solves nothing."""
    outcomes = np.zeros((len(excess), n_words(len(labels))), np.uint64)
    width = learners.bids.shape[1]
    wanted = np.empty(width, np.int64)
    for point in range(width):
        wanted[point] = labels[point] if point < len(labels) else -1  # none solves the padding
    highest, winners = np.empty(width), np.zeros(width, np.int64)
    for team in range(len(outcomes)):
        if not excess[team]:
            members = teams.members[team, : teams.sizes[team]]
            auction(members, learners.bids, learners.actions, highest, winners)
            record_outcomes(winners, wanted, outcomes[team])
    return outcomes


@kernel
def _smaller_first(teams: Teams, excess: Ints, stream: Bits) -> Ints:
    """The order that settles ties between teams. Without it they fill with idle members."""
    scores, order = np.empty(len(excess)), np.empty(len(excess), np.int64)
    for team in range(len(order)):
        scores[team] = uniform(stream) - teams.sizes[team] - excess[team] * teams.members.shape[1]
    rank(scores, order)
    return order


@lean_kernel
def _keep_teams(teams: Teams, ranking: Ints) -> None:
    """Move each surviving child into the row of a parent that did not survive."""
    survivor = 0
    for row in ranking[teams.kept :]:
        if row < teams.kept:
            while ranking[survivor] < teams.kept:
                survivor += 1
            child = ranking[survivor]
            teams.sizes[row] = teams.sizes[child]
            for at in range(teams.sizes[child]):
                teams.members[row, at] = teams.members[child, at]
            survivor += 1

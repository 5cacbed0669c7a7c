"""A whole classic fit: the SBB paper's search, its champion, and its final teams."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from handful.engine.problem import ClassProblem
from handful.engine.run import Job, run
from handful.formula.nodes import Constant, Formula
from handful.model.front import Front
from handful.papers.functions import read_functions
from handful.papers.sbb.programs import Program, program_of
from handful.papers.sbb.search import GENERATIONS, ClassicSearch, Learner, Member, count_columns
from handful.papers.sbb.settings import ClassicTeamSettings
from handful.sampling import stratified_sample
from handful.tasks.classification.freezing import fit_temperature, freeze_front
from handful.tasks.classification.model import Team
from handful.tasks.classification.risks import class_bids
from handful.tasks.classification.thresholds import with_abstention

_JUDGED_ROWS = 10_000
_TRIMMED_TEAMS = 8
_WORTH_A_COLUMN = 1e-5  # in score
_NO_LEARNER = -1  # the number of the constant bid for the commonest class


class ClassicFit(NamedTuple):
    champion: Team
    generations: int
    population: list[Team]  # the best first; empty unless it is to be kept
    programs: dict[Team, list[Program]]  # of those teams and the front's, in the order of the bids


def fit_classic(job: Job[ClassProblem], settings: ClassicTeamSettings) -> ClassicFit:
    max_columns = job.max_columns or job.problem.n_columns
    search = ClassicSearch(job.problem, settings, max_columns, job.seed)
    (searching,) = job.control.parts([1], [0.75])  # under a time limit, leave some for the champion
    run(search, job.max_generations or GENERATIONS, searching)
    survivors = search.survivors()
    judge = _Judge(job.problem, survivors, job.seed)
    best = _best_by_columns(judge, survivors, max_columns)
    front = judge.frozen(best)
    kept = survivors if settings.keep_population else []
    population = [judge.frozen([team])[0] for team in kept]
    models = dict(zip([*front, *population], [*best, *kept], strict=True))
    population.sort(key=lambda team: (-team.score, team.size))
    programs, functions = search.population.learners.programs, read_functions(settings.functions)
    texts = {_NO_LEARNER: Program("", "")}
    for number in {learner.number for team in models.values() for learner in team} - texts.keys():
        texts[number] = program_of(programs, number, functions, job.problem.leaf)
    listed = {}
    for model, team in models.items():
        # A frozen rule has the positive class's bids last.
        team = sorted(_in_order(team), key=lambda learner: learner.action == job.problem.positive)
        listed[model] = [texts[learner.number] for learner in team]
    return ClassicFit(front[-1], search.generation, population, listed)


def _in_order(team: Sequence[Learner]) -> list[Learner]:
    """Of tied bids the first wins: that of the earlier class, and then the smaller."""
    return sorted(team, key=lambda member: (member.action, member.formula.size))


class _Rated(NamedTuple):
    score: float
    members: list[Learner]


def _best_by_columns(
    judge: "_Judge", survivors: Sequence[Sequence[Learner]], max_columns: int
) -> list[list[Learner]]:
    """The best team at each number of columns. The last is the champion."""
    # Each generator's first team is a survivor less the members that never win.
    trimmings = [judge.trim(team) for team in survivors]
    whole = sorted(((next(rest), rest) for rest in trimmings), key=lambda pair: -pair[0].score)
    candidates = [judge.majority()] + [team for team, _ in whole]
    candidates += [team for _, rest in whole[:_TRIMMED_TEAMS] for team in rest]
    best: list[_Rated] = []
    for team in sorted(candidates, key=_simplest_first):
        fits = count_columns(team.members) <= max_columns
        if fits and (not best or team.score > best[-1].score + _WORTH_A_COLUMN):
            best.append(team)
    return [team.members for team in best]


def _folded(problem: ClassProblem, team: Sequence[Learner]) -> list[Member]:
    actions, formulas, _ = zip(*team, strict=True)
    return list(map(Member, actions, problem.folded(formulas)))


def _simplest_first(team: _Rated) -> tuple[int, float, int]:
    size = sum(member.formula.size for member in team.members)
    return count_columns(team.members), -round(team.score, 12), size


class _Judge:
    """Scores teams of frozen learners on the training rows."""

    def __init__(
        self, problem: ClassProblem, teams: Sequence[Sequence[Learner]], seed: int
    ) -> None:
        self.problem = problem
        rows, self.weights = stratified_sample(problem.labels, problem.weights, _JUDGED_ROWS, seed)
        self.weights /= self.weights.sum()
        self.labels, self.n_classes = problem.labels[rows], problem.n_classes
        self.zero = Formula((Constant(0.0),))
        formulas = list({self.zero, *(member.formula for team in teams for member in team)})
        self.bids = dict(zip(formulas, problem.evaluate(formulas, rows), strict=True))

    def majority(self) -> _Rated:
        totals = np.bincount(self.labels, self.weights).round(12)
        return _Rated(totals.max(), [Learner(int(totals.argmax()), self.zero, _NO_LEARNER)])

    def trim(self, team: Sequence[Learner]) -> Iterator[_Rated]:
        """Ever smaller parts of a team, each without the member that was missed least."""
        members = _in_order(team)
        rows = np.arange(len(self.labels))
        while members:
            bids = np.array([self.bids[member.formula] for member in members])
            winners = bids.argmax(axis=0)
            if len(winning := np.unique(winners)) < len(members):
                members = [members[at] for at in winning]
                continue
            actions = np.array([member.action for member in members])
            gained = self.weights * (actions[winners] == self.labels)
            yield _Rated(gained.sum(), members)
            bids[winners, rows] = -np.inf
            instead = self.weights * (actions[bids.argmax(axis=0)] == self.labels)
            missed = np.bincount(winners, gained - instead)
            columns = count_columns(members)
            rests = [members[:at] + members[at + 1 :] for at in range(len(members))]
            freed = np.array([columns - count_columns(rest) for rest in rests])
            members = rests[int(np.argmin(missed / (freed + 0.5)))]

    def frozen(self, teams: Sequence[Sequence[Learner]]) -> Front[Team]:
        folded = [_folded(self.problem, _in_order(team)) for team in teams]
        front = freeze_front(self.problem, folded, [self.temperature(team) for team in teams])
        return with_abstention(front, self.problem)

    def temperature(self, team: Sequence[Learner]) -> float:
        bids = np.array([self.bids[member.formula] for member in team])
        highest = class_bids(bids, [member.action for member in team], self.n_classes)
        # These rows chose the team, so each member and column may have won it one by luck.
        choices = len(team) + count_columns(team)
        return fit_temperature(highest, self.labels, self.weights, errors=choices)

"""From fitted sums to a front of frozen teams."""

from collections.abc import Sequence

import numpy as np

from handful.engine.job import Job
from handful.engine.sampling import stratified_sample
from handful.guided.fitter import Fitted, Fitter
from handful.guided.sums import Sums
from handful.guided.teams.moves import anchored
from handful.guided.teams.styles import STYLES
from handful.model.front import Front
from handful.model.team import Team
from handful.sbb.freezing import Member, count_columns, freeze_front

_FINAL_ROWS = 40_000  # the most rows on which weights get their last fit


def finish(
    job: Job, fitter: Fitter, teams: Sequence[Fitted], temperatures: Sequence[float]
) -> Front[Team]:
    """These teams, from small to large, fitted for the last time, rounded and frozen."""
    problem, basis = job.problem, fitter.basis
    basis.keep_only(slot for team in teams for slot in team.sums.slots.tolist())
    hurried = job.control.should_stop() or job.control.deadline < np.inf
    if len(basis.points.rows) < len(problem.labels) and not hurried:
        rows, weights = stratified_sample(problem.labels, problem.weights, _FINAL_ROWS, job.seed)
        basis.move_to(rows, weights * basis.points.weights.sum(dtype=float) / weights.sum())
    by_width = {}
    for team, temperature in zip(teams, temperatures, strict=True):
        sums = team.sums if hurried else _without_idle_bids(fitter, fitter.fit(team.sums, 2).sums)
        formulas = STYLES[job.terms].to_formulas(fitter, sums)
        members = list(map(Member, sums.roles.tolist(), formulas))
        by_width[count_columns(members)] = members, temperature
    return freeze_front(problem, *zip(*map(by_width.get, sorted(by_width)), strict=True))


def _without_idle_bids(fitter: Fitter, sums: Sums) -> Sums:
    """Each class keeps one bid, for its probability, and any others only if they win a point."""
    roles, bids = sums.roles, fitter.outputs(sums)
    won = np.bincount(bids.argmax(axis=0), minlength=len(roles)) > 0
    for role in set(roles.tolist()) - set(roles[won].tolist()):
        won[np.argmax(np.where(roles == role, bids.mean(axis=1), -np.inf))] = True
    return sums if won.all() else fitter.fit(anchored(sums.rows(np.flatnonzero(won)))).sums

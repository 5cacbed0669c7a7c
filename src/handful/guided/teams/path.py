"""From a search's elites to a path of teams, each better than the narrower ones."""

from typing import NamedTuple

import numpy as np

from handful.guided.constants import TUNED
from handful.guided.fitter import Fitted, Fitter
from handful.guided.search import Search


class Path(NamedTuple):
    teams: list[Fitted]  # small to large
    proven: int  # the width up to which columns earn their price on the training rows alone


def path_of(search: Search) -> Path:
    """Each fits better than the last under the same shrinkage, with no clear rise in errors."""
    fitter, penalties = search.fitter, search.fitter.penalties
    teams, savings = [search.elites[0]], [0.0]
    rival, fewest = teams[0], _errors(fitter, teams[0])
    for _, team in sorted(search.elites.items())[1:]:
        rival = fitter.fit(rival.sums, ridge=penalties.ridge(team.width))
        entry = penalties.columns(team.sources) - penalties.columns(rival.sources)
        errors, saving = _errors(fitter, team), rival.cost - team.cost
        fits_better = saving + entry > min(penalties.mention, TUNED.better_fit * rival.loss)
        if fits_better and errors <= fewest + 2 * (fewest + 1) ** 0.5:
            teams.append(team)
            savings.append(savings[-1] + saving - penalties.mention)
            rival, fewest = team, min(fewest, errors)
    return Path(teams, proven=teams[int(np.argmax(savings))].width)


def _errors(fitter: Fitter, team: Fitted) -> float:
    points, winners = fitter.basis.points, fitter.outputs(team.sums).argmax(axis=0)
    return float(points.weights @ (team.sums.roles[winners] != points.labels))

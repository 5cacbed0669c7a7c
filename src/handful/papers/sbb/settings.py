"""The finer settings of the classic team search."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

from handful.errors import HandfulError, require_count, require_share
from handful.papers.functions import read_functions


@dataclass(frozen=True, kw_only=True)
class ClassicTeamSettings:
    """The settings of `TeamClassifier(search="classic")`. The defaults are the SBB paper's.

    Parameters
    ----------
    points : int
        How many training rows a generation holds.
    teams : int
        How many teams it holds.
    point_gap, team_gap : float
        The share of that population that a generation replaces.
    max_team_size : int
        The most learners in a team. A learner is a class, and a program that bids for it.
    max_instructions : int
        The most instructions in a program.
    registers : int
        How many registers a program has.
    functions : list of str
        What an instruction can do: any operator of the formula language, or a new one of one or
        two arguments, written in it as "soft(a, b) = a/sqrt(1 + b^2)".
    p_remove_learner : float
        The chance, for each learner of a new team, that it is removed.
    p_add_learner : float
        The chance, for each of them, that a mutant of it is added.
    p_change_action : float
        The chance that a mutant learner draws its class again.
    p_delete_instruction, p_insert_instruction, p_flip_bit, p_swap_instructions : float
        The chance of that change to a mutant's program.
    keep_population : bool
        Whether to make a model of each final team, in `population_`.

    Examples
    --------
    >>> TeamClassifier(search="classic", settings=ClassicTeamSettings(max_team_size=20))
    """

    points: int = 90
    point_gap: float = 1 / 3
    teams: int = 90
    team_gap: float = 2 / 3
    max_team_size: int = 100
    max_instructions: int = 48
    registers: int = 8
    functions: Sequence[str] = ("+", "-", "*", "/", "%", "cos", "exp", "log")
    p_remove_learner: float = 0.1
    p_add_learner: float = 0.1
    p_change_action: float = 0.1
    p_delete_instruction: float = 0.1
    p_insert_instruction: float = 0.1
    p_flip_bit: float = 0.1
    p_swap_instructions: float = 0.1
    keep_population: bool = False

    def __post_init__(self) -> None:
        require_count("points", self.points, 2, 10_000)
        require_count("teams", self.teams, 3, 2_000)
        require_count("max_team_size", self.max_team_size, 2, 1_000)
        require_count("max_instructions", self.max_instructions, 1, 96)
        require_count("registers", self.registers, 1, 64)
        for function in read_functions(self.functions):
            if function.arity > 2:
                raise HandfulError(
                    f"functions has {function.name}, of {function.arity} arguments, but an "
                    "instruction reads two values at most. Define it with one or two."
                )
        object.__setattr__(self, "functions", tuple(self.functions))
        for field in fields(self):
            if field.type is float:
                require_share(field.name, getattr(self, field.name))
        if not 2 <= survivors(self.teams, self.team_gap) < self.teams:
            raise HandfulError(
                f"team_gap is {self.team_gap!r}. Choose it to keep 2 teams and replace at least 1."
            )


def survivors(size: int, gap: float) -> int:
    return size - round(size * gap)

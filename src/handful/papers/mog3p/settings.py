"""How any search judges a projection, and the finer settings of the classic one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from handful.errors import HandfulError, require_count, require_share
from handful.papers.functions import read_functions
from handful.papers.judges.panel import JUDGES, Fitness
from handful.papers.mog3p.classifiers import FITNESSES, named
from handful.papers.mog3p.indices import OwnIndex, index_of

OBJECTIVES = ("classifiability", "separation", "size")
Objective = str | Callable[[Any], float]  # a function is given a `Picture`
OwnFitness = Callable[[dict[str, float]], float]


@dataclass(frozen=True, kw_only=True)
class ProjectionSettings:
    """How any search judges a projection."""

    auto_class_weight: ClassVar[str | None] = "balanced"  # what class_weight="auto" means

    judges: Sequence[Any] = JUDGES  # names, and scikit-learn classifiers
    fitness: Fitness | OwnFitness = "minimum"
    index: str | OwnIndex = "wilks"
    folds: int = 10
    max_rows: int | None = 2_000  # a taller table is judged on a sample

    def __post_init__(self) -> None:
        self._keep_as_tuple("judges")
        named(self.judges)
        if not callable(self.fitness) and str(self.fitness) not in FITNESSES:
            raise HandfulError(
                f"fitness is {self.fitness!r}. Give one of {', '.join(FITNESSES)}, or a function "
                "of the judges' scores."
            )
        index_of(self.index)
        require_count("folds", self.folds, 2)
        if self.max_rows is not None:
            require_count("max_rows", self.max_rows, 10)

    def _keep_as_tuple(self, name: str) -> None:
        given = getattr(self, name)
        if not isinstance(given, list | tuple) or not given:
            raise HandfulError(f"{name} is {given!r}. Give a list of one or more.")
        object.__setattr__(self, name, tuple(given))


@dataclass(frozen=True, kw_only=True)
class ClassicProjectionSettings(ProjectionSettings):
    """The settings of `FormulaProjector(search="classic")`.

    The defaults are the MOG3P paper's, and Koza's where it gives none.

    Parameters
    ----------
    judges : list of str and of scikit-learn classifiers
        The classifiers that score every picture.
    fitness, index, folds, max_rows
        As in `GuidedProjectionSettings`.
    objectives : list of str and of functions
        What SPEA2 selects on: "classifiability", "separation", "size", or a function that returns
        a number to minimise. It is given a picture with standardised `points`, class codes in
        `labels`, and `formulas`, `columns` and `length` as in a model. The first objective
        chooses `model_`.
    population : int
        How many pictures a generation breeds.
    archive : int
        How many of the best are kept as parents.
    tournament : int
        How many of the archive are drawn to choose a parent.
    functions : list of str
        What the formulas are made of: any operator of the formula language, or a new one written
        in it, as "soft(a, b) = a/sqrt(1 + b^2)", which counts as one node.
    min_initial_depth, max_initial_depth : int
        A bound on the first generation's trees. A lone column has depth 1.
    mutation_depth : int
        The deepest subtree that a mutation grows.
    max_depth : int
        The deepest tree.
    p_crossover : float
        The chance that a child has two parents. The others are mutants.
    p_internal : float
        The chance of cutting a tree at a function, and not at a column.
    keep_population : bool
        Whether to make a model of each member of the final archive, in `population_`.

    Examples
    --------
    >>> settings = ClassicProjectionSettings(judges=["c45"], population=100)
    >>> FormulaProjector(search="classic", settings=settings)
    """

    auto_class_weight: ClassVar[str | None] = None

    objectives: Sequence[Objective] = OBJECTIVES
    population: int = 400
    archive: int = 100
    tournament: int = 2
    functions: Sequence[str] = ("+", "-", "*", "/", "min", "max", "^", "log")
    min_initial_depth: int = 2
    max_initial_depth: int = 6
    mutation_depth: int = 5
    max_depth: int = 17
    p_crossover: float = 0.9
    p_internal: float = 0.9
    keep_population: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("population", self.population, 2, 5_000)
        require_count("archive", self.archive, 1, 2_000)
        require_count("tournament", self.tournament, 1, 1_000)
        require_count("max_depth", self.max_depth, 1, 40)
        require_count("max_initial_depth", self.max_initial_depth, 1, min(self.max_depth, 10))
        require_count("min_initial_depth", self.min_initial_depth, 1, self.max_initial_depth)
        require_count("mutation_depth", self.mutation_depth, 1, 10)
        require_share("p_crossover", self.p_crossover)
        require_share("p_internal", self.p_internal)
        self._keep_as_tuple("functions")
        read_functions(self.functions)
        self._keep_as_tuple("objectives")
        for objective in self.objectives:
            if not callable(objective) and str(objective) not in OBJECTIVES:
                raise HandfulError(
                    f"objectives has {objective!r}. Choose from {', '.join(OBJECTIVES)}, or give "
                    "a function of a picture."
                )

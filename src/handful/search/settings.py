"""What a user can set in the guided search, and the constants that were chosen by trial."""

from dataclasses import dataclass
from typing import NamedTuple

from handful.engine.run import Job
from handful.errors import require_count, require_positive

MOST_IN_A_FORMULA = 6  # columns, as in SBB's learners, unless the user asks for more
_MOST_COLUMNS = 100  # where a guided search stops if it is given no limit


class Constants(NamedTuple):
    # Shrinkage
    rows_a_column: float = 1.5  # at 100 rows. The same signal over more columns is smaller weights
    usual_width: int = 15  # past this, more and more of the columns are there by luck
    ridge_by_rows: float = 0.75  # the power by which more rows need less shrinkage
    heavy_ridge_rows: float = 600.0  # in forward selection, so that no few rows decide
    # For one formula, inner folds choose among these shares of the rows.
    shrinkages: tuple[float, ...] = (3.0, 1.0, 0.3, 0.1, 0.01, 1e-3, 1e-4, 1e-8)
    turn_ridge: float = 3.0  # a term, while classes take turns; and 1 for every 100 rows of each
    dead: float = 0.1  # nats that a term must then save
    alone: float = 0.25  # the share by which a class then ignores what the other formulas explain
    picture_ridge_most: float = 3.0  # a picture's is scaled by columns / rows, up to this
    picture_ridge_last: float = 0.3  # and in its last fit, by no less than this
    uneven_weights: float = 0.6  # rows of uneven weight are worth fewer rows, by about this power

    # Prices. A type of term that offers more ways to fit noise must earn more.
    noticeable: float = 0.0005  # with many rows, less loss a row than this is no use to a reader
    symbol: float = 0.5  # for reading. A weight on a plain column is two symbols
    log_price: float = 0.3  # so that a plain column wins a tie
    threshold_price: float = 4.0  # the log of how many there are: three types at each knot
    gap_price: float = 4.0  # so that gaps at random are seldom read: 1 column in 200 gains that
    pair_price: float = 5.5  # beside the price of choosing the second column
    knot_price: float = 2.5  # the same within a joined term, where neighbouring knots differ little
    join_price: float = 1.5  # for each "and", beside the price of any new column
    repeat_price: float = 2.0  # for a second term of a column, which a reader must add up
    error_price: float = 3.0  # for a wrong label, where many rows share one score
    cancelling: float = 10.0  # the terms' variances may add up to so many times their sum's
    most_blur: float = 0.1  # past that they pay, as if up to this share of the sum were noise
    bid_price: float = 8.0  # for a class's second formula, which can mend any few rows

    # Proposals
    pool: int = 150  # terms kept at hand, so that only a screen reads every column
    fresh: int = 40  # columns that one screen adds to the pool
    shortlist: int = 12  # terms whose gain is worked out exactly
    reshaped: int = 4  # of a parent's columns, those tried in other types of term
    scanned: int = 32  # columns whose thresholds one move tries
    rows_to_join: int = 200  # with fewer, conditions joined by "and" would mostly fit noise
    joined: float = 0.05  # the share of the loss that such terms must save, to earn more tries
    reworked: int = 3  # terms, at each step of forward selection by length
    zeros: float = 0.1  # the share of zeros from which has(x) is worth trying
    long_tail: float = 5.0  # the ratio of large to small values from which a log is
    least_levels: int = 5  # entries that a sparse column needs for their level to mean anything
    scan: float = 0.5  # times a search's budget, for one scan of all pairs, and one of triples
    scan_all: float = 25.0  # the same for pairs, if so far no more than `few_columns` are of use
    few_columns: int = 5
    interaction: float = 0.15  # a scan needs rows enough to find what saves this share of the loss
    groups: int = 6  # from one scan, that are tried
    greed: float = 0.7  # the best of a ranked list is taken half the time, the second a quarter
    contenders: int = 300  # with too few rows for that, the columns whose pairs are tested
    split_columns: int = 8  # the most columns along which a bid is split

    # Budgets
    work: float = 1.2e10  # multiply-adds in one search
    longest: int = 4  # times that, where classes have as many formulas each
    step_work: float = 2e6  # what a call costs in Python, as multiply-adds
    brood_a_width: int = 3  # the most moves for each elite, so that a narrow table is quick
    overshoot: float = 1.5  # how far past the least costly width the evolved seeds go
    patience: int = 5  # generations over which progress is judged
    progress: float = 0.005  # the share of the cost that they must save
    short: int = 20  # the longest elite that evolves for its length alone
    fit_steps: int = 15  # a child starts near its optimum
    fit_tolerance: float = 0.02  # nats

    # The choice of model
    missed: float = 0.1  # the share by which a model must save more than a fold's, to replace it
    fold_share: float = 0.15  # of the main search's budget, for each inner fold
    held_out: int = 600  # rows that are enough to choose on, for two classes. With more, fewer do
    doubling: float = 0.03  # the share of the held-out loss that twice the length must save
    reads_alone: float = 0.15  # and that formulas must save if they make sense only together
    significant: float = 1.5  # standard errors by which the best width must beat no columns at all
    favour: float = 3.0  # for a picture's column that is significant alone
    close: float = 0.02  # in a picture's classifiability, which a few rows decide
    thinning_slack: float = 0.02  # the share by which dropping minor weights may raise the loss
    rounding_slack: float = 0.003  # the share by which rounding may raise the loss

    # What a picture pays, for each point, beside its log-loss
    roundness: float = 0.05  # for classes without unit spread on each axis
    streak: float = 0.1  # for correlated axes, within classes and over all
    outlier: float = 0.1  # for straying beyond `reach` deviations from the class's centre
    reach: float = 3.0
    pile: float = 1.0  # for sharing its place on an axis with every other point


TUNED = Constants()


@dataclass(frozen=True)
class Budget:
    max_columns: int
    turns: int  # how long the formulas of three classes or more may grow, a term each turn
    brood: int  # moves in a generation
    patience: int  # generations without progress that end the search
    evolution: float  # multiply-adds that end it in any case
    work: float  # those of which scans for pairs, and builds, may take their shares


@dataclass(frozen=True, kw_only=True)
class GuidedSettings:
    """The settings that every guided search has."""

    effort: float = 1.0  # scales how long the search may run
    shrinkage: float = 1.0  # scales the pull of weights towards zero
    parsimony: float = 1.0  # scales what a term must earn
    points: int = 8192  # the most rows that a generation works on
    brood: int = 60  # moves in a generation

    def __post_init__(self) -> None:
        require_positive("effort", self.effort)
        require_positive("parsimony", self.parsimony)
        if not self.is_exact:
            require_positive("shrinkage", self.shrinkage)
        require_count("points", self.points, 16)
        require_count("brood", self.brood)

    @property
    def is_exact(self) -> bool:
        """Whether weights are neither shrunk nor rounded."""
        return False

    def budget(self, job: Job, share: float = 1.0, evolution: float = 1.0) -> Budget:
        """`share` scales all of a search, and `evolution` only its generations."""
        patience = max(1, round(TUNED.patience * (self.effort * share * evolution) ** 0.5))
        work = TUNED.work * self.effort * share
        columns, turns = job.max_columns or _MOST_COLUMNS, job.max_length or MOST_IN_A_FORMULA
        return Budget(columns, turns, self.brood, patience, work * evolution, work)


@dataclass(frozen=True, kw_only=True)
class ValidatedSettings(GuidedSettings):
    """Those of a search whose width is chosen in inner folds."""

    inner_folds: int | None = None  # None: 5, or 3 from 500 rows up. 0: choose by cost alone

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.inner_folds not in (None, 0):
            require_count("inner_folds", self.inner_folds, 2)


@dataclass(frozen=True, kw_only=True)
class GuidedFormulaSettings(ValidatedSettings):
    """The finer settings of `FormulaRegressor` and `FormulaSurvival`.

    Parameters
    ----------
    effort, parsimony, points, brood
        As in `GuidedTeamSettings`.
    shrinkage : float
        Scales the pull of weights towards 0. With 0 they are neither shrunk nor rounded, and so
        are those of plain least squares, or of a plain Cox model.
    inner_folds : int or None
        How many folds choose the width and the shrinkage, and give the interval. None is 5, or 3
        from 500 rows up. With 0, the training rows alone choose, and there is no interval.

    Examples
    --------
    >>> settings = GuidedFormulaSettings(shrinkage=0)
    >>> FormulaRegressor(terms="linear", require=["age"], only=["age"], settings=settings)
    """

    @property
    def is_exact(self) -> bool:
        """Whether weights are neither shrunk nor rounded."""
        return self.shrinkage == 0

"""Every constant of the guided search that was chosen by trial, with its reason.

Prices are in mentions: one mention is what a weight on a plain column must take off the loss.
"""

from typing import NamedTuple


class Constants(NamedTuple):
    rows_a_column: float = 1.0
    steady_rows: float = 500.0
    steady_symbol: float = 0.02
    symbol: float = 0.25
    overshoot: float = 1.5
    picture_ridge_by_width: float = 1.0  # wide tables need steadying, narrow ones their detail
    picture_ridge_most: float = 3.0
    uneven_weights: float = 0.6  # rows of uneven weight are worth fewer rows, by about this power

    # A kind of term that offers more ways to fit noise, or is harder to read, must earn more.
    noticeable: float = 0.0005  # with many rows, less loss a row than this is no use to a reader
    log_price: float = 0.3
    threshold_price: float = 4.0
    repeat_price: float = 2.0
    pair_price: float = 5.5
    bid_price: float = 8.0

    # Proposals
    pool: int = 150  # terms kept at hand, so that only a screen reads every column
    fresh: int = 40  # columns that one screen adds to the pool
    shortlist: int = 12  # terms whose gain is worked out exactly
    reshaped: int = 4  # of a parent's columns, those tried in other kinds of term
    knots: int = 16  # thresholds to choose from in a column
    zeros: float = 0.1  # the share of zeros from which has(x) is worth trying
    long_tail: float = 2.5  # the ratio of large to small values from which a log is
    least_levels: int = 5
    pairs_every: int = 8  # generations, since screening pairs is dear
    pair_work: float = 6e8  # multiply-adds for one such screen
    pairs: int = 12  # that it adds to the pool

    # How often each move is made
    add_column: float = 2.0
    add_term: float = 1.5
    swap_column: float = 3.0
    drop_column: float = 1.0
    drop_term: float = 0.5
    reshape_term: float = 1.5
    split_bid: float = 0.8
    split_many: float = 0.4
    drop_bid: float = 0.4
    rearrange: float = 1.0
    move_term: float = 1.0
    greed: float = 0.7  # the best of a ranked list is taken half the time, the second a quarter
    simple_share: float = 0.6  # of reshapings, those that try a term with no threshold
    split_columns: int = 8  # the most columns along which a bid is split

    # Budgets
    work: float = 1.2e10  # multiply-adds in one search
    step_work: float = 2e6  # what a call costs in Python, as multiply-adds
    patience: int = 5  # generations over which progress is judged
    progress: float = 0.004  # the share of the cost that they must save
    unworthy: float = 0.25  # the attention for a width that costs more than a narrower one
    fit_steps: int = 15  # a child starts near its optimum
    fit_tolerance: float = 0.02  # nats

    # The choice of width
    fold_share: float = 0.2  # of the main search's budget, for each inner fold
    held_out: int = 800
    column_worth: float = 0.0012
    sure: float = 1.5
    favour: float = 3.0  # nats for a sure column, which steadies a picture of few rows
    close: float = 0.02  # in classifiability, which a few rows decide
    rounding_slack: float = 0.003  # the share by which rounding may raise the loss

    # What a picture pays, for each point, beside its log-loss
    roundness: float = 0.05  # for classes without unit spread on each axis
    streak: float = 0.1  # for correlated axes, within classes and over all
    outlier: float = 0.1  # for straying beyond `reach` deviations from the class's centre
    reach: float = 3.0


TUNED = Constants()

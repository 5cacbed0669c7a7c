"""What a model remembers of a training column: a few rounded figures, and no row."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from handful.arrays import Flags, Floats
from handful.errors import HandfulError
from handful.formula.operators import LIMIT
from handful.rounding import rounded_for_range
from handful.schema.spellings import LOOSE_TRUTHS

PERCENTILES = (0, 5, 25, 50, 75, 95, 100)
FEWEST_ROWS = 3  # a figure from fewer would give their values away
MOST_ROWS = 20_000
HIGHEST_LOG = 30  # no count or intensity reaches 2^30
_ROWS_OF_A_RARE_CLASS = 30
_MOST_LEVELS = 200

Number = Annotated[float, Meta(ge=-LIMIT, le=LIMIT)]
Share = Annotated[float, Meta(ge=0, le=1)]


class ClassSummary(NamedTuple):
    label: str
    centre: Number  # the mean
    spread: Number  # the standard deviation


class Summary(Struct, frozen=True, forbid_unknown_fields=True):
    """Numbers are as formulas read them, but for two at each end, which count as the third."""

    missing: Share = 0.0  # of the cells, in the class that lacks the most
    rows: Annotated[int, Meta(ge=0, le=10**9)] = 0  # that the numbers come from
    quantiles: tuple[Number, ...] = ()  # at PERCENTILES
    classes: tuple[ClassSummary, ...] = ()  # those with enough rows
    whole: bool = False  # whether the cells were whole numbers, before any normalising
    levels: tuple[str, ...] = ()  # a category's, but for those of one row
    other: Share = 0.0  # of a category's cells, those of no such level

    def __post_init__(self) -> None:
        in_order = list(self.quantiles) == sorted(self.quantiles)
        if len(self.quantiles) not in (0, len(PERCENTILES)) or not in_order:
            raise HandfulError(f"a summary has {len(PERCENTILES)} quantiles, from low to high")


def skew(quantiles: Floats) -> float:
    """From -1 to 1: how much further the 95th percentile is from the median than the 5th."""
    _, low, _, median, _, high, _ = quantiles
    return float((high + low - 2 * median) / (high - low)) if high > low else 1.0


def sample(labels: NDArray[Any]) -> NDArray[np.intp]:
    """Enough rows of a tall table to summarise, with some of every class."""
    rows = [np.random.default_rng(0).choice(len(labels), MOST_ROWS, replace=False)]
    drawn = np.bincount(labels[rows[0]], minlength=labels.max() + 1)
    for label in np.flatnonzero(drawn < _ROWS_OF_A_RARE_CLASS):
        rows.append(np.flatnonzero(labels == label)[:_ROWS_OF_A_RARE_CLASS])
    return np.unique(np.concatenate(rows))


def missing_share(is_missing: Flags, labels: NDArray[Any]) -> float:
    """The highest of any class, so that a file of that class alone is no surprise."""
    rows = np.bincount(labels)
    shares = np.bincount(labels, is_missing) / np.maximum(rows, 1)
    return round(float(shares[rows >= FEWEST_ROWS].max(initial=is_missing.mean())), 2)


def of_levels(levels: NDArray[np.object_], missing: float) -> Summary:
    counts = Counter(level for level in levels.tolist() if level is not None)
    commonest = sorted(counts, key=lambda level: (-counts[level], level))[:_MOST_LEVELS]
    # Truths are kept even from one row: they give nobody away, and databases merge their spellings.
    kept = sorted(
        level for level in commonest if counts[level] > 1 or level.lower() in LOOSE_TRUTHS
    )
    other = 1 - sum(counts[level] for level in kept) / max(counts.total(), 1)
    return Summary(missing, levels=tuple(kept), other=round(other, 2))


def of_numbers(
    values: Floats, raw: Floats, missing: float, labels: NDArray[Any], classes: Sequence[str]
) -> Summary:
    """`labels` are places in `classes`. A missing cell is NaN."""
    known = ~np.isnan(values)
    if known.sum() < 2 * FEWEST_ROWS:
        return Summary(missing)
    values, raw, labels = values[known], raw[known], labels[known]
    ordered = np.sort(values)
    values = values.clip(ordered[FEWEST_ROWS - 1], ordered[-FEWEST_ROWS])
    quantiles = np.percentile(values, PERCENTILES)
    extent = float(quantiles[-2] - quantiles[1] or quantiles[-1] - quantiles[0])
    short = partial(rounded_for_range, spread=extent)
    rows = np.bincount(labels)
    centres = np.bincount(labels, values) / np.maximum(rows, 1)
    spreads = np.sqrt(
        np.bincount(labels, (values - centres[labels]) ** 2) / np.maximum(rows - 1, 1)
    )
    return Summary(
        missing,
        rows=len(values),
        quantiles=tuple(sorted(map(short, quantiles))),
        classes=tuple(
            ClassSummary(classes[at], short(centres[at]), short(spreads[at]))
            for at in np.flatnonzero(rows >= FEWEST_ROWS).tolist()
        ),
        whole=bool(np.all(raw == np.round(raw))),
    )

"""Inner validation: which path to trust at each width, and how wide to go."""

import warnings
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from handful.arrays import Flags, Floats, Ints
from handful.engine.run import Job
from handful.model.base import Model
from handful.model.front import Front
from handful.search.fitter import Fitted, by_cost
from handful.search.search import EVOLVED, STEPWISE, Paths, within
from handful.search.seeds import usual_width
from handful.search.settings import TUNED

M = TypeVar("M", bound=Model)
_WRONG_ROW = 2.0  # nats, about what one wrong label costs


def checked_widths(max_columns: int, n_features: int) -> list[int]:
    """0, 1, 2, ..., and then in steps of about a quarter, until one is as wide as any model."""
    usual = 0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 60, 80
    widest = min(max_columns, n_features)
    widths = [*usual, *range(100, widest + 100, 50)]
    last = next(width for width in widths if width >= widest)
    return [*(width for width in widths if width < widest), min(last, max_columns)]


class WidthSelector:
    """The folds' held-out rows together, on which the paths and widths are compared.

    `losses` is (paths, widths, rows), and so is any `nonsmooth_penalty`, which counts only
    between paths. A column must save a share of the loss with no columns, and a smaller share with
    many classes. The `backed` widths are more than the training rows need, but so many columns are
    significant by themselves.
    """

    def __init__(
        self,
        widths: Sequence[int],
        losses: Floats,
        weights: Floats,
        groups: Ints,
        n_outputs: int = 1,
        nonsmooth_penalty: Floats | float = 0.0,
        backed: range = range(0),
    ) -> None:
        self._widths, self._weights = np.array(widths), weights / weights.sum()
        self._groups = np.unique(groups, return_inverse=True)[1]
        # Few rows cannot tell the paths apart, and with few rows the stepwise one is the safer.
        n_rows = 1 / (self._weights @ self._weights)
        self._is_tall = n_rows >= TUNED.held_out
        margin = 0 if self._is_tall else 1
        # Where no row is wrong, the next may be, and then significant columns back one another up.
        self._leeway = np.isin(widths, backed)[:, None] * _WRONG_ROW / n_rows
        costs = losses + nonsmooth_penalty
        is_evolved = self._exceeds(costs[STEPWISE] - costs[EVOLVED] - self._leeway, margin)
        self._paths = np.where(is_evolved, EVOLVED, STEPWISE)
        self._losses = losses[self._paths, np.arange(len(widths))]  # (widths, rows)
        self._usual = usual_width(n_outputs)
        share = TUNED.column_worth * usual_width(1) / self._usual
        self._worth = share * (self._losses[0] @ self._weights)  # of a column

    def place(self, width: int) -> tuple[int, int]:
        """The path to trust at this width, and the place of the nearest checked width."""
        at = min(int(np.searchsorted(self._widths, width)), len(self._widths) - 1)
        return int(self._paths[at]), at

    def harms(self, width: int, proven: int = 0) -> bool:
        """Whether this width is clearly worse than the best of fewer columns.

        Up to `proven`, columns that paid their price on many rows outweigh a fold that missed them.
        """
        path, at = self.place(width)
        if at <= 1 or (self._is_tall and path == EVOLVED and width <= proven):
            return False
        best = 1 + np.argmin(self._losses[1:at] @ self._weights)
        return bool(self._exceeds(self._losses[at] - self._losses[best] - self._worth, errors=2))

    def best_width(self, proven: int) -> int:
        """That of least loss, once each column is charged for; or 0 if it may be only luck.

        Among widths that the rows cannot tell apart, the stepwise path takes the nearest to a usual
        one. The evolved path takes the narrowest, or else `proven`, its width of least cost.
        """
        costs = self._losses + self._worth * self._widths[:, None]
        best = int(np.argmin(costs @ self._weights))
        if not self._exceeds(self._losses[0] - self._losses[best], TUNED.significant):
            return 0
        alike = ~self._exceeds(costs - costs[best], errors=1) & (self._widths > 0)
        widths = self._widths[alike]
        is_slight = (costs - costs[best]) @ self._weights < self._leeway[:, 0]
        if (is_backed := is_slight & (self._paths == STEPWISE)).any():
            return self._most_usual(self._widths[alike | is_backed])
        if self._paths[best] == EVOLVED:
            # The folds search less than the main run, which may have found what they could not.
            return int(widths[0]) if self.harms(proven, proven) else max(proven, int(widths[0]))
        if EVOLVED in self._paths[alike]:  # a few columns may be all that there is
            return int(self._widths[best])
        return self._most_usual(widths)

    def _most_usual(self, widths: Ints) -> int:
        return int(widths[np.abs(np.log(widths / self._usual)).argmin()])

    def _exceeds(self, differences: Floats, errors: float) -> Flags:
        """Whether the mean of (..., rows) is above 0 by so many standard errors."""
        means = differences @ self._weights
        shares = (differences - means[..., None]) * self._weights
        by_group = np.apply_along_axis(partial(np.bincount, self._groups), -1, shares)
        return means > errors * np.linalg.norm(by_group, axis=-1)


def chosen(paths: Paths, selector: WidthSelector | None, widest: bool) -> tuple[list[Fitted], int]:
    """The models worth keeping, from narrow to wide, and the width to recommend.

    Votes take the `widest`: more of them hold up better elsewhere, though they add nothing here.
    """
    models, width = paths[EVOLVED], min(paths[EVOLVED], key=by_cost).width
    if selector:
        models, width = _trusted(paths, selector, width), selector.best_width(proven=width)
    return models, models[-1].width if widest else width


def _trusted(paths: Paths, selector: WidthSelector, proven: int) -> list[Fitted]:
    """At each width, the model of the path that did better on held-out rows."""
    models = [paths[EVOLVED][0]]
    for width in sorted({fitted.width for path in paths for fitted in path}):
        model = within(paths[selector.place(width)[0]], width)
        if model.width > models[-1].width and not selector.harms(width, proven):
            models.append(model)
    return models


def front_of(models: Iterable[M]) -> Front[M]:
    """Rounding can leave two models of one width, and then the later stays."""
    by_width = {model.width: model for model in models}
    return Front(by_width[width] for width in sorted(by_width))


def recommended(job: Job, front: Front[M], width: int) -> M:
    # A model of no columns would be of no use, even where none could be shown to help.
    model = front.at_most(width if job.required else max(width, 1))
    for name in sorted(set(map(job.problem.encoding.name, job.required)) - set(model.columns)):
        warnings.warn(
            f"The required column {name!r} has one value in the rows that were searched, so it "
            "has no weight and the model does not read it.",
            stacklevel=5,
        )
    return model

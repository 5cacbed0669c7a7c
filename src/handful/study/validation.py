"""The held-out results of a study, as data frames."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from handful.engine.arrays import Floats
from handful.formula.printing import printable
from handful.measures.intervals import LEVEL, Estimate, with_interval
from handful.model.layout import Listing, counted, table_lines
from handful.study.kinds.base import HeldOut, Kind
from handful.study.leads import AHEAD, BEHIND, UNCLEAR
from handful.study.statistics import permutation_p

_ENOUGH_SHUFFLES = round(1 / LEVEL) - 1  # with fewer, p cannot fall to the level
_WIDTHS_SHOWN = (1, 2, 5, 10, 20)
_GAINS = {
    AHEAD: "The other columns add to {}",
    UNCLEAR: "No gain is shown over {} alone",
    BEHIND: "The other columns make it worse than {} alone",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Validation:
    """A `fold` counts from 1, and is 0 for a test set. A `row` is a place in X, or in the test set.

    A projection labels a row by the majority of its judges, which learn the training points.
    """

    kind: Kind
    held_out: HeldOut
    score: float  # over all the held-out rows
    low: float  # its 95% interval
    high: float
    chance: float
    n_folds: int  # 0 for a test set
    n_groups: int | None
    required: tuple[str, ...]  # the columns that every model had to read
    is_aligned: bool  # whether the model was moved to the test set's scale
    shuffled_scores: Floats  # one for each permutation
    measures: pd.DataFrame  # by measure, the score first: score, low, high, meaning
    sizes: pd.DataFrame  # by the most columns allowed: score, low, high
    folds: pd.DataFrame  # by fold: rows, columns, size, score
    predictions: pd.DataFrame  # by row: fold, label, prediction, and for teams p_CLASS
    models: dict[int, Any]  # each fold's chosen model, with its front
    # The rest are None where they do not apply.
    gain: pd.DataFrame = None  # over the required columns alone, as from `leads`
    groups: pd.DataFrame = None  # by study left out: rows, and each of `held_out.means`
    class_measures: pd.DataFrame = None  # class, measure, score, low, high
    roc: pd.DataFrame = None  # specificity, sensitivity
    calibration: pd.DataFrame = None  # rows, risk, observed, low, high
    decision: pd.DataFrame = None  # threshold, net_benefit, low, high, treat_all
    recall: pd.DataFrame = None  # by class: rows, recall
    confusion: pd.DataFrame = None  # rows by true class (down) and predicted class (across)
    judges: pd.DataFrame = None  # projections: fold, judge, detection, accuracy
    points: pd.DataFrame = None  # projections, each fold in its own axes: fold, row, held_out, ...

    @property
    def p_value(self) -> float | None:
        if not len(self.shuffled_scores):
            return None
        return permutation_p(self.score, self.shuffled_scores)

    @property
    def better_than_chance(self) -> bool:
        """By the permutations, if there are enough to reach 0.05; and otherwise by the interval."""
        if self.p_value is not None and len(self.shuffled_scores) >= _ENOUGH_SHUFFLES:
            return self.p_value <= LEVEL
        return self.low > self.chance

    @property
    def verdict(self) -> str:
        evidence = f"{self.chance:.3f}"
        if self.p_value is not None:
            shuffles = counted(len(self.shuffled_scores), "shuffle")
            evidence += f"; p = {self.p_value:.3g} by {shuffles} of the labels"
            if len(self.shuffled_scores) < _ENOUGH_SHUFFLES:
                evidence += f", but it takes {_ENOUGH_SHUFFLES} to decide, so the interval does"
        if self.better_than_chance:
            return f"That is better than chance ({evidence})."
        return f"That is no better than chance ({evidence}): nothing was found that holds up."

    @property
    def gain_finding(self) -> str:
        """Whether the model beats its required columns, by the last measure that compares them."""
        return _GAINS[self.gain["verdict"].iloc[-1]].format(printable(", ".join(self.required)))

    @property
    def gain_verdict(self) -> str | None:
        """The same, with its figures."""
        if self.gain is None:
            return None
        found = self.gain.iloc[-1]
        lead = with_interval(Estimate(*found[["lead", "low", "high"]]), "+")
        return (
            f"{self.gain_finding}: {found.name} goes from "
            f"{found['other']:.3f} to {found['other'] + found['lead']:.3f}, a gain of {lead}."
        )

    @property
    def headline(self) -> list[str]:
        rows = counted(len(self.predictions), "row")
        rows += "" if self.n_groups is None else f" in {counted(self.n_groups, 'group')}"
        how = f"the whole search repeated in {self.n_folds} folds" if self.n_folds else "test set"
        how += ", with the model aligned to it" * self.is_aligned
        return [
            f"{self.kind.score_name} on held-out rows ({rows}, {how}):",
            f"{self.score:.3f}, with a 95% interval of {self.low:.3f} to {self.high:.3f}.",
            self.verdict,
        ]

    def __str__(self) -> str:
        parts = self.headline, self.kind.describe(self), self._group_lines(), self._last_lines()
        return _paragraphs(parts)

    @property
    def summary(self) -> str:
        """For folds beside a test set."""
        return _paragraphs([self.headline, self._group_lines()])

    def __repr__(self) -> str:
        return f"<Validation: {self.score:.3f} ({self.low:.3f} to {self.high:.3f})>"

    def group_table(self) -> Listing:
        names = list(self.held_out.means)
        rows = [
            [printable(str(group)), f"{it['rows']:,.0f}"]
            + [with_interval(Estimate(*it[group_columns(name)])) for name in names]
            for group, it in self.groups.iterrows()
        ]
        return Listing(["group left out", "rows", *names], rows, "<>" + ">" * len(names))

    def _group_lines(self) -> list[str]:
        return [] if self.groups is None else table_lines(*self.group_table())

    def _last_lines(self) -> list[str]:
        scores = self.sizes["score"]
        shown = scores[scores.index.isin(_WIDTHS_SHOWN)]
        sizes = ", ".join(f"{score:.3f} with {width}" for width, score in shown.items())
        lines = [f"By columns allowed: {sizes}."] * (len(shown) > 1)
        return [*lines, *filter(None, [self.gain_verdict])]


def _paragraphs(parts: Iterable[list[str]]) -> str:
    return "\n\n".join("\n".join(it) for it in parts if it)


def group_columns(measure: str) -> list[str]:
    return [measure, f"{measure} low", f"{measure} high"]

"""The held-out results of a study, as data frames."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from handful.arrays import Floats
from handful.estimators.base import cuts_of
from handful.measures.intervals import FEWEST_ROWS, LEVEL, Design, Estimate, Mean, with_interval
from handful.measures.scores import Score
from handful.schema.cells import as_levels
from handful.wording import Listing, counted, printable, table_lines

AHEAD, BEHIND, UNCLEAR = "ahead", "behind", "cannot tell"

_ENOUGH_SHUFFLES = round(1 / LEVEL) - 1  # with fewer, p cannot fall to the level
_TELLING_ROWS = 20  # the score of a smaller group is mostly luck
_WIDTHS_SHOWN, _LENGTHS_SHOWN = (1, 2, 5, 10, 20), (1, 2, 3, 4)
_GAINS = {
    AHEAD: "The other columns add to {}",
    UNCLEAR: "No gain is shown over {} alone",
    BEHIND: "The other columns make it worse than {} alone",
}


class HeldOut(Protocol):
    """Held-out rows with what a model said of them, such as `measures.classes.Classified`."""

    @property
    def design(self) -> Design: ...

    @property
    def means(self) -> dict[str, Mean]:
        """The measures by which two models are compared. The score comes first."""

    def estimate(self, measure: str = ...) -> Estimate:
        """Of one of those, by default the score."""

    def measures(self) -> pd.DataFrame:
        """By measure: score, low, high, meaning."""

    def within(self, rows: NDArray[Any]) -> Self:
        """The rows of one group, taken as a test set."""


class Wording(Protocol):
    """The part of a `TaskStudy` that puts a validation into words."""

    estimator: Any
    score: Score

    def in_brief(self, validation: "Validation") -> str: ...
    def describe(self, validation: "Validation") -> list[str]: ...
    def other_evidence(self, validation: "Validation") -> str | None: ...


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Validation:
    """How the search did on rows that it never saw: `Study.validation`.

    In the tables, a `fold` counts from 1, and is 0 for a test set. A `row` is a place in X, or in
    the test set. A table that does not apply to the model is None.

    Attributes
    ----------
    score, low, high : float
        The figure to quote, and its 95% interval: balanced accuracy, R² or the C-index.
    chance : float
        The score of a model that has learned nothing.
    n_folds : int
        0 for a test set.
    n_groups : int or None
        How many groups of rows were kept whole.
    required : tuple of str
        The columns that every model had to read.
    is_aligned : bool
        Whether the model was moved to the test set's scale.
    shuffled_scores : array
        One for each permutation.
    measures : data frame
        By measure, the score first: score, low, high, meaning.
    sizes, lengths : data frame
        By the most columns allowed, and by the greatest length allowed: score, low, high.
    folds : data frame
        By fold: rows, and its model's columns, length, size and score.
    predictions : data frame
        By row: its fold, its true outcome, and what was predicted.
    models : dict
        Each fold's model, with its front. Their effects have no intervals.
    gain : data frame
        By measure, over the required columns alone: other, lead, low, high, verdict.
    groups : data frame
        By study that was left out: rows, and each score with its interval.
    recall, confusion, class_measures : data frame
        For classes: the share of each that was found, what each was labelled as, and of three or
        more, the measures of each against the rest.
    roc, calibration, decision : data frame
        The curves of two classes. Survival has the last two, by time.
    judges, points : data frame
        For a projection: each classifier's score, and each fold's picture.
    kaplan_meier, risk_groups : data frame
        For survival: each risk group's curve; and its rows, events and median time.
    time_measures : data frame
        For survival: by time and measure, such as the Brier score: score, low, high.
    log_rank_p, proportional_p : float
        For survival: the p that the risk groups fare alike, and that hazards are proportional.
    task, held_out, forecast, only_drifts : object
        What the tables and the verdict are made from. They may change between releases.

    Examples
    --------
    >>> found = study.validation
    >>> found.score, found.low, found.high, found.better_than_chance
    """

    task: Wording
    held_out: HeldOut
    score: float
    low: float
    high: float
    chance: float
    n_folds: int
    n_groups: int | None
    required: tuple[str, ...]
    is_aligned: bool
    shuffled_scores: Floats
    measures: pd.DataFrame
    sizes: pd.DataFrame
    lengths: pd.DataFrame
    folds: pd.DataFrame
    predictions: pd.DataFrame
    models: dict[int, Any]
    gain: pd.DataFrame = None
    groups: pd.DataFrame = None
    class_measures: pd.DataFrame = None
    roc: pd.DataFrame = None
    calibration: pd.DataFrame = None
    decision: pd.DataFrame = None
    recall: pd.DataFrame = None
    confusion: pd.DataFrame = None
    judges: pd.DataFrame = None
    points: pd.DataFrame = None
    kaplan_meier: pd.DataFrame = None
    risk_groups: pd.DataFrame = None
    time_measures: pd.DataFrame = None
    log_rank_p: Any = None
    proportional_p: Any = None
    forecast: Any = None
    only_drifts: bool = False

    @property
    def p_value(self) -> float | None:
        """The share of the permutations that scored as well, or None if there were none."""
        if not len(self.shuffled_scores):
            return None
        return permutation_p(self.score, self.shuffled_scores)

    @property
    def score_beats_chance(self) -> bool:
        """By the permutations, if there are enough to reach 0.05; and otherwise by the interval."""
        if self.only_drifts:
            return False
        if self.p_value is not None and len(self.shuffled_scores) >= _ENOUGH_SHUFFLES:
            return self.p_value <= LEVEL
        return self.low > self.chance

    @property
    def better_than_chance(self) -> bool:
        """Whether the score beats chance or, for a number or two classes, the ranking does."""
        is_found = self.score_beats_chance or bool(self.task.other_evidence(self))
        return is_found and not self.only_drifts

    @property
    def is_undecided(self) -> bool:
        """Whether the rows show neither that the model beats chance, nor that it is poor."""
        least_error = (1 - self.high) / (1 - self.chance)  # as a share of that of guessing
        may_be_good = least_error < (1 / 2 if self._scarce == "groups" else 1 / 10)
        is_open = len(self.predictions) < FEWEST_ROWS or may_be_good
        return is_open and not self.better_than_chance and not self.only_drifts

    @property
    def _scarce(self) -> str:
        """What it would take more of to decide."""
        return "groups" if self.n_groups is not None and self.n_groups < FEWEST_ROWS else "rows"

    @property
    def verdict(self) -> str:
        """The same, in a sentence."""
        if self.only_drifts:
            return (
                "That is no better than chance: the model drifts with the outcome, but does not "
                "follow its steps from one time to the next. Nothing was found that holds up."
            )
        evidence = f"{self.chance:.3f}"
        if self.p_value is not None:
            shuffles = counted(len(self.shuffled_scores), "shuffle")
            evidence += f"; p = {self.p_value:.3g} by {shuffles} of the outcome"
            if len(self.shuffled_scores) < _ENOUGH_SHUFFLES:
                evidence += f", but it takes {_ENOUGH_SHUFFLES} to decide, so the interval does"
        if self.score_beats_chance:
            return f"That is better than chance ({evidence})."
        if self.is_undecided:
            few = f"too few {self._scarce}"
            return f"There are {few} to say whether that is better than chance ({evidence})."
        nothing = f"That is no better than chance ({evidence}): nothing was found that holds up."
        return self.task.other_evidence(self) or nothing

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
        """The lines that give the score, how it was measured, and the verdict."""
        rows = counted(len(self.predictions), "row")
        rows += "" if self.n_groups is None else f" in {counted(self.n_groups, 'group')}"
        how = f"the whole search repeated in {self.n_folds} folds" if self.n_folds else "test set"
        if self.is_aligned:
            how += ", with the model aligned to it"
        interval = f", with a 95% interval of {self.low:z.3f} to {self.high:z.3f}"
        if pd.isna(self.low):
            interval = ""
        return [
            f"{self.task.score.title} on held-out rows ({rows}, {how}):",
            f"{self.score:z.3f}{interval}.",
            self.verdict,
        ]

    def __str__(self) -> str:
        parts = self.headline, self.task.describe(self), self._group_lines(), self._last_lines()
        return _paragraphs(parts)

    @property
    def brief(self) -> str:
        """The headline, and a line on each other finding."""
        lines = [self.task.in_brief(self), *self._group_range(), *self._last_lines()]
        return "\n".join([*self.headline, *lines])

    @property
    def summary(self) -> str:
        """The headline, and the score of each study left out: for folds beside a test set."""
        return _paragraphs([self.headline, self._group_lines()])

    def __repr__(self) -> str:
        return f"<Validation: {self.score:.3f} ({self.low:.3f} to {self.high:.3f})>"

    def group_table(self) -> Listing:
        """`groups`, as the cells of a table to print."""
        names = list(self.held_out.means)
        rows = [
            [_name(group), f"{found['rows']:,.0f}"]
            + [with_interval(Estimate(*found[group_columns(name)])) for name in names]
            for group, found in self.groups.iterrows()
        ]
        return Listing(["group left out", "rows", *names], rows, "<>" + ">" * len(names))

    def _group_lines(self) -> list[str]:
        return [] if self.groups is None else table_lines(*self.group_table())

    def _group_range(self) -> list[str]:
        if self.groups is None:
            return []
        rows, scores = self.groups["rows"], self.groups.iloc[:, 1]
        if len(scores := scores[rows >= _TELLING_ROWS].dropna()) < 2:
            return []
        worst, best = (
            f"{scores[group]:z.3f} in group {_name(group)} ({rows[group]:,} rows)"
            for group in (scores.idxmin(), scores.idxmax())
        )
        which = f" of {_TELLING_ROWS} rows or more" if rows.min() < _TELLING_ROWS else ""
        return [f"Among the groups{which}, it runs from {worst} to {best}."]

    def _last_lines(self) -> list[str]:
        model = self.task.estimator.model_
        besides = ", besides the required" if self.required else ""
        limit = f"{model.width_unit}s allowed{besides}"
        lines = _curve_line(limit, self.sizes, [*_WIDTHS_SHOWN, model.width])
        if model.length != model.width + len(model.required):  # or it would say much the same
            lines += _curve_line("length allowed", self.lengths, [*_LENGTHS_SHOWN, model.length])
        if self.n_folds and cuts_of(self.task.estimator):
            lines.append("The time limit cut the search short, and no fold was given more work.")
        if gain := self.gain_verdict:
            lines.append(gain)
        return lines


def _name(group: Any) -> str:
    return printable(str(as_levels(np.array([group], object))[0]))  # a code of 15.0 is 15


def _curve_line(limit: str, curve: pd.DataFrame, shown: list[int]) -> list[str]:
    """The scores at these limits, if there are two or more to compare."""
    scores = [f"{score:z.3f} with {n}" for n, score in curve["score"].items() if n in shown]
    return [f"By {limit}: {', '.join(scores)}."] if len(scores) > 1 else []


def _paragraphs(parts: Iterable[list[str]]) -> str:
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def group_columns(measure: str) -> list[str]:
    return [measure, f"{measure} low", f"{measure} high"]


def leads(own: HeldOut, other: HeldOut) -> pd.DataFrame:
    """By measure: the other's score, the `lead` over it with its interval, and a verdict."""
    records = {}
    for name, mean in other.means.items():
        lead = own.design.difference(own.means[name], mean)
        records[name] = (mean.value, *lead, _verdict(lead))
    columns = ["other", "lead", "low", "high", "verdict"]
    return pd.DataFrame(records.values(), pd.Index(records, name="measure"), columns)


def _verdict(lead: Estimate) -> str:
    return AHEAD if lead.low > 0 else BEHIND if lead.high < 0 else UNCLEAR


def permutation_p(score: float, shuffled_scores: Floats) -> float:
    return float((1 + np.sum(shuffled_scores >= score - 1e-12)) / (1 + len(shuffled_scores)))

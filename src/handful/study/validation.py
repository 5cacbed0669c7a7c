"""The held-out results of a study, as data frames."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from handful.arrays import Floats
from handful.io.leaks.repeats import only_drifts
from handful.measures.intervals import FEWEST_ROWS, LEVEL, UNKNOWN, Estimate, with_interval
from handful.measures.numbers import Regressed
from handful.search.heterogeneity import MOST_STUDIES, ROWS_A_STUDY
from handful.study.rows import Rows
from handful.study.task import (
    AHEAD,
    BEHIND,
    UNCLEAR,
    FoldResult,
    HeldOut,
    TaskStudy,
    leads,
    permutation_p,
)
from handful.wording import Listing, counted, printable, table_lines

_ENOUGH_SHUFFLES = round(1 / LEVEL) - 1  # with fewer, p cannot fall to the level
_WIDTHS_SHOWN = (1, 2, 5, 10, 20)
_GAINS = {
    AHEAD: "The other columns add to {}",
    UNCLEAR: "No gain is shown over {} alone",
    BEHIND: "The other columns make it worse than {} alone",
}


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
    sizes : data frame
        By the most columns allowed: score, low, high.
    folds : data frame
        By fold: rows, and its model's columns, size and score.
    predictions : data frame
        By row: its fold, its true outcome, and what was predicted.
    models : dict
        Each fold's model, with its front.
    gain : data frame
        By measure, over the required columns alone: other, lead, low, high, verdict.
    groups : data frame
        By study that was left out: rows, and each score with its interval.
    recall, confusion, class_measures : data frame
        For classes: the share of each that was found, what each was labelled as, and of three or
        more, the measures of each against the rest.
    roc, calibration, decision : data frame
        The curves of two classes.
    judges, points : data frame
        For a projection: each classifier's score, and each fold's picture.
    kaplan_meier, risk_groups : data frame
        For survival: each risk group's curve; and its rows, events and median time.
    log_rank_p : float
        For survival: the p of the test that the risk groups fare alike.
    kind, held_out : object
        What the tables are made from. They may change between releases.

    Examples
    --------
    >>> found = study.validation
    >>> found.score, found.low, found.high, found.better_than_chance
    """

    kind: TaskStudy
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
    log_rank_p: Any = None
    _only_drifts: bool = False

    @property
    def p_value(self) -> float | None:
        """The share of the permutations that scored as well, or None if there were none."""
        if not len(self.shuffled_scores):
            return None
        return permutation_p(self.score, self.shuffled_scores)

    @property
    def score_beats_chance(self) -> bool:
        """By the permutations, if there are enough to reach 0.05; and otherwise by the interval."""
        if self._only_drifts:
            return False
        if self.p_value is not None and len(self.shuffled_scores) >= _ENOUGH_SHUFFLES:
            return self.p_value <= LEVEL
        return self.low > self.chance

    @property
    def better_than_chance(self) -> bool:
        """Whether the score beats chance or, for a number or two classes, the ranking does."""
        if self._only_drifts:
            return False
        return self.score_beats_chance or bool(self.kind.other_evidence(self))

    @property
    def _is_undecided(self) -> bool:
        """Whether the rows show neither that the model beats chance, nor that it is poor."""
        may_be_perfect = 1 - self.high < (1 - self.chance) / 10
        is_open = len(self.predictions) < FEWEST_ROWS or may_be_perfect
        return is_open and not self.better_than_chance

    @property
    def verdict(self) -> str:
        """The same, in a sentence."""
        if self._only_drifts:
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
        if self._is_undecided:
            return f"There are too few rows to say whether that is better than chance ({evidence})."
        nothing = f"That is no better than chance ({evidence}): nothing was found that holds up."
        return self.kind.other_evidence(self) or nothing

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
        how += ", with the model aligned to it" * self.is_aligned
        interval = f", with a 95% interval of {self.low:z.3f} to {self.high:z.3f}"
        if pd.isna(self.low):
            interval = ""
        return [
            f"{self.kind.score_name} on held-out rows ({rows}, {how}):",
            f"{self.score:z.3f}{interval}.",
            self.verdict,
        ]

    def __str__(self) -> str:
        parts = self.headline, self.kind.describe(self), self._group_lines(), self._last_lines()
        return _paragraphs(parts)

    @property
    def brief(self) -> str:
        """The headline, and a line on each other finding."""
        lines = [self.kind.in_brief(self), *self._group_range(), *self._last_lines()]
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
            [printable(str(group)), f"{it['rows']:,.0f}"]
            + [with_interval(Estimate(*it[group_columns(name)])) for name in names]
            for group, it in self.groups.iterrows()
        ]
        return Listing(["group left out", "rows", *names], rows, "<>" + ">" * len(names))

    def _group_lines(self) -> list[str]:
        return [] if self.groups is None else table_lines(*self.group_table())

    def _group_range(self) -> list[str]:
        if self.groups is None or (scores := self.groups.iloc[:, 1].dropna()).empty:
            return []
        worst, best = (
            f"{scores[it]:z.3f} ({printable(str(it))})" for it in (scores.idxmin(), scores.idxmax())
        )
        return [f"By group, it runs from {worst} to {best}."]

    def _last_lines(self) -> list[str]:
        scores = self.sizes["score"]
        shown = scores[scores.index.isin([*_WIDTHS_SHOWN, self.kind.estimator.model_.width])]
        sizes = ", ".join(f"{score:z.3f} with {width}" for width, score in shown.items())
        besides = ", besides the required" * bool(self.required)
        lines = [f"By columns allowed{besides}: {sizes}."] * (len(shown) > 1)
        if self.n_folds and self.kind.estimator._cuts_:
            lines.append("The time limit cut the search short, and no fold was given more work.")
        return [*lines, *filter(None, [self.gain_verdict])]


def _paragraphs(parts: Iterable[list[str]]) -> str:
    return "\n\n".join("\n".join(it) for it in parts if it)


def group_columns(measure: str) -> list[str]:
    return [measure, f"{measure} low", f"{measure} high"]


def summarise(
    kind: TaskStudy,
    rows: Rows,
    outcomes: dict[int, FoldResult],
    shuffled_scores: Floats,
    named: Any,
) -> Validation:
    """`named` are the user's own groups of the data, or of the test set."""
    groups, held_out = rows.scored.groups, kind.held_out(rows, outcomes)
    required = {number: it.required for number, it in outcomes.items() if it.required}
    drifts = False
    if named is not None and isinstance(held_out, Regressed):
        blocks = np.asarray(named)[rows.scored_rows]
        drifts = only_drifts(held_out.outcomes, held_out.predicted, blocks)
    return Validation(
        _only_drifts=drifts,
        kind=kind,
        held_out=held_out,
        **held_out.estimate()._asdict(),
        chance=kind.chance(rows),
        n_folds=rows.n_folds,
        n_groups=None if groups is None else len(np.unique(groups)),
        required=rows.choice.required,
        is_aligned=rows.align,
        shuffled_scores=shuffled_scores,
        measures=held_out.measures(),
        sizes=_sizes(kind, rows, outcomes),
        folds=_folds(kind, rows, outcomes),
        models={number: it.model for number, it in outcomes.items()},
        gain=leads(held_out, kind.held_out(rows, required)) if required else None,
        groups=None if named is None else _groups(held_out, np.asarray(named)[rows.scored_rows]),
        **kind.tables(rows, outcomes, held_out),
    )


def _groups(held_out: HeldOut, named: Any) -> pd.DataFrame | None:
    codes, names = pd.factorize(named)
    if not 1 < len(names) <= min(MOST_STUDIES, len(named) / ROWS_A_STUDY):
        return None
    records = []
    for inside in (codes == it for it in range(len(names))):
        own, record = held_out.within(inside), {"rows": inside.sum()}
        for name in held_out.means:
            found = own.estimate(name) if name in own.means else UNKNOWN
            record |= dict(zip(group_columns(name), found, strict=True))
        records.append(record)
    return pd.DataFrame(records, pd.Index(names, name="group"))


def _sizes(kind: TaskStudy, rows: Rows, outcomes: dict[int, FoldResult]) -> pd.DataFrame:
    """From the narrowest width at which every fold has a model, to the widest of any model."""
    curves = [it.by_width for it in outcomes.values()]
    cut_short = [
        max(it.by_width)
        for it in outcomes.values()
        if any(model.width > max(it.by_width) for model in it.model.front)
    ]
    narrowest = max(map(min, curves))
    widest = max(kind.estimator.model_.width, *map(max, curves))
    widest = max(narrowest, min(cut_short, default=widest))
    widths = range(narrowest, widest + 1)
    some = np.concatenate([it.curve_rows for it in outcomes.values()])
    predictions = (
        np.concatenate([curve[max(it for it in curve if it <= width)] for curve in curves])
        for width in widths
    )
    estimates = [kind.plain(rows, predicted, some).estimate() for predicted in predictions]
    return pd.DataFrame(estimates, pd.Index(widths, name="columns"))


def _folds(kind: TaskStudy, rows: Rows, outcomes: dict[int, FoldResult]) -> pd.DataFrame:
    labels, folds = rows.scored.labels, rows.folds()
    records = [
        {
            "fold": number,
            "rows": len(it.predicted),
            "columns": len(it.model.columns),
            "size": it.model.size,
            "score": kind.score(
                rows, labels[folds == number], it.predicted, folds[folds == number]
            ),
        }
        for number, it in outcomes.items()
    ]
    return pd.DataFrame(records).set_index("fold")

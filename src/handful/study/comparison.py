"""Handful beside other methods on the same splits, as data frames and in words."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from handful.measures.intervals import Estimate, with_interval
from handful.study.baselines import Entry
from handful.study.rows import Rows
from handful.study.task import AHEAD, BEHIND, UNCLEAR, HeldOut, leads, pooled_field, stacked
from handful.study.validation import Validation
from handful.wording import Listing, table_lines

HANDFUL = "Handful"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison:
    """Handful beside other methods, on the same held-out rows: `Study.comparison`.

    Attributes
    ----------
    leads : data frame
        For each `method` and `measure`: its `columns` (a mean over the folds), `score`, `low` and
        `high`; and Handful's `lead` over it, with `lead_low`, `lead_high` and a `verdict`.
    measure : str
        The one that decides.
    explained : dict
        Each method, in a line.

    Examples
    --------
    >>> print(compare(TeamClassifier(random_state=0), X, y, cv=2).comparison.sentence)
    """

    leads: pd.DataFrame
    measure: str

    title: ClassVar[str]  # of the table
    explained: ClassVar[dict[str, str]]
    ceilings: ClassVar[tuple[str, ...]]  # methods that are not readable, and so do not decide

    @property
    def verdict(self) -> str:
        """Behind if it is behind any readable method, and ahead only if it is ahead of all."""
        found = set(self._verdicts.drop(list(self.ceilings), errors="ignore"))
        return BEHIND if BEHIND in found else AHEAD if found == {AHEAD} else UNCLEAR

    @property
    def sentence(self) -> str:
        """Which methods Handful is behind, cannot be told from, and is ahead of."""
        phrases = {BEHIND: "is behind", UNCLEAR: "cannot be told from", AHEAD: "is ahead of"}
        verdicts = self._verdicts.rename({it: f"{it} (the ceiling)" for it in self.ceilings})
        clauses = [
            f"{phrase} {', '.join(methods)}"
            for verdict, phrase in phrases.items()
            if (methods := list(verdicts.index[verdicts == verdict]))
        ]
        return f"In {self.measure} on the same held-out rows, Handful {'; it '.join(clauses)}."

    def listing(self) -> Listing:
        """`leads`, as the cells of a table to print."""
        scores = self.leads.pivot(index="method", columns="measure", values="score")
        measures = list(self.leads["measure"].unique())
        rows = [
            [it.Index, "" if pd.isna(it.columns) else f"{it.columns:,.0f}"]
            + ["" if pd.isna(x) else f"{x:.3f}" for x in scores.loc[it.Index, measures]]
            + [with_interval(Estimate(it.lead, it.lead_low, it.lead_high), "+")]
            + ["" if it.Index == HANDFUL else it.verdict]
            for it in self._deciding.itertuples()
        ]
        header = ["method", "columns", *measures, f"lead in {self.measure}", "Handful is"]
        return Listing(header, rows, "<" + ">" * (len(header) - 2) + "<")

    def __str__(self) -> str:
        verdict = f"Verdict: {self.verdict}. {self.sentence}"
        return "\n".join([self.title, "", *table_lines(*self.listing()), "", verdict])

    @property
    def _deciding(self) -> pd.DataFrame:
        return self.leads[self.leads["measure"] == self.measure].set_index("method")

    @property
    def _verdicts(self) -> pd.Series:
        return self._deciding["verdict"].drop(HANDFUL)


def lead_table(methods: Mapping[str, HeldOut], columns: Mapping[str, float]) -> pd.DataFrame:
    """Handful is the first of the methods."""
    frames = {}
    for method, held_out in methods.items():
        estimates = [held_out.estimate(it) for it in held_out.means]
        frame = pd.DataFrame(estimates, pd.Index(held_out.means, name="measure"))
        frame.insert(0, "columns", columns.get(method, float("nan")))
        if method != HANDFUL:
            found = leads(methods[HANDFUL], held_out).drop(columns="other")
            frame = frame.join(found.rename(columns={"low": "lead_low", "high": "lead_high"}))
        frames[method] = frame.reset_index()
    return stacked(frames, "method")


@dataclass(frozen=True, eq=False, repr=False)
class CurveComparison(Comparison):
    """With methods that give a model for each number of columns."""

    # method, setting, columns, score, low, high. `columns` is a mean over the folds, and
    # `setting` is C4.5's confidence, or the most columns allowed.
    curves: pd.DataFrame

    title: ClassVar = "Beside each method's smallest model with at least as many columns:"

    @classmethod
    def of(cls, rows: Rows, own: Validation, entries: dict[int, list[Entry]]) -> Self:
        leads = _leads(rows, own, entries, cls.explained)
        return cls(_curves(rows, own, entries), leads=leads, measure=own.measures.index[0])


def _curves(rows: Rows, own: Validation, entries: dict[int, list[Entry]]) -> pd.DataFrame:
    by_model: dict[tuple[str, float], dict[int, Entry]] = defaultdict(dict)
    for number, found in entries.items():
        for entry in found:
            by_model[entry.method, entry.setting][number] = entry
    records = [
        (HANDFUL, width, _mean_width(own, width), *scores)
        for width, *scores in own.sizes.itertuples()
    ]
    for key, by_split in by_model.items():
        if len(by_split) == len(entries):  # a fold with fewer words may lack the widest
            held_out = own.kind.plain(rows, pooled_field(rows.folds(), by_split, "predicted"))
            records.append((*key, _mean_columns(by_split), *held_out.estimate()))
    return pd.DataFrame(records, columns=["method", "setting", "columns", "score", "low", "high"])


def _leads(
    rows: Rows, own: Validation, entries: dict[int, list[Entry]], names: Iterable[str]
) -> pd.DataFrame:
    """In each fold a method gets at least as many columns as Handful chose there, if it can."""
    matched: dict[str, dict[int, Entry]] = defaultdict(dict)
    for number, found in entries.items():
        width = len(own.models[number].columns)
        for entry in sorted(found, key=lambda it: (it.columns < width, abs(it.columns - width))):
            matched[entry.method].setdefault(number, entry)
    methods = {HANDFUL: own.held_out}
    columns = {HANDFUL: own.folds["columns"].mean()}
    for method in (it for it in names if len(matched[it]) == len(entries)):
        methods[method] = own.kind.rival_held_out(rows, matched[method])
        columns[method] = _mean_columns(matched[method])
    return lead_table(methods, columns)


def _mean_columns(by_split: dict[int, Entry]) -> float:
    return float(np.mean([it.columns for it in by_split.values()]))


def _mean_width(own: Validation, most: int) -> float:
    return float(np.mean([len(it.front.at_most(most).columns) for it in own.models.values()]))

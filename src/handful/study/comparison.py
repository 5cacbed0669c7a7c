"""Handful beside other methods on the same splits, as data frames and in words."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from handful.measures.intervals import Estimate, with_interval
from handful.study.baselines import Entry
from handful.study.validation import AHEAD, BEHIND, UNCLEAR, HeldOut, Validation, leads
from handful.wording import Listing, table_lines

HANDFUL = "Handful"
CURVE_COLUMNS = ["method", "setting", "columns", "score", "low", "high"]

Measuring = Callable[[dict[int, Entry]], HeldOut]  # given a method's model on each split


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
    explained: Mapping[str, str]
    ceilings: tuple[str, ...]  # methods that are not readable, and so do not decide

    title: ClassVar[str]  # of the table

    @property
    def verdict(self) -> str:
        """Behind if it is behind any readable method, and ahead only if it is ahead of all."""
        found = set(self._verdicts.drop(list(self.ceilings), errors="ignore"))
        return BEHIND if BEHIND in found else AHEAD if found == {AHEAD} else UNCLEAR

    @property
    def sentence(self) -> str:
        """Which methods Handful is behind, cannot be told from, and is ahead of."""
        phrases = {BEHIND: "is behind", UNCLEAR: "cannot be told from", AHEAD: "is ahead of"}
        verdicts = self._verdicts.drop(list(self.ceilings), errors="ignore")
        clauses = [
            f"{phrase} {', '.join(methods)}"
            for verdict, phrase in phrases.items()
            if (methods := list(verdicts.index[verdicts == verdict]))
        ]
        ceilings = "".join(
            f" Apart from the verdict, it {phrases[verdict]} the ceiling, {name}."
            for name, verdict in self._verdicts.drop(verdicts.index).items()
        )
        readable = f"Handful {'; it '.join(clauses)}"
        return f"In {self.measure} on the same held-out rows, {readable}.{ceilings}"

    def listing(self) -> Listing:
        """`leads`, as the cells of a table to print."""
        scores = self.leads.pivot(index="method", columns="measure", values="score")
        measures = list(self.leads["measure"].unique())
        rows = [
            [row.Index, "" if pd.isna(row.columns) else f"{row.columns:,.0f}"]
            + ["" if pd.isna(x) else f"{x:.3f}" for x in scores.loc[row.Index, measures]]
            + [with_interval(Estimate(row.lead, row.lead_low, row.lead_high), "+")]
            + ["" if row.Index == HANDFUL else row.verdict]
            for row in self._deciding.itertuples()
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


def stacked(frames: dict[Any, pd.DataFrame], key: str) -> pd.DataFrame:
    """One frame, whose first column says which each row came from."""
    return pd.concat(frames, names=[key]).reset_index(level=0).reset_index(drop=True)


def lead_table(methods: Mapping[str, HeldOut], columns: Mapping[str, float]) -> pd.DataFrame:
    """Handful is the first of the methods."""
    frames = {}
    for method, held_out in methods.items():
        estimates = [held_out.estimate(name) for name in held_out.means]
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

    # `setting` is C4.5's confidence, or the most columns allowed; `columns` is a mean over folds.
    curves: pd.DataFrame

    title: ClassVar = "Beside each method's smallest model with at least as many columns:"


def curve_table(
    own: Validation, entries: dict[int, list[Entry]], measure: Measuring
) -> pd.DataFrame:
    by_model: dict[tuple[str, float], dict[int, Entry]] = defaultdict(dict)
    for number, found in entries.items():
        for entry in found:
            by_model[entry.method, entry.setting][number] = entry
    records: list[tuple[Any, ...]] = []
    for width, *scores in own.sizes.itertuples():
        read = [len(model.front.at_most(width).columns) for model in own.models.values()]
        records.append((HANDFUL, width, np.mean(read), *scores))
    for key, by_split in by_model.items():
        if len(by_split) == len(entries):  # a fold with fewer words may lack the widest
            records.append((*key, _mean_columns(by_split), *measure(by_split).estimate()))
    return pd.DataFrame(records, columns=CURVE_COLUMNS)


def matched_leads(
    own: Validation, entries: dict[int, list[Entry]], names: Iterable[str], measure: Measuring
) -> pd.DataFrame:
    """In each fold a method gets at least as many columns as Handful chose there, if it can.

    The methods come in the order of `names`, and then any others.
    """
    matched: dict[str, dict[int, Entry]] = defaultdict(dict)
    for number, found in entries.items():
        width = len(own.models[number].columns)
        for entry in sorted(found, key=lambda one: (one.columns < width, abs(one.columns - width))):
            matched[entry.method].setdefault(number, entry)
    methods = {HANDFUL: own.held_out}
    columns = {HANDFUL: own.folds["columns"].mean()}
    for method in dict.fromkeys([*names, *matched]):
        if len(matched[method]) == len(entries):
            methods[method] = measure(matched[method])
            columns[method] = _mean_columns(matched[method])
    return lead_table(methods, columns)


def _mean_columns(by_split: dict[int, Entry]) -> float:
    return float(np.mean([entry.columns for entry in by_split.values()]))

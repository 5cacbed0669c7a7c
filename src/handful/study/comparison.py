"""Handful beside other methods on the same splits, as data frames."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from handful.model.layout import table_lines
from handful.study.outcomes import pooled, stacked
from handful.study.picture_rivals import ALL_COLUMNS, LIMITS
from handful.study.pictures import Picture, judge_scores, picture_points
from handful.study.rows import Rows
from handful.study.statistics import estimate, paired_p
from handful.study.team_rivals import Entry
from handful.study.validation import Validation

HANDFUL = "Handful"
_WIDTHS_SHOWN = (1, 2, 5, 10, 20, 50, 100)


@dataclass(frozen=True, eq=False, repr=False)
class TeamComparison:
    # method, setting, columns, score, low, high. `columns` is a mean over the folds, and
    # `setting` is C4.5's confidence, or the most columns allowed.
    curves: pd.DataFrame

    def __str__(self) -> str:
        rows = []
        for method, curve in self.curves.groupby("method", sort=False):
            curve = curve.sort_values("columns", kind="stable")
            within = [curve["score"][curve["columns"] <= it] for it in _WIDTHS_SHOWN]
            cells = [f"{it.iloc[-1]:.3f}" if len(it) else "" for it in within]
            widest = curve.iloc[-1]
            rows.append([method, *cells, f"{widest['score']:.3f}", f"{widest['columns']:,.0f}"])
        header = ["method", *map(str, _WIDTHS_SHOWN), "widest", "its columns"]
        title = "Held-out balanced accuracy of each method's widest model within so many columns:"
        return "\n".join([title, "", *table_lines(header, rows, "<" + ">" * (len(header) - 1))])


@dataclass(frozen=True, eq=False, repr=False)
class ProjectionComparison:
    scores: pd.DataFrame  # method, fold, judge, detection, accuracy
    table: pd.DataFrame  # mean balanced accuracy, by judge and "mean" (down) and method
    tests: pd.DataFrame  # method, judge, difference (Handful's lead), p, corrected_p
    points: pd.DataFrame  # method, and then as in Validation.points
    left_out: dict[str, str]  # why, by method

    def __str__(self) -> str:
        rows = [[name, *(f"{it:.3f}" for it in row)] for name, *row in self.table.itertuples()]
        tests = self.tests[self.tests["judge"] == "mean"].set_index("method")
        for name, column in {"p, paired t-test": "p", "p, corrected": "corrected_p"}.items():
            found = tests[column].reindex(self.table.columns)
            if found.notna().any():
                rows.append([name, *("" if np.isnan(it) else f"{it:.2g}" for it in found)])
        header = ["classifier", *self.table.columns]
        return "\n".join(
            [
                "Held-out balanced accuracy under each classifier:",
                "",
                *table_lines(header, rows, "<" + ">" * (len(header) - 1)),
                *(f"{method} was left out: {why}." for method, why in self.left_out.items()),
            ]
        )


def compare_teams(rows: Rows, own: Validation, entries: dict[int, list[Entry]]) -> TeamComparison:
    by_model: dict[tuple[str, float], dict[int, Entry]] = defaultdict(dict)
    for number, found in entries.items():
        for entry in found:
            by_model[entry.method, entry.setting][number] = entry
    records = [
        (HANDFUL, width, _mean_width(own, width), *scores)
        for width, *scores in own.sizes.itertuples()
    ]
    labels, groups, folds = rows.scored.labels, rows.scored.groups, rows.folds()
    for key, by_split in by_model.items():
        if len(by_split) == len(entries):  # a fold with fewer words may lack the widest
            predicted = pooled(folds, {number: it.predicted for number, it in by_split.items()})
            columns = np.mean([it.columns for it in by_split.values()])
            records.append((*key, columns, *estimate(labels, predicted, groups, rows.n_folds)))
    names = ["method", "setting", "columns", "score", "low", "high"]
    return TeamComparison(pd.DataFrame(records, columns=names))


def compare_projections(
    rows: Rows, own: Validation, pictures: dict[int, dict[str, Picture]]
) -> ProjectionComparison:
    by_method = {
        method: {number: it[method] for number, it in pictures.items()}
        for method in ("PCA", *LIMITS)
        if all(method in it for it in pictures.values())
    }
    found = {method: judge_scores(rows, it) for method, it in by_method.items()}
    scores = stacked({HANDFUL: own.judges} | found, "method")
    drawn = {
        name: picture_points(rows, it) for name, it in by_method.items() if name != ALL_COLUMNS
    }
    return ProjectionComparison(
        scores=scores,
        table=mean_table(scores, "detection"),
        tests=paired_tests(scores, "detection", HANDFUL, rows.n_folds),
        points=stacked({HANDFUL: own.points} | drawn, "method"),
        left_out={method: why for method, why in LIMITS.items() if method not in by_method},
    )


def mean_table(scores: pd.DataFrame, measure: str) -> pd.DataFrame:
    table = scores.pivot_table(measure, "judge", "method", sort=False)
    return pd.concat([table, table.mean().to_frame("mean").T]).rename_axis("judge")


def paired_tests(scores: pd.DataFrame, measure: str, own: str, n_folds: int) -> pd.DataFrame:
    """One method against each of the others, under each judge and on the judges' mean."""
    by_fold = scores.pivot_table(measure, ["method", "fold"], "judge", sort=False)
    by_fold["mean"] = by_fold.mean(axis=1)
    records = [
        (method, judge, leads.mean(), *paired_p(leads.dropna().to_numpy(), n_folds))
        for method in scores["method"].unique()
        if method != own
        for judge, leads in (by_fold.loc[own] - by_fold.loc[method]).items()
    ]
    return pd.DataFrame(records, columns=["method", "judge", "difference", "p", "corrected_p"])


def _mean_width(own: Validation, most: int) -> float:
    return float(np.mean([len(it.front.at_most(most).columns) for it in own.models.values()]))

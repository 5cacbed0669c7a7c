"""The page's tables of held-out measures."""

import pandas as pd
from markupsafe import Markup

from handful.measures.intervals import Estimate, with_interval
from handful.report.text import MINUS
from handful.study.comparison import HANDFUL, Comparison
from handful.study.study import Study
from handful.study.validation import AHEAD, BEHIND, UNCLEAR, Validation
from handful.wording import Listing, printable

VERDICTS = {AHEAD: "Handful is ahead", BEHIND: "Handful is behind", UNCLEAR: "too close to call"}
_BY_CLASS = ["AUC", "sensitivity", "specificity", "PPV", "NPV"]


def measures(study: Study) -> Listing:
    """With a column for the test set, and one for the folds."""
    parts = [part for part in (study.validation, study.cross_validation) if part]
    cells = [
        {row.Index: unbroken(Estimate(*row[1:4])) for row in part.measures.itertuples()}
        for part in parts
    ]
    rows = [
        [name, *(column.get(name, "") for column in cells), meaning]
        for name, meaning in parts[0].measures["meaning"].items()
        if any(column.get(name) for column in cells)
    ]
    names = [f"in {part.n_folds} folds" if part.n_folds else "on the test set" for part in parts]
    return Listing(["measure", *names, "meaning"], rows, "<" + ">" * len(parts) + "<")


def by_class(found: Validation) -> Listing:
    rows = []
    for label, own in found.class_measures.groupby("class", sort=False):
        shown = own.set_index("measure").loc[_BY_CLASS, list(Estimate._fields)]
        estimates = (Estimate(*row) for row in shown.to_numpy())
        rows.append([printable(str(label)), *map(unbroken, estimates)])
    return Listing(["class", *_BY_CLASS], rows, "<" + ">" * len(_BY_CLASS))


def gain(found: Validation) -> Listing:
    rows = [
        [
            row.Index,
            f"{row.other:.3f}",
            f"{row.other + row.lead:.3f}",
            unbroken(Estimate(row.lead, row.low, row.high), "+"),
        ]
        for row in found.gain.itertuples()
    ]
    return Listing(["measure", "required columns alone", "whole model", "gain"], rows, "<>>>")


def comparison(found: Comparison) -> Listing:
    """With each measure that any other method has."""
    leads = found.leads.dropna(subset="score")
    names = list(leads["measure"][leads["method"] != HANDFUL].unique())
    scores = {
        (row.method, row.measure): unbroken(Estimate(row.score, row.low, row.high))
        for row in leads.itertuples()
    }
    rows = [
        [
            row.method,
            "" if pd.isna(row.columns) else f"{row.columns:,.0f}",
            *(scores.get((row.method, name), "") for name in names),
            unbroken(Estimate(row.lead, row.lead_low, row.lead_high), "+"),
            VERDICTS.get(row.verdict, ""),
        ]
        for row in leads[leads["measure"] == found.measure].itertuples()
    ]
    header = ["method", "columns", *names, f"Handful's lead in {found.measure}", "verdict"]
    return Listing(header, rows, "<" + ">" * (len(names) + 2) + "<")


def unbroken(estimate: Estimate, sign: str = "") -> str:
    """It wraps before its interval, rather than inside it."""
    score, _, interval = with_interval(estimate, sign).replace("-", MINUS).partition(" ")
    return score and Markup('{} <span class="interval">{}</span>').format(score, interval)

"""The page's tables of held-out measures."""

import pandas as pd
from markupsafe import Markup

from handful.measures.intervals import Estimate, with_interval
from handful.report.text import MINUS
from handful.study.comparison import HANDFUL, Comparison
from handful.study.study import Study
from handful.study.task import AHEAD, BEHIND, UNCLEAR
from handful.study.validation import Validation
from handful.wording import Listing, figure, printable

VERDICTS = {AHEAD: "Handful is ahead", BEHIND: "Handful is behind", UNCLEAR: "too close to call"}
_BY_CLASS = ["AUC", "sensitivity", "specificity", "PPV", "NPV"]


def measures(study: Study) -> Listing:
    """With a column for the test set, and one for the folds."""
    parts = [it for it in (study.validation, study.cross_validation) if it]
    cells = [
        {it.Index: _unbroken(Estimate(*it[1:4])) for it in part.measures.itertuples()}
        for part in parts
    ]
    rows = [
        [name, *(it.get(name, "") for it in cells), meaning]
        for name, meaning in parts[0].measures["meaning"].items()
        if any(it.get(name) for it in cells)
    ]
    names = [f"in {it.n_folds} folds" if it.n_folds else "on the test set" for it in parts]
    return Listing(["measure", *names, "meaning"], rows, "<" + ">" * len(parts) + "<")


def by_class(found: Validation) -> Listing:
    rows = []
    for label, own in found.class_measures.groupby("class", sort=False):
        shown = own.set_index("measure").loc[_BY_CLASS, list(Estimate._fields)]
        estimates = (Estimate(*it) for it in shown.to_numpy())
        rows.append([printable(str(label)), *map(_unbroken, estimates)])
    return Listing(["class", *_BY_CLASS], rows, "<" + ">" * len(_BY_CLASS))


def gain(found: Validation) -> Listing:
    rows = [
        [
            it.Index,
            f"{it.other:.3f}",
            f"{it.other + it.lead:.3f}",
            _unbroken(Estimate(it.lead, it.low, it.high), "+"),
        ]
        for it in found.gain.itertuples()
    ]
    return Listing(["measure", "required columns alone", "whole model", "gain"], rows, "<>>>")


def comparison(found: Comparison) -> Listing:
    """With each measure that any other method has."""
    leads = found.leads.dropna(subset="score")
    names = list(leads["measure"][leads["method"] != HANDFUL].unique())
    scores = {
        (it.method, it.measure): _unbroken(Estimate(it.score, it.low, it.high))
        for it in leads.itertuples()
    }
    rows = [
        [
            it.method,
            "" if pd.isna(it.columns) else f"{it.columns:,.0f}",
            *(scores.get((it.method, name), "") for name in names),
            _unbroken(Estimate(it.lead, it.lead_low, it.lead_high), "+"),
            VERDICTS.get(it.verdict, ""),
        ]
        for it in leads[leads["measure"] == found.measure].itertuples()
    ]
    header = ["method", "columns", *names, f"Handful's lead in {found.measure}", "verdict"]
    return Listing(header, rows, "<" + ">" * (len(names) + 2) + "<")


def _unbroken(estimate: Estimate, sign: str = "") -> str:
    """It wraps before its interval, rather than inside it."""
    score, _, interval = with_interval(estimate, sign).replace("-", MINUS).partition(" ")
    return score and Markup('{} <span class="interval">{}</span>').format(score, interval)


def risk_groups(found: Validation) -> Listing:
    rows = [
        [group, f"{n_rows:,}", f"{n_events:,}", "not reached" if pd.isna(time) else figure(time)]
        for group, n_rows, n_events, time in found.risk_groups.itertuples()
    ]
    return Listing(["risk", "rows", "events", "median time"], rows, "<>>>")

"""The page's tables of held-out measures, and of a model's columns."""

from collections import defaultdict
from typing import Any

import pandas as pd
from markupsafe import Markup

from handful.measures.intervals import Estimate, with_interval
from handful.model.effects import effect_table
from handful.report.evidence import Shown
from handful.report.text import MINUS, named
from handful.study.comparison import HANDFUL, Comparison
from handful.study.findings import listing
from handful.study.study import Study
from handful.study.validation import AHEAD, BEHIND, UNCLEAR, Validation
from handful.wording import Listing, first_few, printable

VERDICTS = {AHEAD: "Handful is ahead", BEHIND: "Handful is behind", UNCLEAR: "too close to call"}
_SUBSTITUTES = 3  # that are named for each column
_BY_CLASS = ["AUC", "sensitivity", "specificity", "PPV", "NPV"]


def measures(study: Study, shown: Shown) -> Listing:
    """With a column for the test set, and one for the folds."""
    parts = [*filter(None, [shown.validation, None if shown.limits else study.cross_validation])]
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
    measures = found.class_measures.to_numpy()
    cells = {(label, name): Estimate(*figures) for label, name, *figures in measures}
    rows = [
        [printable(str(label)), *(unbroken(cells[label, name]) for name in _BY_CLASS)]
        for label in found.class_measures["class"].unique()
    ]
    return Listing(["class", *_BY_CLASS], rows, "<" + ">" * len(_BY_CLASS))


def effects(model: Any) -> Listing:
    header, rows, align = effect_table(model)
    names = (named(line.column) for line in model.effect_lines)
    return Listing(header, [[name, *row[1:]] for name, row in zip(names, rows, strict=True)], align)


def columns(study: Study, shown: Shown) -> Listing:
    """What is known of each: the saved model's test of it, and its closest substitutes."""
    header, rows, align = listing(study.findings)
    tests = {name: row[1:] for name, row in zip(study.findings["column"], rows, strict=True)}
    others = defaultdict(list)
    for column, name, r in shown.stability.substitutes.to_numpy() if shown.stability else ():
        others[column].append(f"{printable(name)}\N{NO-BREAK SPACE}({r:z.2f})")
    rows = [
        [named(name), *tests.get(name, ["", "not tested"])]
        + ([first_few(others.get(name, []), _SUBSTITUTES)] if others else [])
        for name in dict.fromkeys([*tests, *shown.model.columns])
        if name in shown.model.columns
    ]
    return Listing([*header, "substitutes"] if others else header, rows, f"{align}<")


def gain(found: Validation) -> Listing:
    rows = [
        [name, f"{other:.3f}", f"{other + lead:.3f}", unbroken(Estimate(lead, low, high), "+")]
        for name, other, lead, low, high, _ in found.gain.itertuples()
    ]
    return Listing(["measure", "required columns alone", "whole model", "gain"], rows, "<>>>")


def comparison(found: Comparison, in_folds: bool) -> Listing:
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
            "a ceiling" if row.method in found.ceilings else VERDICTS.get(row.verdict, ""),
        ]
        for row in leads[leads["measure"] == found.measure].itertuples()
    ]
    width = "mean columns" if in_folds else "columns"
    header = ["method", width, *names, f"Handful's lead in {found.measure}", "verdict"]
    return Listing(header, rows, "<" + ">" * (len(names) + 2) + "<")


def unbroken(estimate: Estimate, sign: str = "") -> str:
    """It wraps before its interval, rather than inside it."""
    score, _, interval = with_interval(estimate, sign).replace("-", MINUS).partition(" ")
    return score and Markup('{} <span class="interval">{}</span>').format(score, interval)

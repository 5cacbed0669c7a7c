"""From what each split said of its held-out rows to a Validation."""

from typing import Any

import numpy as np
import pandas as pd

from handful.engine.arrays import Floats
from handful.guided.studies import MOST_STUDIES, ROWS_A_STUDY
from handful.io.leaks.series import only_drifts
from handful.measures.intervals import UNKNOWN
from handful.measures.numbers import Regressed
from handful.study.kinds.base import HeldOut, Kind
from handful.study.leads import leads
from handful.study.predictions import Outcome
from handful.study.rows import Rows
from handful.study.validation import Validation, group_columns


def summarise(
    kind: Kind, rows: Rows, outcomes: dict[int, Outcome], shuffled_scores: Floats, named: Any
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


def _sizes(kind: Kind, rows: Rows, outcomes: dict[int, Outcome]) -> pd.DataFrame:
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


def _folds(kind: Kind, rows: Rows, outcomes: dict[int, Outcome]) -> pd.DataFrame:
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

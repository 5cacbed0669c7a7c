"""How a team does on labelled rows."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from handful.errors import HandfulError
from handful.formula.printing import printable
from handful.model.base import counted
from handful.model.layout import table_lines

if TYPE_CHECKING:
    from handful.model.team import Team


@dataclass(frozen=True)
class Evaluation:
    score: float  # class-wise detection: the mean of `recall`
    accuracy: float
    recall: dict[Any, float]  # for each class among the labels
    rows: dict[Any, int]  # of each of those
    team: "Team"  # the same team, with its score, rows won and precision measured on these rows

    def __str__(self) -> str:
        rows = [
            [printable(str(label)), f"{count:,}", f"{self.recall[label]:.1%}"]
            for label, count in self.rows.items()
        ]
        return "\n".join(
            [
                f"On {counted(sum(self.rows.values()), 'row')}: class-wise detection "
                f"{self.score:.3f}, accuracy {self.accuracy:.3f}.",
                "",
                *table_lines(["class", "rows", "recall"], rows, "<>>"),
            ]
        )


def evaluate(team: "Team", X: Any, y: Any) -> Evaluation:
    import pandas as pd  # slow to import, and predicting does not need it

    winners, labels = team.winners(X), np.asarray(y)
    if labels.shape != winners.shape or not len(labels):
        raise HandfulError(
            f"There are {counted(len(winners), 'row')}, and the labels have shape {labels.shape}. "
            "Give some rows, and one label for each."
        )
    if (missing := np.flatnonzero(pd.isna(np.asarray(y, dtype=object)))).size:
        raise HandfulError(f"Row {missing[0] + 1} has no label. Drop the unlabelled rows.")
    found = dict.fromkeys(team.classes.tolist(), -1)  # so that the team's classes come first
    codes = {label: code for code, label in enumerate(found | dict.fromkeys(labels.tolist()))}
    truth = np.array([codes[it] for it in labels.tolist()])
    if truth.min() >= len(team.classes):
        raise HandfulError(
            f"No label, such as {labels.tolist()[0]!r}, is one of the team's classes, such as "
            f"{team.classes.tolist()[0]!r}. Give the labels as they were in training."
        )
    right = np.array([bid.action for bid in team.bids])[winners] == truth
    rows = {it: int(n) for it, n in zip(codes, np.bincount(truth), strict=False) if n}
    recall = {it: float(right[truth == codes[it]].mean()) for it in rows}
    won, hits = (np.bincount(winners, weights, len(team.bids)) for weights in (None, right))
    bids = tuple(
        replace(bid, share=float(n / len(right)), precision=float(hit / max(n, 1)))
        for bid, n, hit in zip(team.bids, won, hits, strict=True)
    )
    score = float(np.mean(list(recall.values())))
    return Evaluation(
        score, float(right.mean()), recall, rows, replace(team, bids=bids, score=score)
    )

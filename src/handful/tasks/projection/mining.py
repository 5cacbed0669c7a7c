"""Tables about a front of pictures. A saved front is mined without loading any search."""

from collections import Counter
from typing import NamedTuple

import pandas as pd

from handful.errors import HandfulError
from handful.formula.printing import to_text
from handful.model.front import Front
from handful.tasks.projection.model import Projection


class Mining(NamedTuple):
    models: pd.DataFrame  # by place on the front: objectives, each judge's score, formulas
    columns: pd.DataFrame  # by column, commonest first: the number and share of models reading it
    judges: pd.DataFrame  # by judge, best first: mean and best score, and models on which it leads


def mine(front: Front[Projection]) -> Mining:
    """Tables about the pictures that one search found.

    Parameters
    ----------
    front : Front
        The `front_` of a `FormulaProjector`, or the `front` of a loaded projection.

    Returns
    -------
    Mining
        Three data frames. `models` has each picture's figures and formulas, `columns` how many
        pictures read each column, and `judges` each classifier's scores.

    Examples
    --------
    >>> mine(projector.front_).columns
    """
    if not isinstance(front, Front) or not isinstance(front[0], Projection):
        raise HandfulError(f"Cannot mine {front!r}. Give the front_ of a FormulaProjector.")
    return Mining(_models(front), _columns(front), _judges(front))


def _models(front: Front[Projection]) -> pd.DataFrame:
    rows = [
        {"columns": len(model.columns), "size": model.size, "score": model.score}
        | {"separation": model.separation, **model.judges}
        | dict(zip(model.axis_names, map(to_text, model.axes), strict=True))
        for model in front
    ]
    return pd.DataFrame(rows).rename_axis("model")


def _columns(front: Front[Projection]) -> pd.DataFrame:
    counts = Counter(name for model in front for name in model.columns)
    rows = [(name, count, count / len(front)) for name, count in counts.most_common()]
    return pd.DataFrame(rows, columns=["column", "models", "share"]).set_index("column")


def _judges(front: Front[Projection]) -> pd.DataFrame:
    scores = pd.DataFrame([dict(model.judges) for model in front])
    wins = scores.eq(scores.max(axis=1), axis=0).sum()
    table = pd.DataFrame({"mean": scores.mean(), "best": scores.max(), "wins": wins})
    return table.sort_values("mean", ascending=False, kind="stable").rename_axis("judge")

"""Tables about the models of one search or of many. Saved ones are mined without any search."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from handful.errors import HandfulError
from handful.formula.printing import to_text
from handful.model.base import Model
from handful.model.front import Front
from handful.tasks.projection.model import Projection

ByRun = dict[int, Sequence[Any]]


class Mining(NamedTuple):
    models: pd.DataFrame  # by any run, and place on its front: figures and formulas
    columns: pd.DataFrame  # by column, commonest first: how many models, and runs, read it
    judges: pd.DataFrame  # by judge, best first: mean and best score, and models on which it leads


def mine(front: Any) -> Mining:
    """Tables about the models that one search found, or several.

    Parameters
    ----------
    front : Front, Trials, or a list of fronts or of models
        Of teams, pictures or any other one kind. Trials give all their fronts, and their `models`
        only the recommended ones.

    Returns
    -------
    Mining
        Three data frames. `models` has each one's figures and formulas, `columns` how many read
        each column, and for pictures, `judges` has each classifier's scores.

    Examples
    --------
    >>> mine(projector.front_).columns
    """
    runs = by_run(front)
    models = [model for members in runs.values() for model in members]
    places = [(run, place) for run, members in runs.items() for place in range(len(members))]
    index = pd.MultiIndex.from_tuples(places, names=["run", "model"])
    table, columns = pd.DataFrame(map(_row, models), index), _columns(runs)
    if isinstance(front, Front):
        table, columns = table.droplevel("run"), columns.drop(columns="runs")
    return Mining(table, columns, _judges(models))


def by_run(given: Any) -> ByRun:
    """The models of each run. Runs count from 1, and trials keep their numbers."""
    runs: ByRun = {}
    if isinstance(given, Front):
        runs = {1: given}
    elif hasattr(given, "better_half"):  # Trials, whose module would load the searches
        runs = dict(zip(given.table.index, (model.front for model in given.models), strict=True))
    elif isinstance(given, Iterable):
        runs = {k: run if isinstance(run, Front) else [run] for k, run in enumerate(given, start=1)}
    kinds = {type(members[0]) for members in runs.values()}
    if len(kinds) != 1 or not issubclass(kinds.pop(), Model):
        raise HandfulError(
            f"Cannot use {given!r:.80}. Give an estimator's front_, what handful.trials returned, "
            "or a list of fronts or of models, all of one kind."
        )
    return runs


def _row(model: Any) -> dict[str, Any]:
    row = {"columns": len(model.columns), "size": model.size, "score": model.score}
    texts = map(to_text, model.formulas)
    if not isinstance(model, Projection):
        return row | {"length": model.length, "formulas": list(texts)}
    axes = dict(zip(model.axis_names, texts, strict=True))
    return row | {"separation": model.separation, **model.judges} | axes


def _columns(runs: ByRun) -> pd.DataFrame:
    names = [[name for model in members for name in model.columns] for members in runs.values()]
    in_models = Counter(name for read in names for name in read)
    in_runs = Counter(name for read in names for name in set(read))
    n_models = sum(map(len, runs.values()))
    rows = [(name, n, n / n_models, in_runs[name]) for name, n in in_models.most_common()]
    return pd.DataFrame(rows, columns=["column", "models", "share", "runs"]).set_index("column")


def _judges(models: Sequence[Any]) -> pd.DataFrame:
    scores = pd.DataFrame([dict(getattr(model, "judges", {})) for model in models])
    wins = scores.eq(scores.max(axis=1), axis=0).sum()
    table = pd.DataFrame({"mean": scores.mean(), "best": scores.max(), "wins": wins})
    return table.sort_values("mean", ascending=False, kind="stable").rename_axis("judge")

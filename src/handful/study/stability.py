"""How often each column is chosen, and which others could stand in for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, stats

from handful.arrays import Floats
from handful.engine.choice import Choice
from handful.engine.encoding import encode_columns
from handful.engine.store import Store
from handful.schema.table import Table
from handful.study.rows import ANY_COLUMN
from handful.wording import printable, table_lines

_LEAST_CORRELATION = 0.7
_CLOSEST = 5  # substitutes listed for a column, besides any that another search chose
_ROWS = 5_000  # the most on which correlations are measured


@dataclass(frozen=True, eq=False, repr=False)
class Stability:
    """How often other searches, in folds and restarts, chose the same columns: `Study.stability`.

    Attributes
    ----------
    columns : data frame
        By column, the model's own first: `in_model`; the share of searches that chose it, as
        `chosen`, and apart as `folds` and `restarts`; and the share that chose it `or_substitute`.
    substitutes : data frame
        For each `column` of the model, each `substitute` outside it, and their `correlation`.
    n_searches : int
        How many other searches there were.

    Examples
    --------
    >>> print(study.stability)
    """

    columns: pd.DataFrame
    substitutes: pd.DataFrame
    n_searches: int

    def __str__(self) -> str:
        others = self.substitutes.groupby("column")["substitute"].agg(list)
        rows = [
            [printable(row.Index)]
            + [f"{share:.0%}" for share in (row.chosen, row.or_substitute) if self.n_searches]
            + [printable(", ".join(others.get(row.Index, [])[:3]))]
            for row in self.columns[self.columns["in_model"]].itertuples()
        ]
        shares = [f"chosen in {self.n_searches} other searches", "or a substitute"]
        header = ["column", *(shares if self.n_searches else []), "correlated substitutes"]
        return "\n".join(table_lines(header, rows, "<" + ">" * (len(header) - 2) + "<"))

    def __repr__(self) -> str:
        return f"<Stability over {self.n_searches} searches>"


def stability(
    model: Any,
    table: Table,
    folds: Sequence[Any],
    restarts: Sequence[Any],
    choice: Choice = ANY_COLUMN,
) -> Stability:
    """Of a model of the table, given the models of the other searches."""
    chosen = [name for other in (*folds, *restarts) for name in other.columns]
    return recurrence(
        model, find_substitutes(model.columns, table, chosen, choice), folds, restarts
    )


def recurrence(
    model: Any, substitutes: pd.DataFrame, folds: Sequence[Any], restarts: Sequence[Any]
) -> Stability:
    read = [set(other.columns) for other in (*folds, *restarts)]
    names = [*model.columns, *sorted(set().union(*read) - set(model.columns))]
    others = substitutes.groupby("column")["substitute"].agg(set)
    chosen = pd.DataFrame([[name in used for used in read] for name in names], names, dtype=float)
    stood_in = [[bool(used & {name, *others.get(name, ())}) for used in read] for name in names]
    columns = pd.DataFrame(
        {
            "in_model": np.arange(len(names)) < len(model.columns),
            "chosen": chosen.mean(axis=1),
            "folds": chosen.iloc[:, : len(folds)].mean(axis=1),
            "restarts": chosen.iloc[:, len(folds) :].mean(axis=1),
            "or_substitute": pd.DataFrame(stood_in, names, dtype=float).mean(axis=1),
        }
    ).rename_axis("column")
    columns["or_substitute"] = columns["or_substitute"].where(columns["in_model"])
    columns = columns.sort_values(["in_model", "chosen"], ascending=False, kind="stable")
    return Stability(columns, substitutes, len(read))


def find_substitutes(
    names: Sequence[str],
    table: Table,
    chosen: Sequence[str] = (),
    choice: Choice = ANY_COLUMN,
    are_one_model: bool = True,  # if not, one of the names may stand in for another
) -> pd.DataFrame:
    """Of the others that each of these columns correlates with, the closest and the `chosen`."""
    if table.n_rows > _ROWS:
        table = table.rows(np.sort(np.random.default_rng(0).choice(table.n_rows, _ROWS, False)))
    store, encoding = encode_columns(choice.narrowed(table), choice.allowed)
    every = np.array(
        [encoding.name(feature) for feature in encoding.features.tolist()], dtype=object
    )
    own = np.flatnonzero(pd.Index(every).isin(names))
    # On few rows, the best of many unrelated columns correlates well too.
    freedom = max(table.n_rows - 2, 1)
    t = stats.t.isf(0.005 / len(every), freedom)
    by_luck = t / np.sqrt(t * t + freedom)
    records = [
        (every[column], every[other], float(found[other]))
        for column, found in zip(own, _correlations(store, own), strict=True)
        for other in np.flatnonzero(np.abs(found) >= max(_LEAST_CORRELATION, by_luck))
        if every[other] not in (names if are_one_model else [every[column]])
    ]
    pairs = pd.DataFrame(records, columns=["column", "substitute", "correlation"])
    pairs = pairs.sort_values("correlation", key=abs, ascending=False, kind="stable")
    pairs = pairs.drop_duplicates(["column", "substitute"])  # a category has a column a level
    is_close = pairs.groupby("column").cumcount() < _CLOSEST
    pairs = pairs[is_close | pairs["substitute"].isin(chosen)]
    return pairs.sort_values("column", kind="stable", ignore_index=True)


def _correlations(store: Store, columns: Any) -> Iterator[Floats]:
    """Pearson's, of each of these columns with every column. It uses the store up."""
    n_rows, is_whole, whole = store.n_rows, store.places >= 0, store.whole
    entries = sparse.csr_array((store.values, store.rows, store.starts), (len(is_whole), n_rows))
    whole -= whole.mean(axis=1, keepdims=True)
    squares = entries.power(2).sum(axis=1) - entries.sum(axis=1) ** 2 / n_rows
    squares[is_whole] = np.einsum("ij,ij->i", whole, whole)
    lengths = np.where(squares > 0, np.sqrt(np.abs(squares)), np.inf)
    for column in columns:
        cells = store.column(column)
        unit = (cells - cells.mean()) / lengths[column]
        products = entries @ unit
        products[is_whole] = whole @ unit
        yield (products / lengths).clip(-1, 1)

"""An AnnData as training rows, or as the rows of a model."""

from collections.abc import Collection
from typing import Any

import numpy as np

from handful.errors import HandfulError, did_you_mean
from handful.schema.faults import listed
from handful.schema.table import Rules, Table


def training_table(X: Any, require: Any = None) -> Table:
    """Of an AnnData: all of `X`, so that positions hold, and then any required columns of `obs`."""
    if not is_anndata(X):
        return Table.of(X)
    # These are slow to import, and only an AnnData needs them.
    import pandas as pd
    from scipy import sparse

    from handful.io.formats.h5ad import from_anndata
    from handful.io.options import ReadOptions
    from handful.io.raw import Request
    from handful.io.stored import Stored

    options = ReadOptions(feature_type=["all"] if "feature_types" in X.var else [])
    raw = from_anndata(X, "The AnnData", Request(options))
    matrix = raw.matrix.load() if isinstance(raw.matrix, Stored) else raw.matrix
    names, lookups = list(raw.all_names), {}
    wanted = (
        [require]
        if isinstance(require, str)
        else require
        if isinstance(require, Collection)
        else []
    )
    for name in X.obs.columns.difference(names).intersection(list(wanted)):
        if X.obs[name].dtype.kind in "biuf":
            cells = X.obs[name].to_numpy(float, na_value=np.nan)
        else:
            codes, levels = pd.factorize(X.obs[name])
            cells, lookups[len(names)] = (
                np.where(codes < 0, np.nan, codes),
                np.asarray(levels, object),
            )
        parts = [matrix, cells[:, None]]
        matrix = sparse.hstack(parts, format="csr") if sparse.issparse(matrix) else np.hstack(parts)
        names.append(name)
    return Table(matrix, names, lookups, Rules(reading=tuple(raw.reading.items())))


def is_anndata(X: Any) -> bool:
    return hasattr(X, "obs_names") and hasattr(X, "var_names")


def table_for(X: Any, model: Any) -> Table:
    """An AnnData is read as its file would be: the model's layer, and its names for the genes."""
    if not is_anndata(X):
        return Table.of(X)
    from handful.io.reading import read  # slow to import

    return read(X, model=model).X


def by_row(X: Any, values: Any) -> Any:
    """The values as they are or, given an AnnData and a name, that column of its `obs`."""
    if not (is_anndata(X) and isinstance(values, str)):
        return values
    if values not in X.obs:
        names = list(map(str, X.obs))
        hint = did_you_mean(values, names) or f" It has {listed(names) or 'none'}."
        raise HandfulError(f"The AnnData's obs has no column {values!r}.{hint}")
    return X.obs[values]


def row_names(X: Any) -> Any:
    """Those of an AnnData or a pandas frame, or None."""
    if is_anndata(X):
        return X.obs_names
    return X.index if hasattr(X, "iloc") else None

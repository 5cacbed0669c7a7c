"""An AnnData as training rows."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from handful.formula.table import Rules, Table
from handful.io.formats.h5ad import from_anndata
from handful.io.options import ReadOptions
from handful.io.raw import Request
from handful.io.stored import Stored
from handful.model.annotated import is_anndata


def training_table(X: Any, require: Any = None) -> Table:
    """Of an AnnData: all of `X`, so that positions hold, and then any required columns of `obs`."""
    if not is_anndata(X):
        return Table.of(X)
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

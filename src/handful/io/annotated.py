"""An AnnData as training rows, or as the rows of a model.

Every model passes its rows through here, so the readers are imported only for an AnnData.
"""

from typing import Any

from handful.errors import HandfulError, did_you_mean
from handful.schema.table import Table
from handful.wording import listed


def is_anndata(X: Any) -> bool:
    return hasattr(X, "obs_names") and hasattr(X, "var_names")


def training_table(X: Any, require: Any = None) -> Table:
    """Of an AnnData: all of `X`, so that positions hold, and then any required columns of `obs`."""
    if not is_anndata(X):
        return Table.of(X)
    from handful.io.formats.h5ad import whole_table

    return whole_table(X, require)


def table_for(X: Any, model: Any) -> Table:
    """An AnnData is read as its file would be: the model's layer, and its names for the genes."""
    if not is_anndata(X):
        return Table.of(X)
    from handful.io.reading import read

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

"""An AnnData as a model's rows."""

from typing import Any

from handful.formula.table import Table


def is_anndata(X: Any) -> bool:
    return hasattr(X, "obs_names") and hasattr(X, "var_names")


def table_for(X: Any, model: Any) -> Table:
    """An AnnData is read as its file would be: the model's layer, and its names for the genes."""
    if not is_anndata(X):
        return Table.of(X)
    from handful.io.reading import read  # which itself imports the models

    return read(X, model=model).X


def row_names(X: Any) -> Any:
    """Those of an AnnData or a pandas frame, or None."""
    if is_anndata(X):
        return X.obs_names
    return X.index if hasattr(X, "iloc") else None

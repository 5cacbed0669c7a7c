"""What a projection is compared with, as in the MOG3P paper: PCA, MDS, MDA and all the columns."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import euclidean_distances
from sklearn.preprocessing import StandardScaler

from handful.engine.arrays import Floats
from handful.study.matrices import Matrices, encode
from handful.study.pictures import Picture, judge, judged_sample
from handful.study.rows import Split

Points = tuple[Floats, Floats]  # of the training rows and the held-out ones

_MDS_ROWS = 2_500
_MDA_COLUMNS, _FEW_COLUMNS = 700, 50
_ALL_CELLS = 5_000_000
ALL_COLUMNS = "All columns"
PICTURES_EXPLAINED = {
    "PCA": "The directions in which the rows vary most, whatever their class.",
    "MDS": "A picture that keeps the distances between rows, whatever their class.",
    "MDA": "Fisher's discriminants: the weighted sums of many columns that best part the classes.",
    ALL_COLUMNS: "No picture at all. It is a ceiling, and takes no part in the verdict.",
}
LIMITS = {
    "MDS": f"it takes at most {_MDS_ROWS:,} rows",
    "MDA": "it needs columns that vary within the classes",
    ALL_COLUMNS: f"the judges take at most {_ALL_CELLS:,} cells",
}


def rival_pictures(split: Split, n_axes: int, judges: Sequence[Any]) -> dict[str, Picture]:
    """By method, less any that cannot take these rows."""
    some, pictures = judged_sample(split.train.labels), {}
    data = encode(split._replace(train=split.train[some]))
    for name, method in {"PCA": pca, "MDS": mds, "MDA": mda, ALL_COLUMNS: all_columns}.items():
        with warnings.catch_warnings(action="ignore"):  # of collinear columns
            points = method(data, n_axes)
        if points is not None:
            votes = judge(points[0], data.labels, points[1], judges)
            inside, outside = (it[:, :0].copy() if name == ALL_COLUMNS else it for it in points)
            pictures[name] = Picture(split.train_rows[some], inside, outside, votes)
    return pictures


def pca(data: Matrices, n_axes: int) -> Points:
    train, held_out = _standardised(data)
    most = min(train.shape) - sparse.issparse(train)  # that scikit-learn can find
    model = PCA(min(n_axes, most), random_state=0).fit(train)
    return model.transform(train), model.transform(held_out)


def mds(data: Matrices, n_axes: int) -> Points | None:
    """It has no formula for new rows, so it places both kinds at once. It sees no label."""
    from sklearn.manifold import smacof  # only a comparison needs it

    if data.train.shape[0] + data.held_out.shape[0] > _MDS_ROWS:
        return None
    parts = _standardised(data)
    distances = euclidean_distances((sparse if sparse.issparse(parts[0]) else np).vstack(parts))
    start = np.vstack(pca(data, n_axes))
    points = smacof((distances + distances.T) / 2, init=start, n_init=1, max_iter=100, eps=1e-6)[0]
    return points[: len(data.labels)], points[len(data.labels) :]


def mda(data: Matrices, n_axes: int) -> Points | None:
    """Fisher's discriminants, of which there is one fewer than there are classes."""
    data = data.logged()
    train, held_out = data.dense(data.ranking()[:_MDA_COLUMNS])
    scaler = StandardScaler().fit(train)
    train, held_out = scaler.transform(train), scaler.transform(held_out)
    shrunk = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.5)
    model = shrunk if train.shape[1] > _FEW_COLUMNS else LinearDiscriminantAnalysis()
    try:
        model.fit(train, data.labels)
    except (ValueError, IndexError, np.linalg.LinAlgError):
        return None
    points = model.transform(train)[:, :n_axes], model.transform(held_out)[:, :n_axes]
    return points if points[0].size else None


def all_columns(data: Matrices, _: int) -> Points | None:
    n_rows = data.train.shape[0] + data.held_out.shape[0]
    return data.dense(slice(None)) if n_rows * len(data.sources) <= _ALL_CELLS else None


def _standardised(data: Matrices) -> tuple[Any, Any]:
    """Sparse columns are only logged: scaling would make the rarest words the largest."""
    if not data.is_dense:
        data = data.logged()
        if data.train.shape[1] > _FEW_COLUMNS:
            return data.train, data.held_out
    train, held_out = data.dense(slice(None))
    scaler = StandardScaler().fit(train)
    return scaler.transform(train), scaler.transform(held_out)

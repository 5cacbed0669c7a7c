"""Tables of survival with several rows for one follow-up, which would count it several times."""

import shlex
from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy import sparse

from handful.errors import HandfulError
from handful.io.dataset import Dataset
from handful.io.leaks.evidence import Array
from handful.io.raw import Raw, coded, listed
from handful.io.screening import MANY_VALUES

_MOST_COLUMNS = 1_000  # a wider table is of samples, each with measurements of its own


def refuse_intervals(raw: Raw, data: Dataset, rows: Array) -> None:
    """Start-stop rows, of which each begins at the time when the last one ended."""
    if data.y is None or data.outcome != "survival" or sparse.issparse(raw.matrix):
        return
    order = np.arange(len(rows))
    if data.groups is not None:
        order = np.lexsort((data.y["time"], coded(data.groups)[0]))
    stops = data.y["time"][order]
    for at in np.flatnonzero(
        (raw.matrix[rows[order[:50]]] < stops[:50, None]).all(axis=0)
    ).tolist():
        starts = raw.stored(at)[rows[order]]
        goes_on = (starts[1:] == stops[:-1]) & (starts[1:] > 0)
        could = (starts[1:] > 0) & (stops[1:] > stops[:-1])
        is_chained = goes_on.sum() > max(MANY_VALUES, could.sum() / 2)
        if is_chained and at not in raw.lookups and (starts < stops).all():
            raise HandfulError(
                f"These are start-stop rows: {raw.name(at)!r} is the {data.time!r} of the row "
                "before. Handful takes each row for a whole follow-up. Give one row for each "
                "patient, with the last time and event, and the inputs as they were at the start."
            )


def counted_once(
    raw: Raw, data: Dataset, rows: Array, kept: Collection[str]
) -> tuple[Dataset, Array]:
    """With one row for each patient, where the rest only repeat it. `raw` has just the inputs."""
    if data.y is None or data.outcome != "survival" or data.groups is None:
        return data, rows
    _, firsts, patients = np.unique(coded(data.groups)[0], return_index=True, return_inverse=True)
    first, width = firsts[patients], raw.matrix.shape[1]
    if len(firsts) == len(rows) or width > _MOST_COLUMNS or (data.y != data.y[first]).any():
        return data, rows
    columns = {raw.name(at): raw.stored(at)[rows] for at in range(width)}
    varied = [
        name for name, x in columns.items() if not np.array_equal(x, x[first], equal_nan=True)
    ]
    if len(varied) > width / 2 or (varied and set(varied) <= set(kept)):
        return data, rows
    if varied:
        raise HandfulError(
            f"{len(rows):,} rows repeat the outcomes of {len(firsts):,} in {data.group_name!r}, "
            f"and differ only in {listed(varied)}. Those with more rows would count for more. To "
            f"count each once, add {' '.join(f'--drop {shlex.quote(name)}' for name in varied)}. "
            "To count every row, give --keep in place of --drop."
        )
    firsts.sort()
    note = f"Each {data.group_name!r} counts once. Repeats skipped: {len(rows) - len(firsts):,}."
    by_row = {name: getattr(data, name) for name in ("y", "subjects", "ids")}
    once = {name: cells[firsts] for name, cells in by_row.items() if cells is not None}
    return replace(data, **once, groups=None, notes=[*data.notes, note]), rows[firsts]

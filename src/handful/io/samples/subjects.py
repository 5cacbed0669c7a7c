"""Whose each row is: the groups that validation keeps whole, and rows that only repeat one."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from handful.errors import HandfulError
from handful.io import identifiers
from handful.io.dataset import Dataset
from handful.io.exclusions import is_id, tally
from handful.io.leaks.evidence import MANY_VALUES, Array, rank_z, ranks, spread_out, z_needed
from handful.io.raw import Raw, Request, Texts, coded, dropping, find, folded
from handful.wording import counted, listed

ROW_NAMES = "row names"

_SHARE_REPEATED = 0.1  # fewer repeats among other IDs may be accidents, such as namesakes
_LARGEST_SHARE = 0.2  # a value that fills more than a fold is rather a category
_EDGE = 30  # columns at each end of a wide table, which is where it has its IDs
_MOST_ROWS = 5_000
_ROWS_FOR_A_CODE = 10  # on average. Text with more is rather a category
_FIXED = 0.05  # the share of a code's rows whose outcome may differ from the last one's
_ALIKE = 0.8  # squared distance within a code, as a share of that to the next code
_MOST_COLUMNS = 1_000  # a wider table is of samples, each with measurements of its own


def with_given_groups(data: Dataset, raw: Raw, rows: Array, column: str) -> Dataset:
    """A row of an unknown hospital could be of the one that is held out, and so is refused."""
    name = find(column, raw.known_names, "--group")
    cells = raw.cells(name)
    if data.y is not None and (missing := [row for row in rows.tolist() if cells[row] is None]):
        lines = ",".join(raw.row_name(row).removeprefix("row ") for row in missing)
        skip = f", or add --skip-rows {lines}" if raw.can_skip and len(missing) <= 50 else ""
        raise HandfulError(
            f"{name!r} has {counted(len(set(cells[rows]) - {None}), 'group')}, but is empty in "
            f"{counted(len(missing), 'row')}, such as {raw.row_name(missing[0])}. Fill in such "
            f"cells, or delete their rows{skip}."
        )
    return replace(data, groups=cells[rows], subjects=cells[rows], subject_name=name)


def with_subjects(data: Dataset, raw: Raw, id_names: list[str], taken: set[Any]) -> Dataset:
    """Found among the IDs. A column that the user made an input is `taken`, and is not one."""
    about_rows = [name for name in raw.extras if identifiers.is_subject(name)]
    names = [*id_names, *(name for name in about_rows if is_id(name, raw.extras[name]))]
    ids = {name: raw.cells(name) for name in [*names, data.id_name] if name and name not in taken}
    # Unnamed numbers repeat wherever two tables were stacked.
    if raw.ids is not None and not all((cell or "0").isdecimal() for cell in raw.ids):
        ids[ROW_NAMES] = raw.ids
    name = _subject_column(ids)
    return grouped(data, name, ids[name]) if name else data


def with_ids_like(train: Dataset, data: Dataset, raw: Raw, request: Request) -> Dataset:
    """A test set's IDs and subjects are in the columns that held the training set's."""
    names = {folded(name): name for name in raw.known_names}
    if data.ids is None and (name := names.get(folded(train.id_name or ""))):
        data = replace(data, ids=raw.cells(name), id_name=name)
    if request.options.group:
        return data
    if name := names.get(folded(train.subject_name or "")):
        return grouped(data, name, raw.cells(name))
    if train.subject_name == ROW_NAMES and raw.ids is not None:
        return grouped(data, ROW_NAMES, raw.ids)
    if train.group_name:
        data.notes.append(f"It has no {train.subject_name!r} to show that its rows are new ones.")
    return data


def _subject_column(ids: Mapping[str, Texts]) -> str | None:
    """Of these columns of IDs, the one that says whose each row is.

    A patient comes before a sample, which may just number each patient's rows, and a sample
    before any other ID. Among equals, the column with the largest groups.
    """
    counts = {name: tally(cells) for name, cells in ids.items()}
    names = sorted(ids, key=lambda name: len(counts[name]))
    subjects = [name for name in names if identifiers.is_subject(name)]
    choices = chain(
        filter(identifiers.is_patient, subjects),
        (name for name in subjects if counts[name].total() > len(counts[name])),
        (name for name in names if _has_small_groups(counts[name])),
        (name for name in subjects if not _counts_up(counts[name])),  # to keep a test set apart by
    )
    return next(choices, None)


def _has_small_groups(counts: Counter[str]) -> bool:
    n_rows = counts.total()
    return (
        len(counts) > MANY_VALUES
        and len(counts) <= (1 - _SHARE_REPEATED) * n_rows
        and max(counts.values()) <= _LARGEST_SHARE * n_rows
    )


def _counts_up(counts: Counter[str]) -> bool:
    """Whether these are like s1, s2, s3, which the next file will use for other samples."""
    numbers = [re.search(r"\d{1,9}$", value) for value in counts]
    return all(numbers) and max(int(found[0]) for found in numbers if found) <= len(counts)


def patient_code(raw: Raw, data: Dataset, skipped: Collection[object]) -> str | None:
    """A column of repeated codes, within which the outcome is fixed and the rows are alike."""
    if data.y is None or data.groups is not None or identifiers.is_patient(data.subject_name or ""):
        return None
    n_columns, outcomes = raw.matrix.shape[1], np.unique(data.y, return_inverse=True)[1]
    edges = [at for at in range(n_columns) if min(at, n_columns - 1 - at) < _EDGE]
    is_table = not (raw.is_measured or sparse.issparse(raw.matrix))
    columns: dict[str, Any] = {name: coded(cells) for name, cells in raw.extras.items()}
    for at in sorted({*raw.lookups, *(edges if is_table else ())}):
        columns[raw.name(at)] = raw.stored(at), raw.lookups.get(at)
    found = {}
    for name, (x, lookup) in columns.items():
        is_text = lookup is not None
        if name in skipped or np.any(x > np.floor(x)) or (is_text and lookup.dtype != object):
            continue
        order = np.argsort(x)[: min(np.isfinite(x).sum(), _MOST_ROWS)]
        is_same = np.diff(x[order]) == 0
        n_codes = np.sum(~is_same) + 1
        is_category = is_text and n_codes * _ROWS_FOR_A_CODE < len(order)
        if n_codes <= MANY_VALUES or is_category or not _is_fixed(outcomes[order], is_same):
            continue
        # Such as P01 and P02.
        is_serial = is_text and len({re.sub(r"\d+", "0", code or "") for code in lookup}) == 1
        if is_serial or _are_alike(raw, order, is_same, {name, *skipped}):
            found[name] = n_codes
    return max(found, key=found.__getitem__, default=None)


def _is_fixed(outcomes: Array, is_same: Array) -> bool:
    """Whether the outcome seldom changes from a row to the next of the same code."""
    changes = (np.diff(outcomes) != 0)[is_same]
    if len(changes) <= MANY_VALUES or changes.mean() > _FIXED:
        return False
    # Where nearly all rows have one outcome, any column would seem to fix it.
    by_chance = 1 - np.sum(np.square(np.bincount(outcomes) / len(outcomes)))
    return bool(changes.sum() + 1 <= 0.2 * by_chance * len(changes))


def _are_alike(raw: Raw, rows: Array, is_same: Array, skipped: Collection[object]) -> bool:
    """Rows of one age are no more alike than rows a year apart. Those of one patient are."""
    others = [at for at, name in enumerate(raw.all_names) if name not in skipped]
    cells = raw.matrix[:, spread_out(np.array(others, np.intp), 200)][rows]
    cells = cells.toarray() if sparse.issparse(cells) else cells
    scaled = [ranks(column) / len(rows) for column in cells.T]
    if not (scaled := [column / column.std() for column in scaled if np.ptp(column)]):
        return False
    steps = np.square(np.diff(scaled)).mean(axis=0) / 2  # 1 between unrelated rows
    within, between = steps[is_same].mean(), steps[~is_same].mean()
    return bool(within < _ALIKE * between > 1 / 2 and rank_z(steps, ~is_same) > z_needed(_EDGE))


def grouped(data: Dataset, name: str, cells: Texts) -> Dataset:
    """With these subjects, which are its groups too if any repeats."""
    counts = tally(cells)
    missing = [row for row, cell in enumerate(cells.tolist()) if cell not in counts]
    subjects, own = cells.copy(), cells.copy()
    subjects[missing] = None
    own[missing] = [f"row {row + 1} of {data.source}" for row in missing]
    repeats = counts.total() > len(counts)
    return replace(data, groups=own if repeats else None, subjects=subjects, subject_name=name)


def group_notes(data: Dataset) -> list[str]:
    """What groups the rows, and which classes cannot be told from the one group that holds them."""
    if data.groups is None:
        return []
    if data.blocked_by:
        return [
            f"In the order of {data.blocked_by}, each outcome is like those just before it, so "
            f"validation holds out {len(set(data.groups))} blocks of time. If the rows are "
            "independent, give --group none."
        ]
    found = [
        f"Grouped by {data.group_name!r}: {counted(len(set(data.groups)), 'group')}, never parted "
        "in validation. --group names another column, or none."
    ]
    if data.y is None or data.outcome != "classes":
        return found
    pairs = set(zip(data.y.tolist(), data.groups, strict=True))
    spread = Counter(label for label, _ in pairs)
    if lone := sorted(label for label, count in spread.items() if count == 1):
        found.append(
            f"Warning: the rows of {listed(lone)} come from one group each, so no score can show "
            "that such a class would be recognised in another."
        )
    return found


def refuse_intervals(raw: Raw, data: Dataset) -> None:
    """Start-stop rows, of which each begins at the time when the last one ended."""
    if data.y is None or data.outcome != "survival" or sparse.issparse(raw.matrix):
        return
    order = np.arange(len(data.y))
    if data.groups is not None:
        order = np.lexsort((data.y["time"], coded(data.groups)[0]))
    stops = data.y["time"][order]
    may_start = (raw.matrix[order[:50]] < stops[:50, None]).all(axis=0)
    for at in np.flatnonzero(may_start).tolist():
        starts = raw.stored(at)[order]
        goes_on = (starts[1:] == stops[:-1]) & (starts[1:] > 0)
        could = (starts[1:] > 0) & (stops[1:] > stops[:-1])
        is_chained = goes_on.sum() > max(MANY_VALUES, could.sum() / 2)
        if is_chained and at not in raw.lookups and (starts < stops).all():
            raise HandfulError(
                f"These are start-stop rows: {raw.name(at)!r} is the {data.time!r} of the row "
                "before. Handful takes each row for a whole follow-up. Give one row for each "
                "patient, with the last time and event, and the inputs as they were at the start."
            )


def counted_once(raw: Raw, data: Dataset, kept: Collection[str]) -> tuple[Raw, Dataset]:
    """With one row for each patient, where the rest only repeat it. `raw` has just the inputs."""
    if data.y is None or data.outcome != "survival" or data.groups is None:
        return raw, data
    _, firsts, patients = np.unique(coded(data.groups)[0], return_index=True, return_inverse=True)
    first, (n_rows, n_columns) = firsts[patients], raw.matrix.shape
    if len(firsts) == n_rows or n_columns > _MOST_COLUMNS or (data.y != data.y[first]).any():
        return raw, data
    columns = zip(raw.all_names, map(raw.stored, range(n_columns)), strict=True)
    varied = [name for name, x in columns if not np.array_equal(x, x[first], equal_nan=True)]
    if len(varied) > n_columns / 2 or (varied and set(varied) <= set(kept)):
        return raw, data
    if varied:
        raise HandfulError(
            f"{n_rows:,} rows repeat the outcomes of {len(firsts):,} in {data.group_name!r}, "
            f"and differ only in {listed(varied)}. Those with more rows would count for more. To "
            f"count each once, add {dropping(varied)}. To count every row, give --keep in place "
            "of --drop."
        )
    firsts.sort()
    note = f"Each {data.group_name!r} counts once. Repeats skipped: {n_rows - len(firsts):,}."
    by_row = {name: getattr(data, name) for name in ("y", "subjects", "ids")}
    once = {name: cells[firsts] for name, cells in by_row.items() if cells is not None}
    return raw.with_rows(firsts), replace(data, **once, groups=None, notes=[*data.notes, note])

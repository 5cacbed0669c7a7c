"""The columns that are about the rows: their outcomes, IDs and groups."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from handful.errors import HandfulError
from handful.io import identifiers
from handful.io.dataset import Dataset, Expected
from handful.io.exclusions import MANY_VALUES, is_id, tally
from handful.io.outcomes import read_outcomes
from handful.io.raw import Raw, Request, Texts, find, folded
from handful.wording import counted, listed

ROW_NAMES = "row names"

_SHARE_REPEATED = 0.1  # fewer repeats among other IDs may be accidents, such as namesakes
_LARGEST_SHARE = 0.2  # a value that fills more than a fold is rather a category


def with_roles(
    raw: Raw, request: Request, source: str, expected: Expected | None
) -> tuple[Dataset, Any]:
    """The outcomes, groups and IDs, and the rows that they are of."""
    options, outcomes = request.options, read_outcomes(raw, request, expected)
    rows = outcomes.rows
    id_name, ids = _column(raw, options.id, "--id") if options.id else (None, raw.ids)
    data = Dataset(
        source=source,
        X=raw.table,
        y=outcomes.y,
        outcome=outcomes.kind,
        target=outcomes.target,
        time=outcomes.time,
        ids=None if ids is None else ids[rows],
        id_name=id_name,
        notes=list(outcomes.notes),
    )
    if options.group_column:
        name, cells = _column(raw, options.group_column, "--group")
        if data.y is not None:
            _check_groups(raw, name, cells, rows)
        data = grouped(data, name, cells[rows], is_given=True)
    return data, rows


def _check_groups(raw: Raw, name: str, cells: Texts, rows: Any) -> None:
    """A row of an unknown hospital could be of the one that is held out."""
    if missing := [row for row in rows.tolist() if cells[row] is None]:
        lines = ",".join(raw.row_name(row).removeprefix("row ") for row in missing)
        skip = f", or add --skip-rows {lines}" if raw.can_skip and len(missing) <= 50 else ""
        raise HandfulError(
            f"{name!r} has {counted(len(set(cells[rows]) - {None}), 'group')}, but is empty in "
            f"{counted(len(missing), 'row')}, such as {raw.row_name(missing[0])}. Fill in such "
            f"cells, or delete their rows{skip}."
        )


def _column(raw: Raw, name: str, option: str) -> tuple[str, Texts]:
    """The name and the cells of the column that an option means."""
    name = find(name, raw.known_names, option)
    return name, raw.cells(name)


def with_subjects(
    data: Dataset, raw: Raw, rows: Any, request: Request, id_names: list[str], taken: set[Any]
) -> Dataset:
    """Unless --group says, look among the IDs. A column that the user made an input is not one."""
    if request.options.group:
        return data
    about_rows = [it for it in raw.extras if identifiers.is_subject(it)]
    names = [*id_names, *(it for it in about_rows if is_id(it, raw.extras[it]))]
    ids = {it: raw.cells(it)[rows] for it in [*names, data.id_name] if it and it not in taken}
    # Unnamed numbers repeat wherever two tables were stacked.
    if raw.ids is not None and not all((it or "0").isdecimal() for it in raw.ids):
        ids[ROW_NAMES] = raw.ids[rows]
    name = subject_column(ids)
    return grouped(data, name, ids[name], is_given=False) if name else data


def with_ids_like(train: Dataset, data: Dataset, raw: Raw, rows: Any, request: Request) -> Dataset:
    """A test set's IDs and subjects are in the columns that held the training set's."""
    names = {folded(it): it for it in raw.known_names}
    if data.ids is None and (name := names.get(folded(train.id_name or ""))):
        data = replace(data, ids=raw.cells(name)[rows], id_name=name)
    if request.options.group:
        return data
    if name := names.get(folded(train.subject_name or "")):
        return grouped(data, name, raw.cells(name)[rows], is_given=False)
    if train.subject_name == ROW_NAMES and raw.ids is not None:
        return grouped(data, ROW_NAMES, raw.ids[rows], is_given=False)
    if train.group_name:
        data.notes.append(f"It has no {train.subject_name!r} to show that its rows are new ones.")
    return data


def subject_column(ids: Mapping[str, Texts]) -> str | None:
    """Of these columns of IDs, the one that says whose each row is.

    A patient comes before a sample, which may just number each patient's rows, and a sample
    before any other ID. Among equals, the column with the largest groups.
    """
    counts = {name: tally(cells) for name, cells in ids.items()}
    names = sorted(ids, key=lambda name: len(counts[name]))
    subjects = [it for it in names if identifiers.is_subject(it)]
    choices = chain(
        (it for it in subjects if identifiers.is_patient(it)),
        (it for it in subjects if counts[it].total() > len(counts[it])),
        (it for it in names if _has_small_groups(counts[it])),
        (it for it in subjects if not _counts_up(counts[it])),  # to keep a test set apart by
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
    numbers = [re.search(r"\d{1,9}$", it) for it in counts]
    return all(numbers) and max(int(it[0]) for it in numbers if it) <= len(counts)


def grouped(data: Dataset, name: str, cells: Texts, is_given: bool) -> Dataset:
    """With these subjects, which are its groups too if any repeats or the user named them."""
    if is_given:
        return replace(data, groups=cells, subjects=cells, subject_name=name)
    counts = tally(cells)
    missing = [row for row, it in enumerate(cells.tolist()) if it not in counts]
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

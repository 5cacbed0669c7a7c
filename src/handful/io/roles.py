"""The columns that are about the rows: their labels, IDs and groups."""

from dataclasses import replace
from typing import Any

import numpy as np

from handful.io import groups, identifiers, kinds, screening
from handful.io.dataset import Dataset
from handful.io.labels import read_labels
from handful.io.raw import Raw, Request, Texts, find, folded, listed


def with_roles(raw: Raw, request: Request, source: str, classes: Any) -> tuple[Dataset, Any]:
    """The labels, groups and IDs, and the rows that they are of."""
    options, n_rows = request.options, raw.matrix.shape[0]
    rows, y, notes = np.arange(n_rows), None, []
    target = options.target or (None if request.block_cells else raw.label)
    if target:
        target, cells = _column(raw, target, "--target")
        y, rows = read_labels(cells, target, raw.decimal, classes)
        classes_found, counts = np.unique(y, return_counts=True)
        notes += kinds.near_twins(target, classes_found.tolist())
        if classes is None and (lone := classes_found[counts == 1].tolist()):
            notes.append(f"Warning: only one row is labelled {listed(lone)}. Check for a typo.")
        if len(rows) < n_rows:
            notes.append(f"Rows without a label, which were skipped: {n_rows - len(rows):,}.")
    id_name, ids = _column(raw, options.id, "--id") if options.id else (None, raw.ids)
    data = Dataset(
        source=source,
        X=raw.table,
        y=y,
        target=target,
        ids=None if ids is None else ids[rows],
        id_name=id_name,
        notes=notes,
    )
    if options.group_column:
        name, cells = _column(raw, options.group_column, "--group")
        data = groups.grouped(data, name, cells[rows], is_given=True)
    return data, rows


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
    names = [*id_names, *(it for it in about_rows if screening.is_id(it, raw.extras[it]))]
    ids = {it: raw.cells(it)[rows] for it in [*names, data.id_name] if it and it not in taken}
    # Unnamed numbers repeat wherever two tables were stacked.
    if raw.ids is not None and not all((it or "0").isdecimal() for it in raw.ids):
        ids[groups.ROW_NAMES] = raw.ids[rows]
    name = groups.subject_column(ids)
    return groups.grouped(data, name, ids[name], is_given=False) if name else data


def with_ids_like(train: Dataset, data: Dataset, raw: Raw, rows: Any, request: Request) -> Dataset:
    """A test set's IDs and subjects are in the columns that held the training set's."""
    names = {folded(it): it for it in raw.known_names}
    if data.ids is None and (name := names.get(folded(train.id_name or ""))):
        data = replace(data, ids=raw.cells(name)[rows], id_name=name)
    if request.options.group:
        return data
    if name := names.get(folded(train.subject_name or "")):
        return groups.grouped(data, name, raw.cells(name)[rows], is_given=False)
    if train.subject_name == groups.ROW_NAMES and raw.ids is not None:
        return groups.grouped(data, groups.ROW_NAMES, raw.ids[rows], is_given=False)
    if train.groups is not None:
        data.notes.append(f"It has no {train.subject_name!r} to show that its rows are new ones.")
    return data

"""The columns that are about the rows: their outcomes, IDs and groups."""

from dataclasses import replace
from typing import Any

from handful.errors import HandfulError
from handful.io import groups, identifiers, screening
from handful.io.dataset import Dataset
from handful.io.expected import Expected
from handful.io.outcomes import read_outcomes
from handful.io.raw import Raw, Request, Texts, find, folded
from handful.model.layout import counted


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
        data = groups.grouped(data, name, cells[rows], is_given=True)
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
    if train.group_name:
        data.notes.append(f"It has no {train.subject_name!r} to show that its rows are new ones.")
    return data

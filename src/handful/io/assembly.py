"""From a Raw table to a Dataset: which columns are labels, IDs and inputs, and of what kind."""

import shlex
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from handful.errors import HandfulError
from handful.formula.table import Rules, Table
from handful.io import kinds, screening
from handful.io.dataset import Dataset
from handful.io.labels import read_labels
from handful.io.raw import Raw, Request, Texts, coded, find, folded, listed


def for_fitting(raw: Raw, request: Request, source: str) -> Dataset:
    """Each column's kind comes from its cells and from the options."""
    options, n_measured = request.options, raw.matrix.shape[1]
    text, category, drop, keep = (
        {find(it, _known_names(raw), f"--{option}") for it in getattr(options, option)}
        for option in ("text", "category", "drop", "keep")
    )
    data, rows = _with_roles(raw, request, source, None)
    roles = {find(it, _known_names(raw), "") for it in request.roles} | {data.target}
    _add_extras(raw, (text | category | keep) - roles)
    names = raw.all_names
    wanted = [at for at, name in enumerate(names) if name not in roles and name not in drop]
    for at in wanted:
        if names[at] in text or names[at] in category:
            _as_text(raw, at)
        elif at in raw.lookups:
            kinds.settle(raw, at, None, options)
    reasons = screening.idle_columns(raw)
    if data.y is not None:
        reasons = screening.label_copies(raw, data.y, rows) | reasons
    asked = text | category | keep
    reasons = {at: reasons[at] for at in wanted if at in reasons and names[at] not in asked}
    left_out = {names[at]: why for at, why in reasons.items()} | dict.fromkeys(
        sorted(drop), "--drop"
    )
    if data.ids is None and (found := [at for at in reasons if reasons[at] == screening.ID]):
        data = replace(data, ids=raw.texts(found[0])[rows], id_name=names[found[0]])
    inputs = [at for at in wanted if at not in reasons]
    if not inputs:
        raise _nothing_left(left_out)
    raw = raw.with_columns(inputs)
    table = _table(raw, rows, _rules(raw, request, text, sum(at < n_measured for at in inputs)))
    notes = data.notes + _notes(raw, table.rules, any_left_out=bool(reasons))
    if unused := [it for it in raw.extras if it not in roles | asked]:
        notes.append(f"Not inputs unless --keep names them: {listed(unused)}.")
    return replace(data, X=table, left_out=left_out, notes=notes)


def _nothing_left(left_out: dict[str, str]) -> HandfulError:
    if prose := [name for name, why in left_out.items() if why == screening.PROSE]:
        return HandfulError(
            f"{prose[0]!r} is free text, and no other column is an input. To read its words, "
            f"add --text {shlex.quote(prose[0])}"
        )
    why = "".join(f" {name!r} is left out: {it}." for name, it in list(left_out.items())[:3])
    return HandfulError(f"No column is left as an input.{why} Give more columns, or --keep one.")


def for_model(
    raw: Raw, request: Request, source: str, classes: Any, levels: Mapping[str, list[str]]
) -> Dataset:
    """Each column's kind comes from the model's schema, and no other column is looked at."""
    assert request.schema is not None
    data, rows = _with_roles(raw, request, source, classes)
    if request.schema.named:
        _match_names(raw, request, data.notes)
        _check_orientation(raw, request, source)
    positions = {name: at for at, name in enumerate(raw.names or ())}
    if raw.names is None or not request.schema.goes_by(positions, request.kinds):
        roles = set(map(folded, request.roles))
        raw = raw.with_columns(
            [at for at, it in enumerate(raw.all_names) if folded(it) not in roles]
        )
        raw.names, positions = None, {it.source: it.position for it in request.schema.inputs}
    for name, kind in request.kinds.items():
        if (at := positions.get(name, -1)) in raw.lookups:
            kinds.settle(raw, at, kind, request.options)
            if kind == "category":
                data.notes.extend(kinds.near_twins(name, [*levels.get(name, ()), *raw.lookups[at]]))
    return replace(data, X=_table(raw, rows, Rules()))


def _with_roles(raw: Raw, request: Request, source: str, classes: Any) -> tuple[Dataset, Any]:
    """The labels, groups and IDs, and the rows that they are of."""
    options, n_rows = request.options, raw.matrix.shape[0]
    rows, y, notes = np.arange(n_rows), None, list(raw.notes)
    target = options.target or (None if request.block_cells else raw.label)
    if target:
        target, cells = column(raw, target, "--target")
        y, rows = read_labels(cells, target, raw.decimal, classes)
        notes += kinds.near_twins(target, np.unique(y).tolist())
        classes_found, counts = np.unique(y, return_counts=True)
        if classes is None and (lone := classes_found[counts == 1].tolist()):
            notes.append(f"Warning: only one row is labelled {listed(lone)}. Check for a typo.")
        if len(rows) < n_rows:
            notes.append(f"Rows without a label, which were skipped: {n_rows - len(rows):,}.")
    id_name, ids = column(raw, options.id, "--id") if options.id else (None, raw.ids)
    data = Dataset(
        source=source,
        X=raw.table,
        y=y,
        target=target,
        groups=column(raw, options.group, "--group")[1][rows] if options.group else None,
        ids=None if ids is None else ids[rows],
        id_name=id_name,
        notes=notes,
    )
    return data, rows


def column(raw: Raw, name: str, option: str) -> tuple[str, Texts]:
    """The name and the cells of the column that an option means."""
    name = find(name, _known_names(raw), option)
    return name, raw.extras[name] if name in raw.extras else raw.texts(raw.all_names.index(name))


def _known_names(raw: Raw) -> list[str]:
    return list(dict.fromkeys([*raw.extras, *raw.all_names]))


def _match_names(raw: Raw, request: Request, notes: list[str]) -> None:
    """Give the model's spelling to columns that differ only in letter case, and add its extras."""
    assert request.schema is not None
    wanted = request.kinds.keys()
    width, first = raw.matrix.shape[1], request.schema.first_index or 0
    if raw.names is None and width > request.schema.width:
        # The training file had no names either, and some of its columns were left out.
        numbered = [f"x{first + at}" for at in range(width)]
        if wanted <= set(numbered):
            raw.names = numbered
            notes.append(f"Its {width:,} columns have no names, so they count from x{first}.")
    _add_extras(raw, wanted & raw.extras.keys())
    if raw.names and (absent := {folded(it): it for it in wanted - set(raw.names)}):
        spellings = Counter(map(folded, raw.names))
        raw.names = [
            absent.get(folded(it), it) if spellings[folded(it)] == 1 and it not in wanted else it
            for it in raw.names
        ]


def _check_orientation(raw: Raw, request: Request, source: str) -> None:
    """A file that lacks all the model's columns may have them as rows."""
    if not raw.names or not request.kinds.keys().isdisjoint(raw.names):
        return
    row_names = raw.texts(0) if raw.ids is None else raw.ids
    if found := [it for it in row_names if it in request.kinds]:
        remedy = "Leave out" if request.options.transpose else "Add"
        raise HandfulError(
            f"The model reads {found[0]!r}, which names a row of {source} and not a column. "
            f"{remedy} --transpose."
        )


def _add_extras(raw: Raw, wanted: Any) -> None:
    """Make inputs of columns of the sample sheet."""
    taken = set(raw.names or ())
    for name in [it for it in raw.extras if it in wanted and it not in taken]:
        codes: dict[str, int] = {}
        cells = np.array(coded(raw.extras[name], codes), dtype=float)[:, None]
        raw.names = [*raw.all_names, name]
        raw.lookups[len(raw.names) - 1] = np.array(list(codes), dtype=object)
        raw.matrix = _side_by_side(raw.matrix, cells)


def _side_by_side(*parts: Any) -> Any:
    if sparse.issparse(parts[0]):
        return sparse.hstack(list(map(sparse.csr_array, parts)), format="csr")
    return np.hstack(parts)


def _as_text(raw: Raw, at: int) -> None:
    if at not in raw.lookups:
        codes: dict[str, int] = {}
        cells = np.array(coded(raw.texts(at), codes), dtype=float)[:, None]
        raw.matrix = _side_by_side(raw.matrix[:, :at], cells, raw.matrix[:, at + 1 :])
        raw.lookups[at] = np.array(list(codes), dtype=object)


def _rules(raw: Raw, request: Request, text: set[str], n_measured: int) -> Rules:
    """Only the data file's own numbers are counts: never those of the sample sheet."""
    normalize = request.options.normalize
    counts = tuple(at for at in range(n_measured) if at not in raw.lookups) if normalize else ()
    if normalize and not counts:
        raise HandfulError("--normalize applies to columns of numbers. There are none: omit it.")
    positions = tuple(at for at in raw.lookups if raw.name(at) in text)
    return Rules(tuple(sorted(positions)), counts, normalize, raw.first_index)


def _table(raw: Raw, rows: Any, rules: Rules) -> Table:
    table = Table(raw.matrix, raw.names, raw.lookups, rules)
    return table if len(rows) == table.n_rows else table.rows(rows)


def _notes(raw: Raw, rules: Rules, any_left_out: bool) -> list[str]:
    notes = ["--keep puts a column back."] * any_left_out
    for at in sorted(raw.lookups.keys() - set(rules.text)):
        notes += kinds.near_twins(raw.name(at), raw.lookups[at].tolist())
    values = raw.matrix.data if sparse.issparse(raw.matrix) else raw.matrix
    if gaps := np.count_nonzero(np.isnan(values)):
        notes.append(f"Missing cells: {gaps:,}.")
    if rules.normalize == "cpm":
        notes.append(
            f"Counts are per million of each row's total, so predicting will need all "
            f"{len(rules.counts):,} count columns. With --normalize log1p it would not."
        )
    return notes

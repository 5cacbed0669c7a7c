"""From a Raw table to a Dataset: which columns are inputs, and of what type."""

import re
import shlex
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from handful.errors import HandfulError
from handful.io import exclusions, identifiers
from handful.io.column_types import near_twins, settle_for_fitting, settle_for_model
from handful.io.dataset import Dataset
from handful.io.exclusions import ID
from handful.io.leaks import endpoints
from handful.io.leaks.series import with_blocks
from handful.io.outcomes import read_outcomes
from handful.io.raw import Raw, Request, coded, find, folded, spelled
from handful.io.samples import subjects
from handful.schema.table import Rules, Table
from handful.wording import listed


def for_fitting(raw: Raw, request: Request, source: str) -> Dataset:
    """Each column's type comes from its cells and from the options."""
    options, n_measured = request.options, raw.matrix.shape[1]
    known = [*raw.known_names, *raw.about]
    text, category, drop, keep = (
        {find(name, known, f"--{option}") for name in getattr(options, option)}
        for option in ("text", "category", "drop", "keep")
    )
    data, rows = _with_roles(raw, request, source)
    roles = {*data.outcome_names, data.subject_name, data.id_name}
    required = {spelled(name, raw.known_names) for name in options.require}  # or words of a text
    if barred := sorted(required & (roles | drop)):
        raise HandfulError(
            f"--require names {barred[0]!r}, which another option makes the labels, the IDs or "
            "the groups, or drops. Leave out one of the two options."
        )
    asked = text | category | keep | required
    _add_extras(raw, asked - roles)

    names = raw.all_names
    wanted = [at for at, name in enumerate(names) if name not in roles and name not in drop]
    by_name = {names.index(name): exclusions.IGNORED for name in raw.ignored}
    by_name |= dict(endpoints.published(raw, data)) | exclusions.id_inputs(raw, data, rows)
    by_name = {at: why for at, why in by_name.items() if names[at] not in asked}  # never parsed
    _settle(raw, request, [at for at in wanted if at not in by_name], text, category)
    idle = exclusions.idle_inputs(raw, data, rows)
    raw = raw.with_rows(rows)  # a column's own cells are judged, and the rest needs the outcome
    reasons = endpoints.giveaways(raw, data, roles) | idle | by_name

    taken = asked | {*data.outcome_names}
    id_names = [names[at] for at in sorted(reasons) if reasons[at] == ID]
    if not options.group:
        data = subjects.with_subjects(data, raw, id_names, taken)
        if code := subjects.patient_code(raw, data, taken | roles | {names[at] for at in reasons}):
            data = subjects.grouped(data, code, raw.cells(code))
            reasons |= {at: ID for at in wanted if names[at] == code}
    subjects.refuse_intervals(raw, data)

    reasons = {at: reasons[at] for at in wanted if at in reasons and names[at] not in asked}
    left_out = {names[at]: why for at, why in reasons.items()}
    endpoints.ask_if_unclear(left_out)
    if data.ids is None and (found := [name for name in left_out if left_out[name] == ID]):
        data = replace(data, ids=raw.cells(found[0]), id_name=found[0])
    left_out |= dict.fromkeys(sorted(drop), "--drop")
    inputs = [at for at in wanted if at not in reasons]
    if not inputs:
        raise _nothing_left(left_out)

    if data.groups is None and not options.group:
        data = with_blocks(raw, data, inputs)
    raw, data = subjects.counted_once(raw.with_columns(inputs), data, asked)
    table = _table(raw, _rules(raw, request, text, sum(at < n_measured for at in inputs)))
    notes = ["--keep puts a column back."] if reasons else []
    notes += [*dict.fromkeys(raw.notes), *data.notes, *subjects.group_notes(data)]
    notes += _notes(raw, table.rules)
    used = roles | asked | {data.group_name}
    if unused := [name for name in raw.extras if name not in used and not identifiers.is_id(name)]:
        notes.append(f"Not inputs unless --keep names them: {listed(unused)}.")
    return replace(data, X=table, left_out=left_out, notes=notes)


def _with_roles(raw: Raw, request: Request, source: str) -> tuple[Dataset, Any]:
    """The outcomes, IDs and groups that the options name, and the rows that they are of."""
    options, (rows, outcome) = request.options, read_outcomes(raw, request)
    data = Dataset(source=source, X=raw.table, **outcome)
    id_name = find(options.id, raw.known_names, "--id") if options.id else None
    if (ids := raw.cells(id_name) if id_name else raw.ids) is not None:
        data = replace(data, ids=ids[rows], id_name=id_name)
    if options.group_column:
        data = subjects.with_given_groups(data, raw, rows, options.group_column)
    return data, rows


def _settle(
    raw: Raw, request: Request, columns: list[int], text: set[str], category: set[str]
) -> None:
    """Give these columns the types that the user names, or else those that their cells show."""
    given: dict[int, str | None] = dict.fromkeys(columns)
    for at in columns:
        if raw.name(at) in text or raw.name(at) in category:
            _as_text(raw, at)
            given[at] = "word" if raw.name(at) in text else "category"
    settle_for_fitting(raw, given, request)


def _nothing_left(left_out: dict[str, str]) -> HandfulError:
    if prose := [name for name, why in left_out.items() if why == exclusions.PROSE]:
        return HandfulError(
            f"{prose[0]!r} is free text, and no other column is an input. To read its words, "
            f"add --text {shlex.quote(prose[0])}"
        )
    why = "".join(f" {name!r} is left out: {why}." for name, why in list(left_out.items())[:3])
    return HandfulError(f"No column is left as an input.{why} Give more columns, or --keep one.")


def for_model(raw: Raw, request: Request, source: str) -> Dataset:
    """Each column's type comes from the model's schema, and no other column is looked at."""
    expected, group = request.model, folded(request.options.group_column or "")
    assert expected
    if expected.train and group and group not in map(folded, raw.known_names):
        request = replace(request, options=replace(request.options, group=None))
    data, rows = _with_roles(raw, request, source)
    if expected.train:
        data = subjects.with_ids_like(expected.train, data, raw.with_rows(rows), request)
    elif data.y is not None and not request.options.group:
        id_names = [raw.name(at) for at in exclusions.named_ids(raw)]
        taken = {*data.outcome_names, *request.column_types}
        data = subjects.with_subjects(data, raw.with_rows(rows), id_names, taken)
    if expected.schema.named:
        _match_names(raw, request, data.notes)
        _check_orientation(raw, request, source)
    positions = {name: at for at, name in enumerate(raw.names or ())}
    if raw.names is None or not expected.schema.goes_by(positions, request.column_types):
        inputs = [at for at, name in enumerate(raw.all_names) if folded(name) not in request.roles]
        raw = replace(raw.with_columns(inputs), names=None)
        positions = {column.source: column.position for column in expected.schema.inputs}
    settle_for_model(raw, positions, request, expected.levels)
    notes = [*dict.fromkeys(raw.notes), *data.notes]
    return replace(data, X=_table(raw.with_rows(rows), Rules()), notes=notes)


def _match_names(raw: Raw, request: Request, notes: list[str]) -> None:
    """Give the model's spelling to columns that differ only in letter case, and add its extras."""
    assert request.schema is not None
    wanted = request.column_types.keys()
    n_columns, first = raw.matrix.shape[1], request.schema.first_index or 0
    if raw.names is None and n_columns > request.schema.width:
        # The training file had no names either, and some of its columns were left out.
        numbered = [f"x{first + at}" for at in range(n_columns)]
        if wanted <= set(numbered):
            raw.names = numbered
            notes.append(f"Its {n_columns:,} columns have no names, so they count from x{first}.")
    _add_extras(raw, wanted & raw.extras.keys())
    if raw.names and (absent := {folded(name): name for name in wanted - set(raw.names)}):
        spellings = Counter(map(folded, raw.names))
        raw.names = [
            absent.get(folded(name), name)
            if spellings[folded(name)] == 1 and name not in wanted
            else name
            for name in raw.names
        ]


def _check_orientation(raw: Raw, request: Request, source: str) -> None:
    """A file that lacks all the model's columns may have them as rows."""
    if not raw.names or not request.column_types.keys().isdisjoint(raw.names):
        return
    row_names = raw.texts(0) if raw.ids is None else raw.ids
    # A repeated name is in the model with a suffix: GA_p2, or GA.1.
    wanted = {*request.column_types, *(re.split(r"[_.]", name)[0] for name in request.column_types)}
    if found := [name for name in row_names if name in wanted]:
        remedy = "Leave out" if request.options.transpose else "Add"
        raise HandfulError(
            f"The model reads {found[0]!r}, which names a row of {source} and not a column. "
            f"{remedy} --transpose."
        )


def _add_extras(raw: Raw, wanted: Any) -> None:
    """Make inputs of columns of the sample sheet."""
    taken = set(raw.names or ())
    for name in [name for name in raw.extras if name in wanted and name not in taken]:
        raw.names = [*raw.all_names, name]
        cells, raw.lookups[len(raw.names) - 1] = coded(raw.extras[name])
        raw.matrix = _side_by_side(raw.matrix, cells[:, None])


def _side_by_side(*parts: Any) -> Any:
    if sparse.issparse(parts[0]):
        return sparse.hstack(list(map(sparse.csr_array, parts)), format="csr")
    return np.hstack(parts)


def _as_text(raw: Raw, at: int) -> None:
    if at not in raw.lookups:
        cells, raw.lookups[at] = coded(raw.texts(at))
        raw.matrix = _side_by_side(raw.matrix[:, :at], cells[:, None], raw.matrix[:, at + 1 :])


def _rules(raw: Raw, request: Request, text: set[str], n_measured: int) -> Rules:
    """Only the data file's own numbers are counts: never those of the sample sheet."""
    normalize = request.options.normalize
    counts = tuple(at for at in range(n_measured) if at not in raw.lookups) if normalize else ()
    if normalize and not counts:
        raise HandfulError("--normalize applies to columns of numbers. There are none: omit it.")
    words = tuple(at for at in sorted(raw.lookups) if raw.name(at) in text)
    return Rules(words, counts, normalize, raw.first_index, tuple(_reading(raw, request).items()))


def _reading(raw: Raw, request: Request) -> dict[str, str]:
    """What a model is to remember: which data this was, and what its cells did not show."""
    options = request.options
    has_dates = any(lookup.dtype.kind == "M" for lookup in raw.lookups.values())
    given = {
        "sheet": options.sheet,
        "decimal": "comma" if raw.decimal == "comma" else options.decimal,
        "date_order": options.date_order if has_dates else None,
    }
    return raw.reading | {option: value for option, value in given.items() if value}


def _table(raw: Raw, rules: Rules) -> Table:
    return Table(raw.matrix, raw.names, raw.lookups, replace(rules, stands_for=raw.stands_for))


def _notes(raw: Raw, rules: Rules) -> list[str]:
    notes = []
    for at in sorted(raw.lookups.keys() - set(rules.text)):
        notes += near_twins(raw.name(at), raw.lookups[at].tolist())
    values = raw.matrix.data if sparse.issparse(raw.matrix) else raw.matrix
    if gaps := np.count_nonzero(np.isnan(values)):
        notes.append(f"Missing cells: {gaps:,}.")
    return notes

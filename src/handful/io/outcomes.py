"""Reading each row's outcome from its cells: a class, a number, or the time to an event."""

import re
import shlex
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.arrays import Flags, Floats
from handful.errors import HandfulError
from handful.io.column_types import near_twins, settle
from handful.io.exclusions import is_id, is_row_number, tally
from handful.io.raw import Raw, Request, Texts, coded, find, folded
from handful.io.text import parsing
from handful.io.text.layout import is_value
from handful.io.text.parsing import is_padded, number, number_and_unit
from handful.schema.cells import as_numbers
from handful.schema.spellings import MISSING, TRUTHS, missing_codes
from handful.targets.classes import MANY, are_classes, are_fractions, check_classes
from handful.targets.events import competing, events_of, names_false, noted, recalled
from handful.targets.numbers import DATES_AS_TIMES
from handful.targets.times import survival_array
from handful.wording import listed

_FEW_CODES = 5  # numbers, which few would think of as a quantity
_CELLS_SAMPLED = 1000
_PLINK_PHENOTYPE = re.compile(r"PHENOTYPE|PHENO\d*")
_OUTLIVED = re.compile(r"^[>≥]=? *|(?<=\d) ?\+(?!\d)")  # >60, or 60+
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d")


# The rows that have an outcome, and the fields of a Dataset that describe it.
Outcomes = tuple[NDArray[np.intp], dict[str, Any]]


def read_outcomes(raw: Raw, request: Request) -> Outcomes:
    """The sort of outcome is the model's, or the user's, or else the one that the cells show."""
    options = request.options
    outcome = request.model.outcome if request.model else options.outcome or raw.outcome
    if options.time and options.event:
        if outcome not in (None, "survival"):
            raise HandfulError(
                "--time and --event are for a model of survival, and this is not one. Name the "
                "column that it predicts with --target."
            )
        time = find(options.time, raw.known_names, "--time")
        event = find(options.event, raw.known_names, "--event")
        return _survival(raw, time, event, request)
    if options.positive is not None:
        raise HandfulError("--positive names a value of --event. Give that, or leave it out.")
    if outcome == "survival" and options.target:
        raise HandfulError("This is a model of survival. Give --time and --event, not --target.")
    target = options.target or (None if request.block_cells or outcome == "survival" else raw.label)
    if not target:
        return np.arange(raw.matrix.shape[0]), {}
    target = find(target, raw.known_names, "--target")
    if outcome == "number":
        return _numbers(raw, target, request)
    if outcome in (None, "classes"):
        return _classes_or_numbers(raw, target, request)
    raise HandfulError(f"The outcome {outcome!r} cannot be read from a file. Give y in Python.")


def _found(raw: Raw, rows: Any, what: str, notes: list[str], **outcome: Any) -> Outcomes:
    """`what` is what the other rows lack."""
    if n_skipped := raw.matrix.shape[0] - len(rows):
        notes.append(f"Rows without {what}, which were skipped: {n_skipped:,}.")
    return rows, {"notes": notes, **outcome}


def _outcome_cells(raw: Raw, name: str) -> Texts:
    """PLINK writes an unknown phenotype as -9 or, where controls are 1 and cases 2, as 0."""
    cells = raw.cells(name)
    if not _PLINK_PHENOTYPE.fullmatch(name) or {"IID", "#IID"}.isdisjoint(raw.known_names):
        return cells
    codes = set(cells.tolist()) - {None, "-9"}
    unknown = ["-9", "0"] if "2" in codes and codes <= {"0", "1", "2"} else ["-9"]
    return np.where(np.isin(cells, unknown), np.array(None), cells)


def _classes_or_numbers(raw: Raw, name: str, request: Request) -> Outcomes:
    cells, model = _outcome_cells(raw, name), request.model
    y, rows = _read_labels(cells, name, raw.decimal, model.classes if model else None)
    classes, counts = np.unique(y, return_counts=True)
    notes = near_twins(name, classes.tolist())
    if not model:
        is_open = not (request.options.outcome or raw.outcome)
        may_be_numbers = is_open and _are_quantities(cells[rows])
        if is_open and not are_classes(classes, counts):
            if may_be_numbers:
                return _numbers(raw, name, request)
            if len(classes) > len(y) / 2:
                raise HandfulError(
                    f"{name!r} has {len(classes):,} different values in {len(y):,} rows, so it "
                    "does not name classes, and they are not plain numbers: "
                    f"{listed(classes.tolist(), 3)}. Give --target the column to predict, with a "
                    "class or a number in each cell."
                )
        if y.dtype.kind == "i" and len(classes) > 2 and classes[0] < -1:
            notes += _check_codes(y.astype(float), name, request)
        if are_fractions(classes, len(y)):
            y = y.astype(str)  # the estimators take such labels only as words
        check_classes(classes.astype(str), len(y), repr(name))
        if may_be_numbers and len(classes) > _FEW_CODES:
            start = "Warning: " if len(classes) > MANY else ""
            notes.append(
                f"{start}{name!r} is read as {len(classes)} classes. If it is a quantity, add "
                "--outcome number."
            )
        elif lone := classes[counts == 1].tolist():
            notes.append(f"Warning: only one row is labelled {listed(lone)}. Check for a typo.")
    return _found(raw, rows, "a label", notes, y=y, outcome="classes", target=name)


def _read_labels(
    cells: Texts, name: str, decimal: str | None, classes: NDArray[Any] | None
) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The labels, and the rows that have one. They take the type of a model's `classes`."""
    import pandas as pd  # slow to import, and predicting may not need it

    codes, distinct = pd.factorize(cells)  # a missing cell gets -1
    spelled = distinct.tolist()
    values: dict[Any, Any] = {cell: cell for cell in spelled}
    dtype = None if classes is None else classes.dtype.kind
    numbers: dict[str, Any] = {cell: number(cell, decimal) for cell in spelled}
    if dtype == "b" and all(cell.lower() in TRUTHS for cell in spelled):
        values = {cell: cell.lower() == "true" for cell in spelled}
    elif dtype in (None, "i", "u", "f") and None not in numbers.values() and not is_padded(spelled):
        known = {cell: value for cell, value in numbers.items() if not np.isnan(value)}
        if all(value.is_integer() and abs(value) < 2**53 for value in known.values()):
            values = {cell: int(value) for cell, value in known.items()}
        elif len(set(known.values())) == len(known):  # 1.1 and 1.10 may be different classes
            values = known
    is_label = np.array([*(cell in values for cell in spelled), False])
    rows = np.flatnonzero(is_label[codes])
    if not len(rows):
        raise HandfulError(f"No row has a label in {name!r}. Give --target the column to predict.")
    found = np.array([values[cell] for cell in spelled if cell in values])
    return found[(np.cumsum(is_label) - 1)[codes[rows]]], rows


def _are_quantities(cells: Texts) -> bool:
    """Whether most are numbers, with or without one unit. Codes such as 001 or 12B are not."""
    sample = [cell for cell in cells[:: 1 + len(cells) // _CELLS_SAMPLED] if not _is_unknown(cell)]
    numbers, units = zip(*map(number_and_unit, sample), strict=True) if sample else ((), ())
    is_numeric = 2 * sum(map(is_value, numbers)) > len(sample)
    return is_numeric and len(set(units) - {""}) <= 3 and not is_padded(sample)


def _numbers(raw: Raw, name: str, request: Request) -> Outcomes:
    cells = _outcome_cells(raw, name)
    numbers, notes = _read_quantities(cells, name, raw, request)
    rows = np.flatnonzero(~np.isnan(numbers))
    y = numbers[rows]
    if not request.model and np.ptp(y) == 0:
        raise HandfulError(
            f"{name!r} is {y[0]:g} in every row. Give --target a column that varies."
        )
    notes += _check_codes(numbers, name, request)
    if not request.model and (is_id(name, cells) or is_row_number(numbers, 1)):
        notes.append(f"Warning: {name!r} looks like an ID or a row number. Check --target.")
    return _found(raw, rows, f"a value of {name!r}", notes, y=y, outcome="number", target=name)


def _read_quantities(given: Texts, name: str, raw: Raw, request: Request) -> tuple[Any, list[str]]:
    """A column's numbers, with NaN for missing cells, and what the summary is to say of them."""
    codes, levels = coded(given)
    cells = ["" if _is_unknown(level) else level for level in levels]
    if not any(cells):
        raise HandfulError(f"No row has a value in {name!r}. Name a column that holds numbers.")
    known = [cell for cell in cells if cell]
    are_compact = len(known) > 2 and all(map(_COMPACT_DATE.fullmatch, known))
    if are_compact or parsing.looks_like_date(known[0]):
        raise HandfulError(f"{name!r} {DATES_AS_TIMES}")
    numbers, units = zip(*map(number_and_unit, cells), strict=True)
    unit = _one_unit(name, cells, numbers, units)
    # It may come from a sample sheet, or be the file's only column of fractions.
    sample = [[cell] for cell in numbers[:_CELLS_SAMPLED]]
    mark = raw.decimal
    decimal = request.options.decimal or parsing.decimal_mark(sample, mark != "comma", mark) or mark
    column = Raw(codes[:, None], [name], {0: np.array(numbers, dtype=object)}, lines=raw.lines)
    column.decimal, column.can_skip = decimal, raw.can_skip
    settle(column, 0, "number", Request(request.options), is_input=False)
    notes = [f"{name!r} is read without its unit, {unit!r}."] if unit else []
    return as_numbers(column.matrix[:, 0], name), notes + column.notes


def _one_unit(name: str, cells: list[str], numbers: Any, units: Any) -> str | None:
    """The unit of every number but 0, if they have one."""
    if not any(units):
        return None
    examples = {
        unit: cell
        for cell, number, unit in zip(cells, numbers, units, strict=True)
        if re.search("[1-9]", number)
    }
    if len(examples) > 1:
        first, second = list(examples.values())[:2]
        raise HandfulError(
            f"{name!r} has {first!r} and {second!r}, which may be in different units. Write "
            "every cell as a number in one unit, or leave it empty."
        )
    return next(iter(examples), None)


def _check_codes(numbers: NDArray[Any], name: str, request: Request) -> list[str]:
    """To skip such rows unasked would be a guess, and to keep them may spoil the whole fit."""
    if folded(name) in request.kept or not len(codes := missing_codes(numbers)):
        return []
    code = codes[0]
    doubt = (
        f"{name!r} is {code:.0f} in {np.count_nonzero(numbers == code):,} rows, unlike any other "
        "of its values. If that is a code for unknown, empty those cells."
    )
    if not request.model:
        raise HandfulError(f"{doubt} If it is a real value, add --keep {shlex.quote(name)}")
    return [f"Warning: {doubt}"]


def _survival(raw: Raw, time: str, event: str, request: Request) -> Outcomes:
    _refuse_swapped(raw, time, event)
    times, outlived, notes = _times(raw, time, request)
    cells = raw.cells(event)
    known = {cell for cell in set(cells.tolist()) if not _is_unknown(cell)}
    has_time, has_state = ~np.isnan(times), np.array([cell in known for cell in cells], bool)
    if not has_state.any():
        raise HandfulError(f"No row has a value in {event!r}. Give --event the column of events.")
    if (positive := request.options.positive) is None:
        positive = recalled(request.remembered, event)
    else:  # a model remembers it, for a column of the same name
        raw.reading["event"] = noted(event, positive)
    had_event = np.zeros(len(cells), bool)
    had_event[has_state] = events_of(cells[has_state], event, positive, not request.model)
    # To skip rows for how they ended would bias every figure.
    if had_event[has_state].all() and (has_time & ~has_state).any():
        raise HandfulError(
            f"{event!r} marks the events and is empty in the other rows. If those had no event, "
            "write 0 or no there; if that is not known, delete them."
        )
    for which, rows in (("with", had_event), ("without", has_state & ~had_event)):
        if 2 * np.count_nonzero(rows & ~has_time) > np.count_nonzero(rows):
            raise HandfulError(
                f"{time!r} is empty in most rows {which} an event. Give every row a time: until "
                "its event or, if it had none, until it was last seen."
            )
    if n_later := np.count_nonzero(had_event & outlived):
        example = raw.cells(time)[had_event & outlived][0]
        if n_later == had_event.sum():
            raise HandfulError(
                f"Every row with the event has a time such as {example!r}, which marks a censored "
                f"row. Name the value of {event!r} that means the event with --positive VALUE."
            )
        notes.append(f"Events at a time such as {example!r}, which count as censored: {n_later:,}.")
    rows = np.flatnonzero(has_time & has_state)
    y = survival_array((had_event & ~outlived)[rows], times[rows], names_false(positive))
    if meant := sorted(set(cells[had_event])):
        notes.insert(0, f"The event is {listed(meant)} in {event!r}; other rows are censored.")
    if doubt := competing(cells[has_state], had_event[has_state], event):
        notes.append(f"Warning: {doubt}")
    what = "a time or an event"
    return _found(raw, rows, what, notes, y=y, outcome="survival", target=event, time=time)


def _refuse_swapped(raw: Raw, time: str, event: str) -> None:
    times, events = (tally(raw.cells(name)[:_CELLS_SAMPLED]) for name in (time, event))
    if len(times) <= _FEW_CODES and len(events) > MANY:
        raise HandfulError(
            f"--time names {time!r}, which has only {listed(sorted(times))}, and --event names "
            f"{event!r}, which has many values. Swap them: the event says whether it happened."
        )


def _times(raw: Raw, time: str, request: Request) -> tuple[Floats, Flags, list[str]]:
    """Each row's time, whether it is written as one that the row outlived, and notes."""
    written = raw.cells(time)
    plain = {cell: cell and _OUTLIVED.sub("", cell) for cell in set(written.tolist())}
    cells = np.array([plain[cell] for cell in written.tolist()], dtype=object)
    times, notes = _read_quantities(cells, time, raw, request)
    if (negative := np.flatnonzero(times < 0)).size:
        raise HandfulError(
            f"{time!r} is {times[negative[0]]:g} in {raw.row_name(negative[0])}, but a time is how "
            "long a row was followed: 0 or more. Correct such cells, or empty them to skip their "
            f"rows ({len(negative):,} in all)."
        )
    if not request.model and len(times) > 1 and np.nanmin(times) == np.nanmax(times):
        raise HandfulError(
            f"{time!r} is {np.nanmin(times):g} in every row. Give --time a column that varies or, "
            "if all were followed equally long, give the column of events to --target."
        )
    return times, cells != written, notes + _check_codes(times, time, request)


def _is_unknown(cell: str | None) -> bool:
    return cell is None or cell.lower() in MISSING or not cell.strip("'-")

"""The file that --labels names: a sample sheet, or a list of labels in the order of the rows."""

import re
from collections.abc import Iterable
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.io.exclusions import key_columns
from handful.io.naming import read_lines
from handful.io.options import ReadOptions
from handful.io.raw import Raw, Request, Texts, find, folded, texts
from handful.io.samples.joining import Join, Key, best_join, has_id
from handful.io.text.parsing import NO_LABEL
from handful.wording import listed


def is_list(raw: Raw, request: Request) -> bool:
    """In training, --target names a sheet's column. For a model, it may be absent or implied."""
    path, target = request.options.labels or "", request.options.target
    if _is_cls(path):
        return True
    if not (request.schema and target) and (not request.block_cells or request.options.time):
        return not request.options.outcome_columns
    if not str(path).lower().removesuffix(".gz").endswith((".txt", ".labels", ".csv", ".tsv")):
        return False
    cells = read_lines(path, request)
    if len(cells) != raw.matrix.shape[0] or _has_separator(cells, request):
        return False
    return not target or folded(_unquoted(cells[0])) != folded(target)


def attach_list(raw: Raw, request: Request) -> None:
    path, n_rows = request.options.labels or "", raw.matrix.shape[0]
    cells = read_lines(path, request)
    if _is_cls(path):
        cells = _cls_labels(cells, str(path))
    elif _has_separator(cells, request) or len(cells) == n_rows + 1:
        has_decimal_comma = re.fullmatch(r"-?\d+,\d+", cells[0])
        raise HandfulError(
            f"{path} looks like a table. Name its column to predict with --target, or its "
            "columns of survival with --time and --event."
            + (" If it is a list of numbers, give --decimal comma." if has_decimal_comma else "")
        )
    if len(cells) != n_rows:
        ids = "" if raw.ids is None else f": {listed(raw.ids.tolist())}"
        remedy = (
            "name with --drop any column that is not a sample"
            if request.options.transpose
            else "--transpose if the matrix lies the other way"
        )
        raise HandfulError(
            f"{path} has {len(cells):,} entries, but the data has {n_rows:,} rows{ids}. "
            f"Give one for each, with no header; or {remedy}."
        )
    raw.label = request.options.target or "label"
    raw.extras[raw.label] = texts(None if cell in NO_LABEL else _unquoted(cell) for cell in cells)


def _unquoted(label: str) -> str:
    """R's write.table puts each in quotes."""
    return re.sub(r'^"(.*)"$', r"\1", label)


def _has_separator(lines: list[str], request: Request) -> bool:
    marks = r"[\t;]" if request.options.decimal == "comma" else r"[\t,;]"
    return any(re.search(marks, line) for line in lines[:1])


def _is_cls(path: object) -> bool:
    return str(path).lower().endswith(".cls")


def _cls_labels(lines: list[str], where: str) -> list[str]:
    """A line of sizes, a line of class names after #, and then each sample's name or code."""
    lines = [line for line in lines if line]
    if len(lines) < 3 or not lines[1].startswith("#"):
        raise HandfulError(
            f"{where} is not a CLS file of classes. Give one label a line in a .txt."
        )
    names, labels = lines[1][1:].split(), " ".join(lines[2:]).split()
    codes = list(dict.fromkeys(labels))
    if set(codes) <= set(names):
        return labels
    # GSEA gives the first name to the first code that occurs, and GenePattern to the lowest.
    is_numbered = all(code.isdecimal() for code in codes)
    if len(codes) != len(names) or (is_numbered and codes != sorted(codes, key=int)):
        raise HandfulError(
            f"{where} names the classes {listed(names)} and has the codes {listed(codes)}, in that "
            "order, so it is unclear which is which. Write the names in place of the codes."
        )
    return [names[codes.index(label)] for label in labels]


def sheet_request(request: Request) -> Request:
    options = request.options
    shared = ("target", "time", "event", "group", "decimal", "encoding")
    return Request(ReadOptions(**{name: getattr(options, name) for name in shared}), all_text=True)


def attach_sheet(raw: Raw, sheet: Raw, request: Request, where: str) -> Raw:
    """The rows that the sheet names, with its columns among their extras."""
    columns = sheet.extras | {name: sheet.texts(at) for at, name in enumerate(sheet.all_names)}
    ours, theirs = _keys(raw, sheet, columns, request)
    join = best_join(ours, theirs, where)
    # Row order would be a guess, if the data leads with IDs or both files have some.
    leads = raw.ids is not None or any(key.is_chosen or key.name == raw.name(0) for key in ours)
    needs_join = leads or (has_id(ours) and has_id(theirs))
    if join:
        rows = join.rows
        raw.notes += join.notes(where)
    elif needs_join and (sheet.matrix.shape[1] > 1 or sheet.ids is not None):
        is_numbered = raw.is_transposed and all(value.isdecimal() for value in ours[0].values)
        no_header = " If its first row holds counts, and not IDs, give --no-header."
        raise HandfulError(
            f"No column of {where} has the data's IDs, which are {listed(ours[0].values, 3)}. "
            "Add them to it as a column named sample, name the data's ID column with --id, or "
            f"{'leave out' if request.options.transpose else 'give'} --transpose if the samples "
            f"are the data's {'rows' if request.options.transpose else 'columns'}."
            + (no_header if is_numbered else "")
        )
    else:
        _check_length(sheet, raw.matrix.shape[0], where)
        rows = np.arange(raw.matrix.shape[0])
        raw.notes.append(f"There are no IDs to join by, so {where} is taken in row order.")
    for name, cells in columns.items():
        joined = np.append(cells, np.array([None]))[rows]
        if not join or name != join.theirs.name or name not in raw.known_names:
            raw.extras[name] = joined
    # A patient's samples must stay together, whatever the sheet calls its IDs.
    are_shared = join and len(set(join.matches.values())) < len(join.matches)
    if join and are_shared and "patient" not in raw.known_names:
        raw.extras["patient"] = texts(map(join.matches.get, join.ours.cells))
    raw.declared |= sheet.declared
    raw.notes += [f"{where}: {note}" for note in sheet.notes]
    return raw.with_rows(_samples(raw, join, request)) if join else raw


def _keys(raw: Raw, sheet: Raw, columns: dict[str, Texts], request: Request) -> list[list[Key]]:
    """The columns of the data, and of the sheet, that may hold IDs. --id may name either's."""
    options = request.options
    outcomes = set(map(folded, options.outcome_columns))

    def usable(named: Iterable[tuple[str, Texts]]) -> list[Key]:
        keys = (Key(name, cells) for name, cells in named if folded(name) not in outcomes)
        return [key for key in keys if key.can_identify]

    theirs = usable(columns.items())
    names = [*key_columns(raw, {folded(key.name or "") for key in theirs}), *raw.extras]
    ours = usable((name, raw.cells(name)) for name in names)
    for keys, table in ((ours, raw), (theirs, sheet)):
        # Row names that have a name are among the extras already.
        if table.ids is not None and not any(np.array_equal(key.cells, table.ids) for key in keys):
            keys.insert(0, Key(None, table.ids))
    if options.id:
        chosen = folded(find(options.id, [*raw.known_names, *sheet.known_names], "--id"))
        ours, theirs = _chosen(raw, chosen) or ours, _chosen(sheet, chosen) or theirs
    return [sorted(ours, key=lambda key: -key.rank), theirs]


def _chosen(table: Raw, chosen: str) -> list[Key]:
    names = [name for name in table.known_names if folded(name) == chosen]
    return [Key(name, table.cells(name), is_chosen=True) for name in names]


def _samples(raw: Raw, join: Join, request: Request) -> NDArray[np.intp]:
    """What the sheet does not name is not a sample. But `predict` answers for all that may be."""
    is_named = join.rows >= 0
    if not request.block_cells:
        return np.flatnonzero(is_named)
    if not raw.is_transposed or raw.ids is None:
        return np.arange(len(is_named))
    named = [sample or "" for sample in raw.ids[is_named]]
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*named, strict=False))
    stem = "".join(letters[0] for letters in shared).rstrip("0123456789")
    is_alike = [(sample or "").startswith(stem) and sample not in raw.faults for sample in raw.ids]
    return np.flatnonzero(is_named | is_alike)


def _check_length(sheet: Raw, n_rows: int, where: str) -> None:
    found, n_columns = sheet.matrix.shape
    if n_columns == 1 and sheet.names is not None and found + 1 == n_rows:
        raise HandfulError(
            f"{where} has a line for each of the {n_rows:,} rows, and so no header for --target "
            "to name. For a plain list of labels, leave out --target."
        )
    if found != n_rows:
        raise HandfulError(
            f"{where} has {found:,} rows under its header, but the data has {n_rows:,}. Give one "
            "for each, or IDs in both to join by; or --transpose if the data lies the other way."
        )

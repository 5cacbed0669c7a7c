"""A user's table as the numeric columns that a search reads."""

from collections import Counter
from collections.abc import Set
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from handful.arrays import Ints
from handful.engine.choice import Choice, none_left
from handful.engine.problem import Encoding, Problem
from handful.engine.store import Store, new_store
from handful.errors import HandfulError
from handful.formula.operators import LIMIT
from handful.schema.cells import (
    as_days,
    as_levels,
    as_numbers,
    can_match_by_value,
    code_value,
    count_words,
    is_gap,
    is_number,
    normalized,
    out_of_range,
    row_totals,
    vocabulary,
)
from handful.schema.schema import ColumnType, Input
from handful.schema.table import Table


def encode_columns(
    table: Table, allowed: Set[str] | None = None, compared: Set[str] = frozenset()
) -> tuple[Store, Encoding]:
    """Numbers first, with missing cells filled; then dates, categories and words, in order.

    Columns and words that are not `allowed` are left out, and the rest keep their positions.
    """
    _check_table(table)
    kept = _kept(table, allowed)
    plain = plain_numbers(table) & kept
    blocks = [plain_block(table, plain)] if plain.any() else []
    parts = [np.flatnonzero(plain)]  # of the features, one for each block
    levels: dict[int, str | None] = {}
    gaps: dict[int, Ints] = {}
    derived: dict[int, Input] = {}
    coded = set()
    others, n_stored = np.flatnonzero(kept & ~plain).tolist(), int(plain.sum())
    declared = _declared_categories(table)
    for position, cells in zip(others, table.columns(others), strict=True):
        name, feature = table.name(position), np.array([position])
        column_type = _column_type(table, position, cells, declared)
        if column_type == "word":
            words = None if name in (allowed or ()) else allowed
            block, inputs = _words(table, position, cells, words)
            feature = table.n_columns + len(derived) + np.arange(len(inputs))
            derived.update(zip(feature.tolist(), inputs, strict=True))
        elif column_type == "date":
            block, derived[position] = as_days(cells, name)[:, None], Input(name, position, "date")
        elif column_type == "category":
            block, names = indicators(cells)
            levels.update(enumerate(names, start=n_stored))
            if can_match_by_value(texts := as_levels(cells).tolist()):
                coded.add(position)
            if names and not is_gap(names).any():  # where NA is a level, it may be no gap
                gaps[position] = np.flatnonzero(is_gap(texts))
        else:
            block = as_numbers(cells, name)[:, None]
        blocks.append(block)
        parts.append(np.broadcast_to(feature, block.shape[1]))
        n_stored += block.shape[1]
    if not n_stored:
        names = list(map(table.name, range(table.n_columns)))
        if allowed is not None and allowed.isdisjoint(names):
            raise none_left(allowed, names)
        raise HandfulError("No column holds numbers, or a category that occurs twice. Add some.")
    store, features = new_store(blocks), np.concatenate(parts)
    encoding = Encoding(
        table.names,
        table.n_columns,
        features,
        levels,
        derived,
        table.rules,
        frozenset(coded),
        compared,
    )
    normalize(store, table, encoding)
    gaps |= fill_missing(store, table, encoding, store)
    return store, replace(encoding, gaps=gaps)


def with_gap_flags(problem: Problem, skipped: Set[int]) -> Problem:
    """With a stored column for `missing(x)`, wherever two rows or more lack x and two have it."""
    encoding, old, n_rows = problem.encoding, problem.store, problem.n_rows
    gaps = {
        feature: rows
        for feature, rows in encoding.gaps.items()
        if feature not in skipped and 1 < len(rows) < n_rows - 1
    }
    if not gaps:
        return problem
    rows, starts = np.concatenate([*gaps.values()]), np.cumsum([0, *map(len, gaps.values())])
    new = new_store([sparse.csc_array((np.ones(len(rows)), rows, starts), (n_rows, len(gaps)))])
    store = Store(
        np.append(old.places, np.where(new.places < 0, -1, new.places + len(old.whole))),
        np.concatenate([old.whole, new.whole]) if len(new.whole) else old.whole,
        np.append(old.starts, old.starts[-1] + new.starts[1:]),
        np.append(old.rows, new.rows),
        np.append(old.values, new.values),
    )
    levels = encoding.levels | dict.fromkeys(range(len(old.places), len(store.places)))
    encoding = replace(encoding, features=np.append(encoding.features, [*gaps]), levels=levels)
    return replace(problem, store=store, encoding=encoding)


def _check_table(table: Table) -> None:
    if not table.n_columns:
        raise HandfulError(
            f"Found 0 feature(s) (shape={table.data.shape}) while a minimum of 1 is required."
        )
    if not table.is_frame and table.data.dtype.kind == "c":
        raise HandfulError("Complex data not supported: convert it to real numbers.")
    if table.names is not None and len(set(table.names)) < table.n_columns:
        name = Counter(table.names).most_common(1)[0][0]
        raise HandfulError(f"Several columns are named {name!r}. Rename all but one.")


def _kept(table: Table, allowed: Set[str] | None) -> NDArray[np.bool_]:
    """Text is always looked into, since some of its words may be allowed."""
    if allowed is None:
        return np.ones(table.n_columns, bool)
    kept = np.array([table.name(at) in allowed for at in range(table.n_columns)])
    kept[list(table.rules.text)] = True
    return kept


def plain_numbers(table: Table) -> NDArray[np.bool_]:
    """Which columns have a numeric type and hold no codes, and so can be converted together."""
    if not table.is_frame:
        plain = np.full(table.n_columns, table.data.dtype.kind in "biuf")
    elif hasattr(table.data, "iloc"):
        plain = np.array([dtype.kind in "biuf" for dtype in table.data.dtypes])
    else:
        plain = np.array(
            [dtype.is_numeric() or str(dtype) == "Boolean" for dtype in table.data.dtypes]
        )
    plain[list(table.lookups)] = False
    return plain


def plain_block(table: Table, plain: NDArray[np.bool_]) -> Any:
    if not table.is_frame:
        return table.data if plain.all() else table.data[:, np.flatnonzero(plain)]
    if not hasattr(table.data, "iloc"):
        return table.data[:, np.flatnonzero(plain).tolist()].cast(float).to_numpy()
    part = table.data if plain.all() else table.data.iloc[:, plain]
    if all(getattr(dtype, "fill_value", None) == 0 for dtype in part.dtypes):
        return part.sparse.to_coo()
    return part.to_numpy(dtype=float, na_value=np.nan)


def _column_type(
    table: Table, position: int, cells: NDArray[Any], declared: set[int]
) -> ColumnType:
    if position in table.rules.text:
        return "word"
    if _is_date(cells):
        return "date"
    return "category" if position in declared or _is_mostly_words(cells) else "number"


def _is_date(cells: NDArray[Any]) -> bool:
    if cells.dtype.kind != "O":
        return cells.dtype.kind == "M"
    return isinstance(next((cell for cell in cells if cell is not None), None), date)


def _declared_categories(table: Table) -> set[int]:
    dtypes = enumerate(map(str, table.data.dtypes) if table.is_frame else ())
    declared = {at for at, name in dtypes if name.startswith(("category", "Categorical", "Enum"))}
    return declared | {at for at, lookup in table.lookups.items() if lookup.dtype.kind == "O"}


def _is_mostly_words(cells: NDArray[Any]) -> bool:
    """A stray word among numbers is left to raise an error."""
    if cells.dtype.kind not in "OST":
        return False
    known = [cell for cell in cells.tolist() if cell is not None]
    words = sum(isinstance(cell, str | bytes) and not is_number(cell) for cell in known)
    return 2 * words >= len(known) > 0


def indicators(cells: NDArray[Any], levels: list[str] | None = None) -> tuple[Any, list[str]]:
    """A level that occurs once could only memorise its row, so it gets no column."""
    texts = as_levels(cells).tolist()
    if levels is None:
        counts = Counter(text for text in texts if text is not None)
        levels = sorted(text for text, count in counts.items() if count > 1)
    places = {level: place for place, level in enumerate(levels)}
    found = set(texts)
    if can_match_by_value(levels) and can_match_by_value(found):  # new rows may write 1 as 1.0
        by_value = {code_value(level): place for level, place in places.items()}
        places = {text: by_value.get(code_value(text), -1) for text in found}
    columns = np.array([places.get(text, -1) for text in texts])
    rows = np.flatnonzero(columns >= 0)
    shape = len(texts), len(levels)
    return sparse.csc_array((np.ones(len(rows)), (rows, columns[rows])), shape=shape), levels


def _words(
    table: Table, position: int, cells: NDArray[Any], allowed: Set[str] | None
) -> tuple[Any, list[Input]]:
    """A word is its own name, unless that could mean another column: then it is `column:word`."""
    text = table.name(position)
    taken = set(map(table.name, range(table.n_columns)))
    inputs = []
    for word in vocabulary(cells):
        name = f"{text}:{word}" if len(table.rules.text) > 1 or word in taken else word
        if name in taken:
            raise HandfulError(f"Column {name!r} has the name of a word of {text!r}. Rename it.")
        if allowed is None or name in allowed:
            inputs.append(Input(name, position, "word", text=text, word=word))
    return count_words(cells, [str(found.word) for found in inputs]), inputs


def normalize(store: Store, table: Table, encoding: Encoding) -> None:
    if (rule := table.rules.normalize) is None:
        return
    totals = row_totals(table, table.rules.counts)
    is_count = np.isin(encoding.features, table.rules.counts)
    for place in store.places[is_count & (store.places >= 0)]:
        store.whole[place] = normalized(store.whole[place], rule, totals)
    entries = np.repeat(is_count, np.diff(store.starts))
    store.values[entries] = normalized(store.values[entries], rule, totals[store.rows[entries]])


def fill_missing(
    store: Store, table: Table, encoding: Encoding, training: Store
) -> dict[int, Ints]:
    """Returns the filled rows by feature. Also refuses values out of range, which fail alike."""
    usual = (store.whole.max(axis=1) <= LIMIT) & (store.whole.min(axis=1) >= -LIMIT)
    odd_entries = np.flatnonzero(~((store.values <= LIMIT) & (store.values >= -LIMIT)))
    odd_columns = np.union1d(
        np.flatnonzero(store.places >= 0)[~usual],
        np.searchsorted(store.starts, odd_entries, side="right") - 1,
    )
    gaps = {}
    for column in odd_columns:
        cells = store.column(column)
        if (beyond := np.flatnonzero(np.abs(cells) > LIMIT)).size:
            raise out_of_range(table.name(encoding.features[column]), beyond[0], cells[beyond[0]])
        gaps[int(encoding.features[column])] = np.flatnonzero(np.isnan(cells))
        entries = store.values[store.starts[column] : store.starts[column + 1]]
        stored = cells if store.places[column] >= 0 else entries
        stored[np.isnan(stored)] = encoding.fill(training, int(column))
    return gaps


def column_inputs(table: Table, positions: list[int]) -> list[Input]:
    """These columns as a model would read them. A text column stands as one empty word."""
    plain, declared = plain_numbers(table), _declared_categories(table)
    inputs, counts = [], set(table.rules.counts)
    for at, cells in zip(positions, table.columns(positions), strict=True):
        column_type = "number" if plain[at] else _column_type(table, at, cells, declared)
        found = Input(table.name(at), at, "count" if at in counts else column_type)
        if column_type == "word":
            found = replace(found, text=found.name, word="")
        elif column_type == "category":
            found = replace(found, by_value=can_match_by_value(as_levels(cells)))
        inputs.append(found)
    return inputs


def comparable(table: Table, choice: Choice) -> frozenset[str]:
    """The counts if there are any, and otherwise all numbers; but none that is required."""
    is_numeric = plain_numbers(table)
    for found in column_inputs(table, np.flatnonzero(~is_numeric).tolist()):
        is_numeric[found.position] = found.kind == "number"
    names = frozenset(map(table.name, table.rules.counts or np.flatnonzero(is_numeric).tolist()))
    names = (names & choice.allowed if choice.allowed else names) - set(choice.required)
    if len(names) < 2:
        raise HandfulError(
            f"Pairs need two or more columns of numbers to compare, and there are {len(names)} "
            "feature(s). Add some, or use other terms."
        )
    return names


def as_measured(table: Table) -> Table:
    """Normalising changes no comparison, and would make the model need counts."""
    rules = replace(table.rules, counts=(), normalize=None)
    return Table(table.data, table.names, table.lookups, rules)

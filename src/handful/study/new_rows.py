"""Held-out rows in the columns of a training store, for methods that read every column."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from handful.engine.problem import Encoding
from handful.engine.store import Store, new_store
from handful.errors import HandfulError
from handful.estimators.columns import (
    fill_missing,
    indicators,
    normalize,
    plain_block,
    plain_numbers,
)
from handful.formula.cells import as_days, as_numbers
from handful.formula.table import Table
from handful.formula.words import count_words
from handful.io.raw import listed


def encode_like(table: Table, store: Store, encoding: Encoding) -> Store:
    """New rows, by the words, categories and fills that `encode_columns` learned from others."""
    encoding, blocks = _found_in(table, encoding), []
    table = Table(table.data, table.names, table.lookups, encoding.rules)
    is_plain = np.isin(encoding.sources, np.flatnonzero(plain_numbers(table)))
    is_plain[list(encoding.levels)] = False
    is_plain[np.isin(encoding.sources, list(encoding.derived))] = False
    if is_plain.any():
        blocks.append(plain_block(table, np.isin(range(table.width), encoding.sources[is_plain])))
    by_position = defaultdict(list)
    for column in np.flatnonzero(~is_plain).tolist():
        source = int(encoding.sources[column])
        derived = encoding.derived.get(source)
        by_position[derived.position if derived else source].append(column)
    order = np.flatnonzero(is_plain)[np.argsort(encoding.sources[is_plain])].tolist()
    for columns, cells in zip(by_position.values(), table.columns(list(by_position)), strict=True):
        blocks.append(_known_block(cells, columns, encoding))
        order += columns
    new = new_store(blocks)
    if order != sorted(order):
        new = new_store([as_matrix(new)[:, np.argsort(order)]])
    with suppress(HandfulError):  # no counts, but another lab's logs: the model is to judge those
        normalize(new, table, encoding)
    fill_missing(new, table, encoding, store)
    return new


def as_matrix(store: Store) -> Any:
    """A store as a CSC matrix of rows by columns. The two may share their cells."""
    shape = store.n_rows, len(store.places)
    ends = np.append(0, np.cumsum(store.places >= 0) * store.n_rows)
    index = sparse.get_index_dtype(maxval=store.whole.size + len(store.values))
    rows = np.tile(np.arange(store.n_rows, dtype=index), len(store.whole))
    whole = sparse.csc_array((store.whole.ravel(), rows, ends.astype(index)), shape=shape)
    if not len(store.values):
        return whole
    return whole + sparse.csc_array((store.values, store.rows, store.starts.astype(index)), shape)


def _found_in(table: Table, encoding: Encoding) -> Encoding:
    """The same encoding, by the positions that its columns have in another table."""
    if encoding.names is None or table.names is None or table.names == encoding.names:
        if table.width != encoding.width:
            raise HandfulError(
                f"The test rows have {table.width:,} columns. Give the {encoding.width:,} of the "
                "training rows."
            )
        return encoding
    names, rules = encoding.names, encoding.rules
    places = {name: at for at, name in enumerate(table.names)}
    own = encoding.sources[encoding.sources < encoding.width].tolist()
    needed = sorted({*own, *rules.counts, *(it.position for it in encoding.derived.values())})
    if absent := [names[at] for at in needed if names[at] not in places]:
        raise HandfulError(
            f"The test rows lack {listed(absent)}. Add them, or let the search choose only among "
            "the test set's columns: --only FILE, or only= in Python."
        )
    moved = {at: places[names[at]] for at in needed}
    words = (it for it in encoding.derived if it >= encoding.width)
    moved |= {it: it - encoding.width + table.width for it in words}
    return replace(
        encoding,
        names=table.names,
        width=table.width,
        sources=np.array([moved[it] for it in encoding.sources.tolist()]),
        derived={
            moved[source]: replace(it, position=moved[it.position])
            for source, it in encoding.derived.items()
        },
        rules=replace(rules, counts=tuple(moved[at] for at in rules.counts), text=()),
    )


def _known_block(cells: NDArray[Any], columns: list[int], encoding: Encoding) -> Any:
    """The stored columns that come from one column of the table."""
    sources = encoding.sources[columns].tolist()
    derived, name = encoding.derived.get(sources[0]), encoding.name(sources[0])
    if columns[0] in encoding.levels:
        return indicators(cells, [encoding.levels[it] for it in columns])[0]
    if derived and derived.kind == "word":
        return count_words(cells, [str(encoding.derived[it].word) for it in sources])
    return (as_days if derived else as_numbers)(cells, name)[:, None]

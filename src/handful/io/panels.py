"""The names that --only gives: a list of them, or the columns of another data file."""

from collections.abc import Container, Iterator
from dataclasses import replace
from itertools import dropwhile

from handful.errors import HandfulError
from handful.io.dataset import Dataset, Expected
from handful.io.formats import delimited, excel
from handful.io.formats.choice import FORMATS, format_of
from handful.io.options import FilePath, ReadOptions
from handful.io.raw import Request, clean, folded
from handful.io.source import Source, opened
from handful.io.text.grid import Grid
from handful.wording import listed

_NAMING_COLUMNS = 3  # genes in rows may have an ID, a symbol and a description
_START = 1000  # characters of a row, in which to look for those


def read_panel(path: FilePath, train: Dataset) -> list[str]:
    """The file's names, in the training set's letter case. That may lack some of them.

    They may run across the file or down it: what shares most names with the training set counts.
    """
    known = dict.fromkeys(map(train.X.name, range(train.X.n_columns)))
    spellings = {folded(name): name for name in known}
    best: list[str] = []
    n_best = -1
    with opened(path, None) as source:
        for choices in _choices(source, train, spellings):
            for names in choices:
                if (n_shared := len(spellings.keys() & map(folded, names))) > n_best:
                    best, n_best = names, n_shared
            if n_best > 1:
                break
    if n_best < 1:
        raise HandfulError(
            f"{source.name} names no column of {train.source}, such as {listed(list(known), 3)}. "
            "Give --only a file with one such name a line, or a data file that has such columns."
        )
    names = [name for name in map(clean, best) if name]
    names = [name if name in known else spellings.get(folded(name), name) for name in names]
    return list(dict.fromkeys(names))


def _choices(source: Source, train: Dataset, known: Container[str]) -> Iterator[list[list[str]]]:
    """Lists that may be the names: first those across the file, which are quick to read."""
    file_format = format_of(source)
    if file_format in ("csv", "excel"):
        reader = delimited if file_format == "csv" else excel
        grid = reader.grid_of(source, Request(ReadOptions(), all_text=True))
        across = [cells for _, cells in grid.head]
        yield across if len(across) == 1 else [_past_headings(cells, known) for cells in across]
        yield _down(grid, known)
        return
    # Like a model of format version 1, this takes every type of feature, and names that repeat.
    model = Expected(replace(train.schema, reading=()), None, None)
    request = Request(ReadOptions(), model, block_cells=1, names_only=True)
    yield [next(FORMATS[file_format].read(source, request)).all_names]
    if file_format == "parquet":
        raw = next(FORMATS[file_format].read(source, Request(ReadOptions())))
        columns = [raw.ids, *map(raw.texts, sorted(raw.lookups)[:_NAMING_COLUMNS])]
        yield [[cell or "" for cell in cells] for cells in columns if cells is not None]


def _down(grid: Grid, known: Container[str]) -> list[list[str]]:
    """The whole lines, since a name may hold a space or a comma, and the first columns."""
    lines = [text[:_START] for rows in grid.rows() for text in rows.texts()]
    rows = [grid.dialect.split(line)[:_NAMING_COLUMNS] for line in lines]
    choices = [lines]
    for at in range(_NAMING_COLUMNS):
        cells = [row[at] for row in rows if at < len(row)]
        choices.append(_past_headings(cells, known))
    return choices


def _past_headings(cells: list[str], known: Container[str]) -> list[str]:
    """In a table, titles and the corner cell come before the names."""
    return list(dropwhile(lambda cell: folded(cell) not in known, cells))

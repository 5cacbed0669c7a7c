"""CSV, TSV and their kin, among them GEO series matrices and the papers' .data files."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from handful.errors import HandfulError
from handful.io import genes, limits
from handful.io.bulk import Bulk
from handful.io.grid import Grid, read_grid
from handful.io.layout import Row, head_of
from handful.io.raw import Raw, Request, folded
from handful.io.source import Source

_SEPARATORS = "\t;,| "  # of two that fit equally well, the earlier is less often inside a cell
_NAMED = {"tab": "\t", "\\t": "\t", "space": " "}
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 200_000


def read(source: Source, request: Request) -> Iterator[Raw]:
    csv.field_size_limit(limits.MAX_LINE)
    first = next(source.lines(), "")
    is_geo = first.startswith(genes.GEO_START)

    def lines() -> Iterator[str]:
        for number, line in enumerate(source.lines()):
            skipped = line.startswith("!") if is_geo else not number and line.startswith("sep=")
            yield "\n" if skipped else line

    sample = _sample(lines())
    stated = first[4:5] if first.startswith("sep=") else None
    separator = _given(request.options.separator) or stated or _separator(sample, request)
    # Tab-separated files are often written with no quoting, so that a quote is just a character.
    quoted = separator != "\t" or _is_quoted(sample)
    head = head_of(_rows(lines(), separator, quoted))
    if is_geo or genes.is_feature_counts(head):
        request = replace(request, options=replace(request.options, transpose=True))
    if request.options.transpose:
        request = replace(request, block_cells=None)
    grid = Grid(
        lambda: _rows(lines(), separator, quoted),
        head,
        source.n_lines,
        request.options.decimal,
        point_is_usual=separator != ";",
        bulk=Bulk(lines, separator) if quoted and separator != " " else None,
    )
    for raw in read_grid(grid, request, source.notes()):
        if request.options.transpose:
            raw = genes.transposed(raw, request)
        if is_geo:
            raw.extras |= genes.geo_annotations(source.lines(), len(raw.matrix))
        yield raw


def _rows(lines: Iterable[str], separator: str, quoted: bool) -> Iterator[Row]:
    """Each record, with the number of the line on which it begins."""
    lines, number = iter(lines), 0
    # The csv module takes a space after a closing quote for a fault.
    padded_quote = re.compile(f'" +(?={re.escape(separator)}|$)')
    for line in lines:
        number += 1
        if line.count(separator) > limits.MAX_COLUMNS:
            limits.check_shape(1, line.count(separator) + 1)
        if separator == " ":
            line = line.strip()
        if not quoted or '"' not in line:  # several times as fast as the csv module
            yield number, line.split() if separator == " " else line.rstrip("\n").split(separator)
            continue
        reader = csv.reader(
            _after(padded_quote.sub('"', line), lines),
            delimiter=separator,
            skipinitialspace=True,
            strict=True,
        )
        try:
            yield number, next(reader)
        except csv.Error as error:
            raise HandfulError(
                f"Row {number} has a quote that does not close at the end of its cell ({error}). "
                'Put the cell in quotes, and write each quote inside it as "".'
            ) from None
        number += reader.line_num - 1


def _after(first: str, rest: Iterator[str]) -> Iterator[str]:
    yield first
    while (line := next(rest, None)) is not None:  # `yield from` would close `rest` with this
        yield line


def _sample(lines: Iterable[str]) -> list[str]:
    sample, size = [], 0
    for line in islice((it for it in lines if it.strip()), _SAMPLE_LINES):
        sample.append(line[: limits.MAX_COLUMNS * 2])
        size += len(line)
        if size > _SAMPLE_CHARACTERS and sum(2 * len(it) > len(line) for it in sample) > 3:
            break
    return sample


def _given(separator: str | None) -> str | None:
    if separator is not None and len(_NAMED.get(separator, separator)) != 1:
        raise HandfulError(f"--separator is {separator!r}. Give one character, tab or space.")
    return separator and _NAMED.get(separator, separator)


def _separator(sample: list[str], request: Request) -> str:
    """The one that splits most lines into the same number of cells.

    csv.Sniffer cannot choose under title rows, or under a header that is one cell short.
    """

    def evenness(separator: str) -> float:
        if not any(separator in line for line in sample):
            return 0
        lines = map(str.strip, sample) if separator == " " else sample
        widths = [len(it) for it in csv.reader(lines, delimiter=separator, skipinitialspace=True)]
        count, width = max((count, width) for width, count in Counter(widths).items())
        if separator == " ":  # sentences in a column could otherwise outvote the true separator
            return (width > 1 and 2 * count >= len(widths)) * 0.01
        return (width > 1) * count / len(widths)

    if sample and folded(sample[0]).strip('"') in request.expected:
        return ","  # there is one column
    best = max(_SEPARATORS, key=(scores := {it: evenness(it) for it in _SEPARATORS}).__getitem__)
    return best if scores[best] else ","


def _is_quoted(sample: list[str]) -> bool:
    try:
        for _ in csv.reader(sample, delimiter="\t", skipinitialspace=True, strict=True):
            pass
    except csv.Error as error:
        return "end of data" in str(error) and len(sample) >= _SAMPLE_LINES
    return True

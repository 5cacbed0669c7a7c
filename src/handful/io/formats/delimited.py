"""CSV, TSV and their kin, among them GEO series matrices and the papers' .data files."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from handful.errors import HandfulError
from handful.io.formats import genes
from handful.io.raw import Raw, Request, folded
from handful.io.source import MAX_COLUMNS, MAX_LINE, Source
from handful.io.text.grid import Grid, read_grid
from handful.io.text.rows import Dialect, Rows, kept, rows_of

_SEPARATORS = "\t;,| "  # of two that fit equally well, the earlier is less often inside a cell
_NAMED = {"tab": "\t", "\\t": "\t", "space": " "}
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 200_000


def read(source: Source, request: Request) -> Iterator[Raw]:
    grid = grid_of(source, request)
    is_geo = next(source.lines(), "").startswith(genes.GEO_START)
    if is_geo or source.suffix == ".gct" or genes.is_feature_counts(grid.head):
        request = replace(request, options=replace(request.options, transpose=True))
    for raw in read_grid(grid, request):
        raw = genes.oriented(raw, request)
        if is_geo:
            raw.extras |= genes.geo_annotations(source.lines(), len(raw.matrix))
        yield raw


def grid_of(source: Source, request: Request) -> Grid:
    csv.field_size_limit(MAX_LINE)
    options, first = request.options, next(source.lines(), "")
    is_geo = first.startswith(genes.GEO_START)
    stated = first[4:5].strip("\n") if first.startswith("sep=") else None

    def blocks(separator: str) -> Iterator[Rows]:
        """The lines that may belong to the table."""
        number = 1
        for text in source.blocks():
            text = re.sub(r"(?m)^!.*", "", text) if is_geo else text
            lines = Rows.of_lines(_tidied(text, separator), number, _as_byte(separator))
            number += len(lines)
            keep = kept(lines.numbers, options.skip_rows)
            yield lines[keep & (lines.numbers > 1) if stated else keep]

    sample = _sample(chain.from_iterable(block.texts() for block in blocks(",")))
    separator = options.separator and _NAMED.get(options.separator, options.separator)
    if separator is not None and len(separator) != 1:
        raise HandfulError(f"--separator is {separator!r}. Give one character, tab or space.")
    separator = separator or stated or _separator(sample, request)
    dialect = Dialect(_as_byte(separator))
    # Tab-separated files are often written with no quoting, so that a quote is just a character.
    if separator == "\t" and not _is_quoted(sample, source, blocks(separator)):
        dialect = Dialect(separator, csv.QUOTE_NONE)
    notes = source.notes()
    return Grid(lambda: rows_of(blocks(separator), dialect), dialect, source.n_lines, notes)


def _as_byte(separator: str) -> str:
    """pandas takes only a separator of one byte, so ASCII's own stands in for any other."""
    return separator if separator.isascii() else "\x1f"


def _tidied(text: str, separator: str) -> str:
    if separator == " ":
        return "\n".join(map(str.strip, text.replace("\t", " ").split("\n")))
    return text.replace(separator, _as_byte(separator))


def _sample(lines: Iterator[str]) -> list[str]:
    sample, size = [], 0
    for line in islice((text for text in lines if text.strip()), _SAMPLE_LINES):
        sample.append(line[: MAX_COLUMNS * 2])
        size += len(line)
        if size > _SAMPLE_CHARACTERS and sum(2 * len(other) > len(line) for other in sample) > 3:
            break
    return sample


def _separator(sample: list[str], request: Request) -> str:
    """The one that splits most lines into the same number of cells.

    csv.Sniffer cannot choose under title rows, or under a header that is one cell short.
    """

    def evenness(separator: str) -> float:
        if not any(separator in line for line in sample):
            return 0
        lines = map(str.strip, sample) if separator == " " else sample
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        lengths = Counter(map(len, rows))
        count, n_cells = max((count, n_cells) for n_cells, count in lengths.items())
        share = count / lengths.total() if n_cells > 1 else 0
        if separator == " ":  # sentences in a column could otherwise outvote the true separator
            return 0.01 if share >= 0.5 else 0
        return share

    if sample and folded(sample[0]).strip('"') in request.expected:
        return ","  # there is one column
    scores = {separator: evenness(separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if best == " " and request.all_text and " " not in sample[0].strip():
        return ","  # a sample sheet's one column, of names that have spaces
    return best if scores[best] else ","


def _is_quoted(sample: list[str], source: Source, blocks: Iterator[Rows]) -> bool:
    """Whether it begins with a cell in quotes, or else has quotes that all close as they should."""
    if sample and re.match(r'\t?"[^"]*"\t', sample[0]):
        return True
    if not any(b'"' in chunk for chunk in source.chunks()):
        return False
    try:
        return sum(map(len, rows_of(blocks, Dialect("\t")))) > 0
    except HandfulError:
        return False

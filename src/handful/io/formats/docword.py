"""The UCI Bag of Words layout: docword.NAME.txt, with vocab.NAME.txt beside it."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
from scipy import sparse

from handful.errors import HandfulError
from handful.io import limits
from handful.io.formats.matrices import as_matrix, beside
from handful.io.raw import Raw, Request, distinct
from handful.io.sidecars import check_count, read_names
from handful.io.source import Source


def read(source: Source, request: Request) -> Iterator[Raw]:
    name = source.path.name.removesuffix(".gz")
    vocab = beside(source.path, name.replace("docword", "vocab", 1)) if "docword" in name else None
    names = distinct(read_names(vocab, request)) if vocab else None
    if names and request.names_only:
        yield Raw(np.empty((0, 0)), names)
        return
    lines = (line for line in source.lines() if line.strip())
    header = [line.strip() for line in islice(lines, 3)]
    if len(header) < 3 or not all(it.isdecimal() and int(it) for it in header):
        raise _damaged(source, "its first three lines should count documents, words and entries")
    documents, words, count = map(int, header)
    limits.check_shape(documents, words, count)
    if source.n_lines < count + 3:
        raise _damaged(source, f"it has fewer than the {count:,} entries that it claims")
    uneven = _damaged(source, f"it should have {count:,} lines of document, word and count")
    try:
        # The first line is added because NumPy warns of an empty input.
        entries = np.loadtxt(chain(["0 0 0"], lines), dtype=np.int64, ndmin=2, comments=None)[1:]
    except HandfulError:
        raise
    except ValueError:
        raise uneven from None
    if len(entries) != count:
        raise uneven
    if entries[:, :2].min() < 1 or (entries[:, :2].max(axis=0) > (documents, words)).any():
        raise _damaged(source, "an entry lies outside its documents or words")
    matrix = sparse.coo_array((entries[:, 2], tuple(entries[:, :2].T - 1)), (documents, words))
    if vocab:
        check_count(names or (), words, vocab.name, "words")
    yield Raw(as_matrix(matrix), names, is_measured=True)


def _damaged(source: Source, problem: str) -> HandfulError:
    return HandfulError(f"{source.name} is not a whole docword file: {problem}. Get it again.")

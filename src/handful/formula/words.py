"""Free text as word counts, by the same rule in training and after."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.formula.cells import as_levels

WORD = re.compile(r"[^\W_]+")
RULE = "A word is a run of letters and digits, in lower case."


def words(text: str | None) -> list[str]:
    return WORD.findall(text.lower()) if text else []


def vocabulary(cells: NDArray[Any]) -> list[str]:
    """The words of two rows or more: a word of one row could only memorise it."""
    rows = Counter(word for text in as_levels(cells) for word in set(words(text)))
    return sorted(word for word, count in rows.items() if count > 1)


def count_words(cells: NDArray[Any], wanted: Sequence[str]) -> Any:
    """How often each wanted word occurs in each cell, as a sparse matrix of cells by words."""
    from scipy import sparse  # slow to import, and most models read no text

    places = {word: place for place, word in enumerate(wanted)}
    found = [[places[it] for it in words(text) if it in places] for text in as_levels(cells)]
    rows = np.repeat(np.arange(len(found)), [len(it) for it in found])
    columns = np.array([place for it in found for place in it], dtype=np.intp)
    return sparse.csc_array((np.ones(len(rows)), (rows, columns)), shape=(len(found), len(wanted)))

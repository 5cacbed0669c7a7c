"""Free text as word counts, by the same rule in training and after."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from handful.formula.cells import as_levels

# "runs" is the rule of models of format version 1. New models get "pairs".
WordRule = Literal["runs", "pairs"]

# Ranges of code points, which mean the same in the regular expressions of every export.
UNSPACED = (
    "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece"  # Thai and Lao
    "\u1000-\u103f\u1780-\u17d3"  # Burmese and Khmer
    "\u3005-\u3007\u3041-\u309f\u30a1-\u30fa\u30fc-\u30ff\uff66-\uff9f"  # Japanese kana
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # Chinese characters
)
MARKS = (
    "\u0300-\u0306\u0308-\u036f"  # accents, but for the dot that only some lower cases of İ have
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u064b-\u065f\u0670"  # Hebrew and Arabic vowels
    "\u0900-\u0963\u0966-\u0df3\u0f71-\u0fbc"  # Indic scripts less their full stops, and Tibetan
)
WORD = re.compile(r"[^\W_]+")
MARKED_WORD = re.compile(rf"[^\W_](?:[^\W_]|[{MARKS}])*")
STRETCH = re.compile(f"[{UNSPACED}]+")

RULES: dict[WordRule, str] = {
    "runs": "A word is a run of letters and digits, in lower case.",
    "pairs": "A word is a run of letters and digits, in lower case; in a script without spaces, "
    "a character or a pair of them.",
}


def words(text: str | None, rule: WordRule = "pairs") -> list[str]:
    text = (text or "").lower()
    if rule == "runs" or text.isascii():
        return WORD.findall(text)
    found = MARKED_WORD.findall(STRETCH.sub(" ", text))
    for stretch in STRETCH.findall(text):
        found += [*stretch, *(first + second for first, second in pairwise(stretch))]
    return found


def vocabulary(cells: NDArray[Any]) -> list[str]:
    """The words of two rows or more: a word of one row could only memorise it."""
    rows = Counter(word for text in as_levels(cells) for word in set(words(text)))
    return sorted(word for word, count in rows.items() if count > 1)


def count_words(cells: NDArray[Any], wanted: Sequence[str], rule: WordRule = "pairs") -> Any:
    """How often each wanted word occurs in each cell, as a sparse matrix of cells by words."""
    from scipy import sparse  # slow to import, and most models read no text

    places = {word: place for place, word in enumerate(wanted)}
    found = [[places[it] for it in words(text, rule) if it in places] for text in as_levels(cells)]
    rows = np.repeat(np.arange(len(found)), [len(it) for it in found])
    columns = np.array([place for it in found for place in it], dtype=np.intp)
    return sparse.csc_array((np.ones(len(rows)), (rows, columns)), shape=(len(found), len(wanted)))

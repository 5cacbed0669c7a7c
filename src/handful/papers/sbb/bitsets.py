"""Sets of small numbers as bits: member m is bit m % 64 of word m // 64.

A family of sets is a (words, sets) array, so that a loop over its sets vectorises. For the
same reason it may be padded with empty sets.
"""

import numpy as np

from handful.arrays import Bits, Flags, Floats, Ints
from handful.engine.compile import inline_kernel, kernel
from handful.engine.maths import popcount

WORD = 64  # bits
_HASHES = 2**32
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio


@inline_kernel
def n_words(n_members: int) -> int:
    return (n_members + WORD - 1) // WORD


@inline_kernel
def as_bit(is_member: bool, place: int) -> np.uint64:
    """A word with at most the bit at this place set."""
    return np.uint64(is_member) << np.uint64(place)


@inline_kernel
def _has_bit(word: np.uint64, place: int) -> bool:
    return word & as_bit(True, place) != 0


@kernel
def as_table(family: Bits, n_members: int) -> Floats:
    """table[member, set] is 1 if the set has the member, and otherwise 0."""
    table = np.empty((n_members, family.shape[1]), np.float32)
    for member in range(n_members):
        words, place = family[member // WORD], member % WORD
        for at in range(len(words)):
            table[member, at] = _has_bit(words[at], place)
    return table


@kernel
def family_of_rows(table: Floats, rows: Ints) -> Bits:
    """For each of these rows of a table, the set of the columns in which it is not 0."""
    family = np.empty((n_words(table.shape[1]), len(rows)), np.uint64)
    for word in range(len(family)):
        for at in range(len(rows)):
            cells, bits = table[rows[at], WORD * word :], np.uint64(0)
            for place in range(min(WORD, len(cells))):
                bits |= as_bit(cells[place] != 0, place)
            family[word, at] = bits
    return family


@kernel
def sizes_of(family: Bits) -> Ints:
    sizes = np.zeros(family.shape[1], np.int64)
    for word in range(len(family)):
        for at in range(len(sizes)):
            sizes[at] += popcount(family[word, at])
    return sizes


@inline_kernel
def count_missing(family: Bits, one: int, missing: Ints) -> None:
    """Fill in how many members of set `one` are missing from each set."""
    for word in range(len(family)):
        members = family[word, one]
        for other in range(len(missing)):
            so_far = missing[other] if word else 0
            missing[other] = so_far + popcount(members & ~family[word, other])


@kernel
def first_of_their_kind(family: Bits) -> Flags:
    """Whether each set differs from all those before it."""
    is_first = np.empty(family.shape[1], np.bool_)
    seen = np.empty(2 * len(is_first), np.int64)  # a hash table of sets, with linear probing
    for entry in range(len(seen)):
        seen[entry] = -1
    for one in range(len(is_first)):
        place = _hash(family, one) * len(seen) // _HASHES
        while seen[place] >= 0 and not _equal(family, one, seen[place]):
            place = (place + 1) % len(seen)
        is_first[one], seen[place] = seen[place] < 0, one
    return is_first


@inline_kernel
def _hash(family: Bits, one: int) -> np.int64:
    """Fibonacci hashing, to a number below _HASHES."""
    mixed = np.uint64(0)
    for word in range(len(family)):
        mixed = (mixed + family[word, one]) * _GOLDEN
    return np.int64(mixed // np.uint64(_HASHES))


@inline_kernel
def _equal(family: Bits, one: int, other: int) -> bool:
    equal = True
    for word in range(len(family)):
        equal &= family[word, one] == family[word, other]
    return equal

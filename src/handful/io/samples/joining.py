"""Which row of a sample sheet describes which row of the data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.io import identifiers
from handful.io.raw import Texts, folded
from handful.io.text.parsing import number
from handful.wording import listed

_ALIGNMENT = re.compile(r"^.*[/\\]|\.(bam|sam|cram)$")  # featureCounts names samples by their files


class Rank(IntEnum):
    """How surely a column identifies its rows."""

    COUNTER = 0  # row numbers, as pandas and R save them
    NUMBERS = 1  # they may be IDs, and may be ages
    ID = 2


@dataclass(frozen=True, eq=False)
class Key:
    """A column to join by. Row names have no name."""

    name: str | None
    cells: Texts
    is_chosen: bool = False  # by --id

    @cached_property
    def values(self) -> list[str]:
        return list(dict.fromkeys(cell for cell in self.cells if cell is not None))

    @cached_property
    def first_count(self) -> int | None:
        """0 or 1, if the cells count up from there."""
        for first in (0, 1):
            if all(cell == str(count) for count, cell in enumerate(self.cells, first)):
                return first
        return None

    @cached_property
    def rank(self) -> Rank:
        is_unnamed = self.name is None or identifiers.is_counter(self.name)
        if self.is_chosen or (not is_unnamed and identifiers.is_id(self.name or "")):
            return Rank.ID
        if any(number(value, None) is None for value in self.values):
            return Rank.ID
        is_whole = all(value.isdecimal() for value in self.values)
        counts = self.first_count is not None or (is_unnamed and is_whole)
        return Rank.COUNTER if counts else Rank.NUMBERS

    @property
    def can_identify(self) -> bool:
        is_named = self.name is None or self.is_chosen or identifiers.is_id(self.name)
        return is_named or 2 * len(self.values) > len(self.cells)

    def __str__(self) -> str:
        return "row names" if self.name is None else repr(self.name)


@dataclass(frozen=True, eq=False)
class Join:
    ours: Key  # of the data
    theirs: Key  # of the sheet
    by_prefix: bool = False  # the data's IDs are the sheet's with a suffix, as samples of patients

    @cached_property
    def matches(self) -> dict[str, str]:
        """The sheet's spelling of each of the data's IDs that it has."""
        if self.by_prefix:
            return _by_prefix(self.ours.values, self.theirs.values)
        known = set(self.theirs.values)
        found = {value: value for value in self.ours.values if value in known}
        if len(found) < min(len(self.ours.values), len(known)):
            ours, theirs = _by_plain_form(self.ours.values), _by_plain_form(self.theirs.values)
            found |= {name: theirs[form] for form, name in ours.items() if form in theirs}
        return found

    @cached_property
    def rows(self) -> NDArray[np.intp]:
        """Each row's place in the sheet, or -1."""
        places = {name: at for at, name in enumerate(self.theirs.cells) if name is not None}
        found = {ours: places[theirs] for ours, theirs in self.matches.items()}
        return np.array([found.get(cell, -1) for cell in self.ours.cells], dtype=np.intp)

    @cached_property
    def repeated(self) -> list[str]:
        counts = Counter(self.theirs.cells)
        return [name for name in self.matches.values() if counts[name] > 1]

    @property
    def strength(self) -> tuple[int, bool, int]:
        ours, theirs = (folded(key.name or "") for key in (self.ours, self.theirs))
        is_namesake = ours == theirs != "" and not self.repeated
        n_matched = len(self.matches) - len(self.repeated)
        return self.ours.rank + self.theirs.rank, is_namesake, n_matched

    def is_plausible(self, both_have_ids: bool) -> bool:
        """Small whole numbers are apt to match by accident."""
        weak, strong = sorted((self.ours, self.theirs), key=lambda key: key.rank)
        n_matched, counts = len(self.matches), weak.first_count is not None
        if not n_matched or weak.rank == Rank.ID:
            return n_matched > 0
        if both_have_ids and (strong.rank < Rank.ID or counts):
            return False
        if strong.rank == Rank.COUNTER:  # two plain counters say nothing but the order of the rows
            is_order = counts and strong.first_count is not None
            return not is_order or n_matched == len(weak.cells) == len(strong.cells)
        if weak.first_count == 0:  # it would match all but one of patients counted from 1
            return n_matched == len(weak.cells)
        is_most = 2 * n_matched > min(len(weak.values), len(strong.values))
        return is_most or Rank.NUMBERS not in (weak.rank, strong.rank)

    def contradicts(self, best: "Join") -> bool:
        """Whether this is as good a way to join, and sends some row elsewhere."""
        is_apart = self.ours is not best.ours and self.theirs is not best.theirs
        is_real = self.ours.rank == self.theirs.rank == Rank.ID
        is_second_key = is_apart and is_real and 2 * len(self.matches) > len(self.ours.values)
        if not is_second_key and self.strength != best.strength:
            return False
        return any(
            row >= 0 and cell in self.matches and self.matches[cell] != self.theirs.cells[row]
            for cell, row in zip(self.ours.cells, best.rows, strict=True)
        )

    def notes(self, where: str) -> list[str]:
        """What was joined to what, and what was not."""
        notes = [f"Joined to {self.theirs} of {where} by the data's {self.ours}."]
        if respelled := [pair for pair in self.matches.items() if pair[0] != pair[1]]:
            ours, theirs = respelled[0]
            notes.append(
                f"IDs spelled otherwise there: {len(respelled):,}, as {ours!r} is {theirs!r}."
            )
        if absent := [value for value in self.ours.values if value not in self.matches]:
            notes.append(f"In the data but not in {where}: {listed(absent, 10)}.")
        used = set(self.matches.values())
        if unused := [value for value in self.theirs.values if value not in used]:
            notes.append(f"In {where} but not in the data: {listed(unused, 4)}.")
        return notes


def best_join(ours: Sequence[Key], theirs: Sequence[Key], where: str) -> Join | None:
    """The surest pair of keys, or None if no pair has IDs in common."""
    both_have_ids = has_id(ours) and has_id(theirs)
    exact = [Join(*pair) for pair in product(ours, theirs)]
    of_ids = (join for join in exact if join.ours.rank == join.theirs.rank == Rank.ID)
    suffixed = (replace(join, by_prefix=True) for join in of_ids)
    joins = [join for join in exact if join.is_plausible(both_have_ids)]
    joins = joins or [join for join in suffixed if join.matches]
    if not joins:
        return None
    best = max(joins, key=lambda join: join.strength)
    if best.repeated:
        raise HandfulError(
            f"{where} has several rows for {listed(best.repeated)}. Keep one for each, or give "
            "both files a column named sample that differs in every row."
        )
    if other := next((join for join in joins if join is not best and join.contradicts(best)), None):
        raise HandfulError(
            f"{where} can be joined by its {best.theirs} or by its {other.theirs}, and the two "
            "give a sample different rows. Correct the IDs, or name the right column with --id."
        )
    return best


def has_id(keys: Sequence[Key]) -> bool:
    return any(key.rank == Rank.ID for key in keys)


def _by_prefix(samples: list[str], patients: list[str]) -> dict[str, str]:
    """Each sample's patient, if just one begins it. P1 begins P1-T and P1T, but not P10."""
    known, found = _by_plain_form(patients), {}
    for sample in samples:
        form = _plain_form(sample)
        starts = [form[: part.end()] for part in re.finditer(r"\d+|[^\W\d]+", form)]
        if len(owners := {known[start] for start in starts if start in known}) == 1:
            found[sample] = owners.pop()
    return found


def _by_plain_form(ids: list[str]) -> dict[str, str]:
    """The IDs whose plain form no other shares."""
    forms = list(map(_plain_form, ids))
    counts = Counter(forms)
    return {form: name for form, name in zip(forms, ids, strict=True) if counts[form] == 1}


def _plain_form(name: str) -> str:
    """Without what programs change: R writes 3-A as X3.A, and a spreadsheet 007 as 7."""
    name = re.sub(r"^X(?![^\W\d_])", "", _ALIGNMENT.sub("", name))
    if whole := re.fullmatch(r"0*(\d+)(\.0)?", name):
        return whole[1]
    return re.sub(r"[\W_]", ".", name).casefold()
